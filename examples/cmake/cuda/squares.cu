#include "launch.cuh"

__global__ void square(float* values, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) values[i] *= values[i];
}

/// The number of blocks that cover `count` values.
extern "C" int blocks_for(int count) { return (count + threads_per_block - 1) / threads_per_block; }

/// Squares values that lie in host memory. Returns CUDA's error code, which is 0 on success.
extern "C" int square_all(float* values, int count) {
    const size_t bytes = count * sizeof(float);
    float* on_gpu = nullptr;
    if (const cudaError_t error = cudaMalloc(&on_gpu, bytes)) return error;
    cudaMemcpy(on_gpu, values, bytes, cudaMemcpyHostToDevice);
    square<<<blocks_for(count), threads_per_block>>>(on_gpu, count);
    cudaMemcpy(values, on_gpu, bytes, cudaMemcpyDeviceToHost);
    cudaFree(on_gpu);
    return cudaGetLastError();
}
