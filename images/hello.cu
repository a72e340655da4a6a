// The program of native.toml.
#include <cstdio>

__global__ void greet() { printf("hello from thread %u\n", threadIdx.x); }

int main() {
    greet<<<1, 4>>>();
    const cudaError_t launched = cudaGetLastError();
    const cudaError_t status = launched == cudaSuccess ? cudaDeviceSynchronize() : launched;
    if (status != cudaSuccess) std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
    return status == cudaSuccess ? 0 : 1;
}
