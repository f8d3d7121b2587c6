__device__ int counter;

__device__ void count(int amount) { atomicAdd(&counter, amount); }
