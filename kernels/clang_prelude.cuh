// The little of CUDA that the kernels use, so that Clang can compile them to PTX older than any current nvcc makes.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))

#include <__clang_cuda_builtin_vars.h>

__device__ inline unsigned atomicAdd(unsigned* target, unsigned value) {
    return __atomic_fetch_add(target, value, __ATOMIC_RELAXED);
}
