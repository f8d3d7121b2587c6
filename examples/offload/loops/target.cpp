#include <omp.h>

// Returns how many iterations ran on the GPU.
int target_triple(float* x, int n) {
    int on_gpu = 0;
#pragma omp target teams distribute parallel for map(tofrom : x [0:n], on_gpu) reduction(+ : on_gpu)
    for (int i = 0; i < n; ++i) {
        x[i] *= 3;
        on_gpu += omp_is_initial_device() == 0 ? 1 : 0;
    }
    return on_gpu;
}
