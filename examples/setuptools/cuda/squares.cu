__global__ void add_squares(unsigned long long* total, unsigned n) {
    const unsigned long long i = blockIdx.x * blockDim.x + threadIdx.x + 1;
    if (i <= n) atomicAdd(total, i * i);
}

unsigned long long sum_of_squares(unsigned n) {
    unsigned long long total = 0;
    unsigned long long* device = nullptr;
    if (cudaMalloc(&device, sizeof total) != cudaSuccess) return 0;
    cudaMemset(device, 0, sizeof total);
    add_squares<<<n / 256 + 1, 256>>>(device, n);
    cudaMemcpy(&total, device, sizeof total, cudaMemcpyDeviceToHost);
    cudaFree(device);
    return total;
}
