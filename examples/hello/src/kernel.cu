#include <cuda_runtime.h>

__global__ void add_kernel(const float* a, const float* b, float* sum, int n) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) sum[i] = a[i] + b[i];
}

int blocks_for(int n) { return (n + 255) / 256; }

// Ordinary C++: cudapack gives it a plain C symbol.
void vector_add(const float* a, const float* b, float* sum, int n) {
    const size_t bytes = n * sizeof(float);
    float* device = nullptr;
    if (cudaMalloc(&device, 3 * bytes) != cudaSuccess) return;
    cudaMemcpy(device, a, bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(device + n, b, bytes, cudaMemcpyHostToDevice);
    add_kernel<<<blocks_for(n), 256>>>(device, device + n, device + n + n, n);
    cudaMemcpy(sum, device + n + n, bytes, cudaMemcpyDeviceToHost);
    cudaFree(device);
}
