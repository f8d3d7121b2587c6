#include <cuda/std/cstdint>  // a C++ header, which extern "C" around the file would break

namespace ops {

__constant__ float bias = 0;

template <class T>
__global__ void scale(T* x, T factor, int n) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] = x[i] * factor + bias;
}

}  // namespace ops

__global__ void addTwo(const cuda::std::int32_t* in, cuda::std::int32_t* out, int n) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = in[i] + 2;
}
