// The one file that nvcc compiles. Linking it (visor::cuda) makes Device::cuda available to the whole program.
#include "visor/backend/cuda/cublas.cuh"
#include "visor/backend/cuda/cudnn_conv.cuh"
#include "visor/backend/cuda/launch.cuh"

namespace visor::backend::cuda {
namespace {

constexpr TrainingKernels kernels = VISOR_KERNEL_TABLE("cuda");

Result<Accelerator> open() {
  cudaDeviceProp gpu{};
  if (const cudaError_t status = cudaGetDeviceProperties(&gpu, 0); status != cudaSuccess) {
    cudaGetLastError();
    return error(ErrorCode::unsupported, "cuda: no usable GPU: ", cudaGetErrorString(status));
  }
  const std::string description =
      text(static_cast<const char*>(gpu.name), " (sm_", gpu.major, gpu.minor, ", cuDNN ", cudnnGetVersion(), ")");
  Accelerator accelerator = {description, &kernels, {"GPU", allocate, release}, upload, download, synchronize, record};
  accelerator.has_tensor_precisions = gpu.major >= 8;
  return accelerator;
}

}  // namespace
}  // namespace visor::backend::cuda

/// The link line names this symbol, so that the linker keeps this file.
extern "C" {
int visor_cuda_is_linked = (visor::backend::open_cuda = visor::backend::cuda::open, 1);
}
