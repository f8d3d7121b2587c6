#include <cublas_v2.h>
#include <cuda_runtime.h>

extern "C" int blas_major() {
    int major = 0;
    cublasGetProperty(MAJOR_VERSION, &major);
    return major;
}

// Square and column-major, in host memory.
extern "C" int product(const float* a, const float* b, float* c, int n) {
    const size_t count = static_cast<size_t>(n) * n;
    float* device = nullptr;
    cublasHandle_t handle = nullptr;
    if (cudaMalloc(&device, 3 * count * sizeof(float)) != cudaSuccess || cublasCreate(&handle) != CUBLAS_STATUS_SUCCESS)
        return 1;
    cudaMemcpy(device, a, count * sizeof(float), cudaMemcpyHostToDevice);
    cudaMemcpy(device + count, b, count * sizeof(float), cudaMemcpyHostToDevice);
    const float one = 1;
    const float zero = 0;
    const cublasStatus_t status = cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, device, n,
                                              device + count, n, &zero, device + 2 * count, n);
    cudaMemcpy(c, device + 2 * count, count * sizeof(float), cudaMemcpyDeviceToHost);
    cublasDestroy(handle);
    cudaFree(device);
    return status;
}
