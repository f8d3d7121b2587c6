namespace pool {
int* filled(int n);
}
extern "C" void heard(int last);

__global__ void add_one(int* values) { ++values[threadIdx.x]; }

int* allocate(int n) { return pool::filled(n); }

void report(int* values, int n, cudaStream_t stream) {
    int last = 0;
    add_one<<<1, n, 0, stream>>>(values);
    cudaMemcpyAsync(&last, values + n - 1, sizeof last, cudaMemcpyDeviceToHost, stream);
    cudaStreamSynchronize(stream);
    heard(last);
}
