#pragma once

#include <cublas_v2.h>

#include "visor/backend/cuda/kernels.hpp"
#include "visor/backend/cuda/runtime.cuh"

namespace visor::backend::cuda {

inline void check(cublasStatus_t status, const char* what) {
  require(status == CUBLAS_STATUS_SUCCESS, "cuBLAS: ", what, ": ", cublasGetStatusString(status));
}

inline cublasHandle_t cublas() {
  static const cublasHandle_t handle = [] {
    constexpr std::size_t workspace_bytes = 32U << 20U;  // its own would be allocated anew inside each graph
    cublasHandle_t created = nullptr;
    void* workspace = nullptr;
    check(cublasCreate(&created), "starting");
    check(cublasSetStream(created, stream()), "setting the stream");
    check(cudaMalloc(&workspace, workspace_bytes), "allocating cuBLAS's workspace");
    check(cublasSetWorkspace(created, workspace, workspace_bytes), "setting the workspace");
    return created;
  }();
  return handle;
}

/// cuBLAS stores by columns, so it sees each of our matrices transposed, and is asked for c^T = b^T a^T.
inline void matmul(const MatmulSpec& s, const float* a, const float* b, float* c, const Scratch& /*scratch*/) {
  struct Layout {
    cublasOperation_t operation;
    Index leading;

    Layout(const MatmulSpec::Strides& strides, Index columns)
        : operation(strides.column == 1 && strides.row >= columns ? CUBLAS_OP_N : CUBLAS_OP_T),
          leading(operation == CUBLAS_OP_N ? strides.row : strides.column) {}
  };
  const Layout left(s.a, s.depth), right(s.b, s.columns);
  const float one = 1, zero = 0;
  const cublasComputeType_t compute = s.precision == Precision::bf16   ? CUBLAS_COMPUTE_32F_FAST_16BF
                                      : s.precision == Precision::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                                       : CUBLAS_COMPUTE_32F;
  check(cublasGemmStridedBatchedEx_64(cublas(), right.operation, left.operation, s.columns, s.rows, s.depth, &one, b,
                                      CUDA_R_32F, right.leading, s.b.batch, a, CUDA_R_32F, left.leading, s.a.batch,
                                      &zero, c, CUDA_R_32F, s.columns, s.rows * s.columns, s.batch, compute,
                                      CUBLAS_GEMM_DEFAULT),
        "a matrix product");
}

}  // namespace visor::backend::cuda
