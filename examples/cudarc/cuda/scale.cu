__global__ void scale_kernel(float factor, const float* x, float* y, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = factor * x[i];
}

/// Writes `factor * x` to `y`.
void scale(float factor, const float* x, float* y, int n, cudaStream_t stream) {
    if (n > 0) scale_kernel<<<(n + 255) / 256, 256, 0, stream>>>(factor, x, y, n);
}
