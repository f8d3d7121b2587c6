__device__ int step(int index) { return 10 * index; }
