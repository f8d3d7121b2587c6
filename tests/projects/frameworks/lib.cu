#include <cuda_bf16.h>
#include <cuda_fp8.h>

#include "kernels.cu"

struct Pair {
    const float* x;
    float* y;
};

template <class T>
__global__ void widen(const T* x, float* y) {
    y[threadIdx.x] = static_cast<float>(x[threadIdx.x]);
}

void add_one(const float* x, float* y, int n, cudaStream_t stream) { add<<<1, 32, 0, stream>>>(x, y, 1, n); }
void add_one_without_stream(const float* x, float* y, int n) { add<<<1, 32>>>(x, y, 1, n); }
void add_one_in_struct(Pair pair, int n, cudaStream_t stream) { add<<<1, 32, 0, stream>>>(pair.x, pair.y, 1, n); }

void add_one_through_api(const float* x, float* y, int n) {
    float amount = 1;
    void* arguments[] = {&x, &y, &amount, &n};
    cudaLaunchKernel(reinterpret_cast<void*>(add), 1, 32, arguments, 0, nullptr);
}

void add_one_with_attributes(const float* x, float* y, int n) {
    const cudaLaunchConfig_t config{1, 32};
    cudaLaunchKernelEx(&config, add, x, y, 1.0F, n);
}

void add_one_from_host(const float* x, float* y, int n) {
    cudaMemcpy(y, x, n * sizeof(float), cudaMemcpyHostToDevice);
    add<<<1, 32>>>(y, y, 1, n);
}

cudaError_t matmul(const float* a, const float* b, float* c, int m, int n, int k, cudaStream_t stream) {
    product<<<1, m * n, 0, stream>>>(a, b, c, m, n, k);
    return cudaGetLastError();
}

int successors(const float* x, float* y, int n) {
    add<<<1, 32>>>(x, y, 1, n);
    return n;
}

void widen_bfloat(const __nv_bfloat16* x, float* y, int n, cudaStream_t stream) { widen<<<1, n, 0, stream>>>(x, y); }
void widen_e4m3(const __nv_fp8_e4m3* x, float* y, int n, cudaStream_t stream) { widen<<<1, n, 0, stream>>>(x, y); }
void clear(void* y, int bytes) { cudaMemsetAsync(y, 0, bytes); }

// It waits a tenth of a second before it reads.
__global__ void add_late(const volatile float* x, float* y) {
    for (const long long start = clock64(); clock64() - start < 200'000'000;) {
    }
    y[threadIdx.x] = x[threadIdx.x] + 1;
}

void add_one_late(const float* x, float* y, cudaStream_t stream) { add_late<<<1, 32, 0, stream>>>(x, y); }
void copy_late(const float* x, float* y, cudaStream_t stream) {
    add_one_late(y, y, stream);
    cudaMemcpyAsync(y, x, 32 * sizeof(float), cudaMemcpyDefault, stream);
}

int twice(int n) { return 2 * n; }
