__device__ void count(int amount);

__device__ void step_left() { count(1); }
