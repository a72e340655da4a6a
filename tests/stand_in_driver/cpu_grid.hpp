#pragma once

#include <atomic>
#include <barrier>
#include <optional>
#include <thread>
#include <vector>

// Runs kernels/histogram.cu on the CPU, unchanged: a real thread for each CUDA thread, and one block at a time.
namespace cpu_grid {

struct Index {
    unsigned x = 0;
};

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier, bugprone-suspicious-include): CUDA's names
inline thread_local Index threadIdx;
inline Index blockIdx, blockDim, gridDim;
inline std::optional<std::barrier<>> block_barrier;

inline void __syncthreads() { block_barrier->arrive_and_wait(); }
// NOLINTNEXTLINE(readability-non-const-parameter): it is written through the atomic reference
inline unsigned atomicAdd(unsigned* target, unsigned value) { return std::atomic_ref(*target).fetch_add(value); }

#define __global__ inline
#define __shared__ static
#include "histogram.cu"
#undef __global__
#undef __shared__
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier, bugprone-suspicious-include)

inline void launch(unsigned blocks, unsigned threads, const unsigned* values, unsigned count, unsigned* bins) {
    gridDim.x = blocks;
    blockDim.x = threads;
    for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
        block_barrier.emplace(threads);
        std::vector<std::jthread> block;
        block.reserve(threads);
        for (unsigned thread = 0; thread < threads; ++thread) {
            block.emplace_back([=] {
                threadIdx.x = thread;
                histogram(values, count, bins);
            });
        }
    }
}

}  // namespace cpu_grid
