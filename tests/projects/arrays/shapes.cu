struct Affine {
    char tag;
    float4 weights;
    double shift;
};

__device__ float offset();

__global__ void apply(float* x, Affine affine) {
    x[threadIdx.x] = static_cast<float>(x[threadIdx.x] * affine.weights.w + affine.shift) + offset();
}
