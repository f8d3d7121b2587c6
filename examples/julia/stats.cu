int warp_size() { return 32; }

namespace stats {

template <class T>
__global__ void add_up(const T* x, int n, T* total) {
    T part = 0;
    for (unsigned i = threadIdx.x; i < n; i += blockDim.x) part += x[i];
    atomicAdd(total, part);
}

template <class T>
T sum(const T* x, int n) {
    T total = 0;
    T* device = nullptr;
    if (cudaMalloc(&device, (n + 1) * sizeof(T)) != cudaSuccess) return total;
    cudaMemcpy(device, x, n * sizeof(T), cudaMemcpyHostToDevice);
    cudaMemset(device + n, 0, sizeof(T));
    add_up<<<1, 256>>>(device, n, device + n);
    cudaMemcpy(&total, device + n, sizeof(T), cudaMemcpyDeviceToHost);
    cudaFree(device);
    return total;
}

}  // namespace stats
