#pragma once

#include <functional>
#include <map>
#include <memory>

#include "visor/tensor/observer.hpp"

namespace visor {

/// Runs a step that does the same work every time. On CUDA it is recorded as a graph and replayed, which saves
/// launching hundreds of small kernels one by one; on the CPU it simply runs.
///
/// On CUDA the body itself is called only twice per variant. So it must read its inputs from, and copy_() its results
/// to, tensors that outlive it; and it must not read values on the host, upload, or branch on anything that changes.
class Replay {
 public:
  /// Without `may_record` the body always runs itself, as one that sends messages or uploads must.
  explicit Replay(bool may_record = true) : may_record_(may_record) {}

  /// Steps that differ in some shape or constant are told apart by `variant`. All variants share their memory.
  VISOR_API void run(Device device, const std::function<void()>& body, Index variant = 0);

 private:
  struct UsePool {
    explicit UsePool(const std::shared_ptr<BufferPool>& pool) {
      require(!backend::recording_pool(), "Replay: one step cannot be recorded inside another");
      backend::recording_pool() = pool;
    }
    UsePool(const UsePool&) = delete;
    UsePool& operator=(const UsePool&) = delete;
    ~UsePool() { backend::recording_pool() = nullptr; }
  };

  bool may_record_;
  std::shared_ptr<BufferPool> pool_;
  std::map<Index, std::function<void()>> recordings_;
};

#ifdef VISOR_DEFINITIONS
VISOR_API void Replay::run(Device device, const std::function<void()>& body, Index variant) {
  if (device == Device::cpu || !may_record_ || detail::OpObserver::innermost != nullptr) return body();
  const auto [recording, is_new] = recordings_.try_emplace(variant);
  if (is_new) return body();  // chooses the convolution algorithms, which cannot be done while recording
  if (!recording->second) {
    if (!pool_) pool_ = std::make_shared<BufferPool>(backend::cuda_device().memory, BufferPool::Keep::everything);
    const UsePool use(pool_);
    recording->second = backend::cuda_device().record(body);
  }
  recording->second();
}
#endif

}  // namespace visor
