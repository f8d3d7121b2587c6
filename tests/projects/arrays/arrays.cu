#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <stdexcept>

// Slow on purpose, so that work on another stream would overtake it.
template <class T>
__global__ void scale_kernel(T* x, float factor, long long delay) {
    for (const long long start = clock64(); clock64() - start < delay;) {
    }
    x[threadIdx.x] = static_cast<float>(x[threadIdx.x]) * factor;
}

void scale(float* x, float factor, int n, cudaStream_t stream) {
    scale_kernel<<<1, n, 0, stream>>>(x, factor, 400000000);
}
void scale_half(__half* x, __half factor, int n) { scale_kernel<<<1, n>>>(x, __half2float(factor), 0); }
void scale_bfloat(__nv_bfloat16* x, float factor, int n) { scale_kernel<<<1, n>>>(x, factor, 0); }

int checked_half(int n) {
    if (n % 2 != 0) throw std::invalid_argument("n is odd");
    return n / 2;
}

int runtime_version() {
    int version = 0;
    cudaRuntimeGetVersion(&version);
    return version;
}
