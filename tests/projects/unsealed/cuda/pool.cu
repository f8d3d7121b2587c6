// The kernel calls into another file, so this archive needs its device link.
__device__ int step(int index);

__global__ void fill(int* values) { values[threadIdx.x] = step(threadIdx.x); }

namespace pool {
int* filled(int n) {
    int* values = nullptr;
    if (cudaMalloc(&values, n * sizeof(int)) != cudaSuccess) return nullptr;
    fill<<<1, n>>>(values);
    cudaDeviceSynchronize();
    return values;
}
}  // namespace pool
