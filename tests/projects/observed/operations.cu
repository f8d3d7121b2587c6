// Each function works wherever its arrays are, so that the same comparisons run with and without a GPU.

struct Factor {
    float value;
};

struct Arrays {
    const float* x;
    float* y;
};

// y = keep * y + factor * x * z, where a missing z is one.
__host__ __device__ static void combine_one(float* y, float keep, float factor, const float* x, const float* z, int i) {
    y[i] = (keep != 0 ? keep * y[i] : 0) + factor * x[i] * (z != nullptr ? z[i] : 1);
}

__global__ void combine_all(float* y, float keep, float factor, const float* x, const float* z) {
    combine_one(y, keep, factor, x, z, static_cast<int>(threadIdx.x));
}

static void combine(float* y, float keep, float factor, const float* x, const float* z, int n, cudaStream_t stream) {
    cudaPointerAttributes attributes{};
    const bool is_on_gpu = cudaPointerGetAttributes(&attributes, y) == 0 && attributes.type == cudaMemoryTypeDevice;
    cudaGetLastError();
    if (is_on_gpu) return combine_all<<<1, n, 0, stream>>>(y, keep, factor, x, z);
    for (int i = 0; i < n; ++i) combine_one(y, keep, factor, x, z, i);
}

void twice(const float* x, float* y, int n, cudaStream_t s) { combine(y, 0, TWO, x, nullptr, n, s); }
void twice_registered(const float* x, float* y, int n, cudaStream_t s) { twice(x, y, n, s); }
void product(const float* x, const float* z, float* y, int n, cudaStream_t s) { combine(y, 0, 1, x, z, n, s); }
void triple(float* y, int n, cudaStream_t s) { combine(y, 0, 3, y, nullptr, n, s); }
void triple_pairs(float2* y, int n, cudaStream_t s) { triple(&y->x, 2 * n, s); }
void axpy(const float* x, float* y, int n, cudaStream_t s) { combine(y, 1, 2, x, nullptr, n, s); }
void undeclared(const float* x, float* y, int n, cudaStream_t s) { axpy(x, y, n, s); }
void in_struct(Arrays arrays, int n, cudaStream_t s) { axpy(arrays.x, arrays.y, n, s); }

void triple_and_copy(float* x, float* y, int n, cudaStream_t s) {
    triple(x, n, s);
    twice(x, y, n, s);
}

void scaled(const float* x, Factor factor, float* y, int n, cudaStream_t s) {
    combine(y, 0, factor.value, x, nullptr, n, s);
}

void first_column(const float* a, float* y, int rows, int stride) {
    for (int i = 0; i < rows; ++i) y[i] = a[i * stride];
}

void declared_column(const float* a, float* y, int rows, int columns, int stride) {
    first_column(a, y, columns > 0 ? rows : 0, stride);
}

void column_by_flag(const float* a, float* y, int rows, int columns, bool is_column_major) {
    first_column(a, y, rows, is_column_major ? 1 : columns);
}

void column_by_strides(const float* a, float* y, int rows, int columns, const long* strides) {
    first_column(a, y, columns > 0 ? rows : 0, static_cast<int>(strides[0]));
}
