#include "saxpy.cuh"

__global__ void saxpy_kernel(float a, const float* x, float* y, int n) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}

int threads_per_block() { return block_size; }

void saxpy(float a, const float* x, float* y, int n) {
    const size_t bytes = n * sizeof(float);
    float* device = nullptr;
    if (cudaMalloc(&device, 2 * bytes) != cudaSuccess) return;
    cudaMemcpy(device, x, bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(device + n, y, bytes, cudaMemcpyHostToDevice);
    saxpy_kernel<<<(n + block_size - 1) / block_size, block_size>>>(a, device, device + n, n);
    cudaMemcpy(y, device + n, bytes, cudaMemcpyDeviceToHost);
    cudaFree(device);
}
