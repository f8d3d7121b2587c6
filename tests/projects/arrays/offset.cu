namespace tuning {
__device__ float extra = 1000;
}

__device__ float offset() { return tuning::extra; }
