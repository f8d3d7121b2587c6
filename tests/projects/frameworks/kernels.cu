extern "C" __global__ void add(const float* x, float* y, float amount, int n) {
    if (threadIdx.x < n) y[threadIdx.x] = x[threadIdx.x] + amount;
}

__global__ void product(const float* a, const float* b, float* c, int m, int n, int k) {
    const int row = static_cast<int>(threadIdx.x) / n;
    const int column = static_cast<int>(threadIdx.x) % n;
    if (row >= m) return;
    float sum = 0;
    for (int i = 0; i < k; ++i) sum += a[row * k + i] * b[i * n + column];
    c[threadIdx.x] = sum;
}

__device__ float bias;
__global__ void set_bias(float to) { bias = to; }
__global__ void get_bias(float* y) { *y = bias; }
