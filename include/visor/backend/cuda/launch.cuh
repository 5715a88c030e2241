// The two shapes of launch that all of kernels.hpp is written over.
#pragma once

#include <bit>

#include "visor/backend/cuda/kernels.hpp"
#include "visor/backend/cuda/runtime.cuh"

namespace visor::backend::cuda {

inline constexpr unsigned block_threads = 256;

/// From Hopper on, a kernel starts while the one before it ends, and waits here for that one's results.
__device__ inline void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
  cudaGridDependencySynchronize();
#endif
}

template <class... Arguments>
void launch(void (*kernel)(Arguments...), unsigned blocks, dim3 threads, const Arguments&... arguments) {
  static const bool awaits = [kernel] {  // by what was compiled, as a new GPU may run code meant for an older one
    cudaFuncAttributes compiled{};
    check(cudaFuncGetAttributes(&compiled, kernel), "loading a kernel");
    return compiled.ptxVersion >= 90;
  }();
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const bool is_small = blocks <= 256;  // a large kernel that starts early only gets in the way
  const cudaLaunchConfig_t how = {blocks, threads, 0, stream(), &early, awaits && is_small ? 1U : 0U};
  check(cudaLaunchKernelEx(&how, kernel, arguments...), "launching a kernel");
}

/// Rows and columns are 32-bit here, which lets the compiler use 32-bit division throughout the body.
template <class Body>
__global__ void __launch_bounds__(block_threads)
    each_vector_kernel(unsigned count, unsigned vectors, unsigned width, const __grid_constant__ Body body) {
  const unsigned i = blockIdx.x * block_threads + threadIdx.x;
  await_earlier_kernels();
  if (i >= count) return;
  const unsigned column = i % vectors * lanes;
  body(i / vectors, column, min(unsigned{lanes}, width - column));
}

inline unsigned launch_size(Index count) {
  require(count < (Index{1} << 31), "cuda: a tensor of over 2^31 elements is not supported");
  return static_cast<unsigned>(count);
}

template <class Body>
void for_each_vector(Index rows, Index width, const Body& body, Index /*loads*/) {
  const unsigned vectors = launch_size(divide_up(width, lanes)), count = launch_size(rows * vectors);
  if (count == 0) return;
  launch(each_vector_kernel<Body>, divide_up(count, block_threads), block_threads, count, vectors, launch_size(width),
         body);
}

/// threadIdx.x runs along the columns, so loads coalesce; threadIdx.y splits the terms, then a tree merges the sums.
template <class Fold>
__global__ void __launch_bounds__(block_threads)
    fold_kernel(unsigned width, unsigned terms, unsigned strips, const __grid_constant__ Fold fold) {
  __shared__ decltype(fold.start()) sums[block_threads];
  const unsigned row = blockIdx.x / strips, column = (blockIdx.x % strips * blockDim.x + threadIdx.x) * lanes;
  const unsigned n = min(unsigned{lanes}, width - column), me = threadIdx.y * blockDim.x + threadIdx.x;
  await_earlier_kernels();
  auto sum = fold.start();
  if (column < width) {
#pragma unroll 4
    for (unsigned j = threadIdx.y; j < terms; j += blockDim.y) sum = fold.merge(sum, fold.term(row, column, n, j));
  }
  for (unsigned half = blockDim.y / 2; half > 0; half /= 2) {
    if (threadIdx.y >= half && threadIdx.y < 2 * half) sums[me] = sum;
    __syncthreads();
    if (threadIdx.y < half) sum = fold.merge(sum, sums[me + half * blockDim.x]);
  }
  if (threadIdx.y == 0 && column < width) fold.finish(row, column, n, sum);
}

template <class Fold>
void fold_vectors(Index rows, Index width, Index terms, const Fold& fold) {
  const unsigned vectors = launch_size(divide_up(width, lanes));
  const unsigned across = std::min(std::bit_ceil(vectors), rows < 16 ? 2U : 32U);  // few rows need many narrow blocks
  const dim3 block(across, std::min(block_threads / across, std::bit_ceil(launch_size(terms))));
  const unsigned strips = launch_size(divide_up(vectors, across));
  launch(fold_kernel<Fold>, launch_size(rows * strips), block, launch_size(width), launch_size(terms), strips, fold);
}

}  // namespace visor::backend::cuda
