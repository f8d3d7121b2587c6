// Compiled at run time, by NVRTC.
extern "C" __device__ int* arena_take(int count);
extern "C" __device__ int arena_seed();

extern "C" __global__ void fill() { *arena_take(1) = arena_seed() + threadIdx.x; }
