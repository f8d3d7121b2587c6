__device__ int value;

__global__ void set(int to) { value = to + 1; }

int successor(int n) {
    set<<<1, 1>>>(n);
    cudaMemcpyFromSymbol(&n, value, sizeof n);
    return n;
}
