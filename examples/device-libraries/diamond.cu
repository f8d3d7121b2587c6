extern __device__ int counter;
__device__ void step_left();
__device__ void step_right();

__global__ void walk() {
    step_left();
    step_right();
}

// Both sides count on the one counter, so each thread adds 101.
int walk_and_count(int threads) {
    int total = 0;
    cudaMemcpyToSymbol(counter, &total, sizeof total);
    walk<<<1, threads>>>();
    cudaMemcpyFromSymbol(&total, counter, sizeof total);
    return total;
}
