// Counts values into bins: each block in shared memory first, then into the global result. Both steps use atomics.
// It includes nothing, because NVRTC compiles this same text inside the image. NVRTC 11 reads it as C++03.

const unsigned bin_count = 64;

extern "C" __global__ void histogram(const unsigned* values, unsigned count, unsigned* bins) {
    __shared__ unsigned block_bins[bin_count];
    for (unsigned bin = threadIdx.x; bin < bin_count; bin += blockDim.x) block_bins[bin] = 0;
    __syncthreads();

    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        atomicAdd(&block_bins[values[i] % bin_count], 1U);
    }
    __syncthreads();

    for (unsigned bin = threadIdx.x; bin < bin_count; bin += blockDim.x) atomicAdd(&bins[bin], block_bins[bin]);
}
