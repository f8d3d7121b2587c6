#include <openacc.h>

/* Returns how many iterations ran on the GPU. The data clause moves the caller's memory. */
int acc_double(float* x, int n) {
    int on_gpu = 0;
#pragma acc parallel loop copy(x [0:n]) reduction(+ : on_gpu)
    for (int i = 0; i < n; ++i) {
        x[i] *= 2;
        on_gpu += acc_on_device(acc_device_not_host) != 0;
    }
    return on_gpu;
}
