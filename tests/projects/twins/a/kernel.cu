// Built into two libraries, which so have the same file name, kernels, template instance and inline static.
__device__ int total;

template <class T>
__global__ void child() {
    atomicAdd(&total, T(threadIdx.x) * FACTOR);
}

__global__ void parent(int n) { child<int><<<1, n>>>(); }

inline int& counter() {
    static int count = 0;
    return count;
}

int calls() { return ++counter(); }

int run(int n) {
    int result = 0;
    parent<<<1, 1>>>(n);
    child<int><<<1, n>>>();
    return cudaMemcpyFromSymbol(&result, total, sizeof result) == cudaSuccess ? result : -1;
}
