// Where tensors live: each device's kernels and memory.
#pragma once

#include <cstdlib>
#include <functional>
#include <memory>
#include <string>

#include "visor/backend/cpu_choice.hpp"
#include "visor/core/buffer_pool.hpp"
#include "visor/core/huge_pages.hpp"

#ifdef __linux__
#include <pthread.h>
#endif

namespace visor {

enum class Device { cpu, cuda };

inline const char* name_of(Device device) { return device == Device::cpu ? "cpu" : "cuda"; }

namespace backend {

/// A device with memory of its own. Its work is queued in order; only download and synchronize wait for it.
struct Accelerator {
  std::string description;
  const TrainingKernels* kernels;
  BufferPool::Source memory;
  void (*upload)(const void* host, Index byte_count, void* device);
  void (*download)(const void* device, Index byte_count, void* host);
  void (*synchronize)();
  /// Notes the work that `body` queues, without doing it. Each call of the result queues it again.
  std::function<void()> (*record)(const std::function<void()>& body);
  bool has_tensor_precisions = true;  ///< tf32 and bf16 need Ampere (sm_80) or later
};

/// Set by linking visor::cuda.
inline Result<Accelerator> (*open_cuda)() = nullptr;

inline Result<Accelerator>& opened_cuda() {
  static Result<Accelerator> opened =
      open_cuda != nullptr ? open_cuda()
                           : error(ErrorCode::unsupported,
                                   "cuda: this program was built without CUDA (configure with -DVISOR_CUDA=ON, and "
                                   "link visor::cuda)");
  return opened;
}
inline const Accelerator& cuda_device() { return opened_cuda().value(); }

inline const TrainingKernels& kernels_of(Device device) {
  return device == Device::cpu ? *chosen_cpu_kernels().load(std::memory_order_relaxed) : *cuda_device().kernels;
}

inline void* allocate_on_host(std::size_t bytes) {
  void* block = nullptr;
  if (posix_memalign(&block, bytes >= huge_page ? huge_page : 64, bytes) != 0) return nullptr;
  ask_for_huge_pages(block, bytes);
  return block;
}

/// While a step is being recorded, its CUDA memory comes from this pool, whose blocks never move.
inline std::shared_ptr<BufferPool>& recording_pool() {
  thread_local std::shared_ptr<BufferPool> pool;
  return pool;
}

VISOR_API std::shared_ptr<BufferPool>& pool_of(Device device);

#ifdef VISOR_DEFINITIONS
inline std::shared_ptr<BufferPool> make_host_pool() {
  static const auto pool = std::make_shared<BufferPool>(BufferPool::Source{"host", allocate_on_host, std::free});
#ifdef __linux__
  pthread_atfork([] { pool->lock(); }, [] { pool->unlock(); }, [] { pool->unlock(); });
#endif
  return pool;
}

VISOR_API std::shared_ptr<BufferPool>& pool_of(Device device) {
  if (device == Device::cpu) {
    static auto host = make_host_pool();
    return host;
  }
  static auto cuda = std::make_shared<BufferPool>(cuda_device().memory);
  return recording_pool() ? recording_pool() : cuda;
}
#endif

/// Working memory for one kernel call.
class ScratchLease {
 public:
  ScratchLease(Device device, const ScratchSize& size) : layout_(size), workers_(size.workers) {
    if (size.shared == 0 && size.per_worker == 0) return;
    if (device == Device::cpu && pool_of(device)->reuses()) layout_ = largest_so_far(size);
    buffer_.emplace(pool_of(device), layout_.shared + layout_.workers * layout_.per_worker);
  }

  operator Scratch() const {
    float* const memory = buffer_ ? buffer_->data() : nullptr;
    return {memory, memory + layout_.shared, layout_.per_worker, workers_};
  }

 private:
  /// Always asking for the largest size gives every layer the same block, and each worker the part that is in its
  /// cache.
  static ScratchSize largest_so_far(const ScratchSize& size) {
    thread_local ScratchSize largest;
    largest = {std::max(largest.shared, round_up(size.shared, 16)),
               std::max(largest.per_worker, round_up(size.per_worker, 16)), std::max(largest.workers, size.workers)};
    return largest;
  }

  ScratchSize layout_;
  Index workers_;
  std::optional<Buffer> buffer_;
};

inline std::atomic<Precision> cpu_precision{Precision::fp32}, cuda_precision{Precision::fp32};

/// Overrides the default precision on this thread until the end of the scope.
class PrecisionScope {
 public:
  /// An empty `precision` changes nothing. Scopes inside one that `is_final` are ignored.
  explicit PrecisionScope(std::optional<Precision> precision, bool is_final = false) : outer_(current) {
    if (precision && !(outer_ && outer_->is_final)) current = {*precision, is_final};
  }
  PrecisionScope(const PrecisionScope&) = delete;
  PrecisionScope& operator=(const PrecisionScope&) = delete;
  ~PrecisionScope() { current = outer_; }

  static Precision get_precision(Device device) {
    if (current) return current->precision;
    return device == Device::cpu ? cpu_precision : cuda_precision;
  }

 private:
  struct Override {
    Precision precision;
    bool is_final;
  };
  static inline thread_local std::optional<Override> current;
  std::optional<Override> outer_;
};

inline Precision precision_of(Device device) { return PrecisionScope::get_precision(device); }

}  // namespace backend

/// Whether a device can be used and, if not, why.
inline Status check_device(Device device) {
  if (device == Device::cuda && !backend::opened_cuda()) return backend::opened_cuda().error();
  return {};
}

/// Waits until the device has done all that was asked of it.
inline void synchronize(Device device) {
  if (device == Device::cuda) backend::cuda_device().synchronize();
}

/// Whether a device multiplies at this precision and, if not, why.
VISOR_API Status check_precision(Device device, Precision precision);

/// The precision of models that have none of their own (nn::Module::set_precision); see docs/precision.md.
inline void set_cpu_precision(Precision precision) {
  check_precision(Device::cpu, precision).value();
  backend::cpu_precision = precision;
}
inline void set_cuda_precision(Precision precision) {
  check_precision(Device::cuda, precision).value();
  backend::cuda_precision = precision;
}

#ifdef VISOR_DEFINITIONS
VISOR_API Status check_precision(Device device, Precision precision) {
  if (device == Device::cuda) {
    if (precision > Precision::bf16)
      return error(ErrorCode::unsupported, "CUDA has fp32, tf32 and bf16, but no ", name_of(precision));
    if (precision == Precision::fp32 || !backend::opened_cuda() || backend::cuda_device().has_tensor_precisions)
      return {};
    return error(ErrorCode::unsupported, backend::cuda_device().description, " has no ", name_of(precision),
                 "; it needs Ampere (sm_80) or later");
  }
  const backend::WindowAxis axis = {
      64, 64, precision == Precision::int16 ? 3 : 1, 1, precision == Precision::int16 ? 1 : 0, 1};
  const backend::Kernels& kernels = backend::kernels_of(device);
  if (kernels.prepare_conv({1, 64, 64, axis, axis, Border::zero, precision}, backend::ConvPass::forward).factors ==
      precision)
    return {};
  return error(ErrorCode::unsupported, "this processor's ", kernels.name, " kernels have no ", name_of(precision));
}
#endif

}  // namespace visor
