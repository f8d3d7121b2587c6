// A device-side allocator, whose state the host sets up.
__constant__ int* pool;
__constant__ int seed;
__device__ int used;

extern "C" __device__ int* arena_take(int count) { return pool + atomicAdd(&used, count); }
extern "C" __device__ int arena_seed() { return seed; }

__global__ void add_up(int* total) {
    *total = 0;
    for (int i = 0; i < used; ++i) *total += pool[i];
}

extern "C" void init(int capacity, int first_value) {
    int* memory = nullptr;
    const int none = 0;
    if (cudaMalloc(&memory, capacity * sizeof(int)) != cudaSuccess) return;
    cudaMemcpyToSymbol(pool, &memory, sizeof memory);
    cudaMemcpyToSymbol(seed, &first_value, sizeof first_value);
    cudaMemcpyToSymbol(used, &none, sizeof none);
}

extern "C" int total() {
    int result = 0;
    int* device = nullptr;
    if (cudaMalloc(&device, sizeof result) != cudaSuccess) return 0;
    add_up<<<1, 1>>>(device);
    cudaMemcpy(&result, device, sizeof result, cudaMemcpyDeviceToHost);
    cudaFree(device);
    return result;
}
