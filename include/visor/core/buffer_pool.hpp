#pragma once

#include <algorithm>
#include <bit>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "visor/core/config.hpp"
#include "visor/core/error.hpp"

namespace visor {

/// Keeps freed blocks for reuse: a training step asks for the same sizes every time, and fresh memory costs page
/// faults on the host and a synchronisation on a GPU. The block freed last is reused first, as it is still in cache.
class BufferPool {
 public:
  /// `allocate` returns null when memory has run out.
  struct Source {
    const char* name;
    void* (*allocate)(std::size_t bytes);
    void (*release)(void* block);
  };

  enum class Keep {
    within_reason,  ///< spare blocks are released when they far outweigh those in use
    everything,     ///< blocks keep their addresses for as long as the pool lives
    nothing         ///< every block is fresh and of the exact size, so that a memory checker sees overruns
  };

  explicit BufferPool(Source source, Keep keep = Keep::within_reason) : source_(source), keep_(keep) {}
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;
  ~BufferPool() { release_spare(); }

  bool reuses() const { return keep_ != Keep::nothing; }

  /// Eight sizes per power of two, so that nearly equal requests share blocks.
  std::size_t block_size(std::size_t bytes) const {
    if (!reuses()) return std::max<std::size_t>(bytes, 1);
    const std::size_t step = std::max<std::size_t>(256, std::bit_floor(bytes) / 8);
    return std::max(step, (bytes + step - 1) / step * step);
  }

  VISOR_API void* take(std::size_t size);

  VISOR_API void release_block(void* block, std::size_t size);

  std::size_t spare_bytes() const {
    const std::scoped_lock lock(mutex_);
    return spare_bytes_;
  }

  /// For fork handlers: a child process must not inherit the mutex locked by a thread that it lacks.
  void lock() const { mutex_.lock(); }
  void unlock() const { mutex_.unlock(); }

 private:
  VISOR_API void* allocate(std::size_t size);

  VISOR_API void release_spare();

  Source source_;
  Keep keep_;
  mutable std::mutex mutex_;
  std::map<std::size_t, std::vector<void*>> spare_;
  std::size_t spare_bytes_ = 0, used_bytes_ = 0, peak_bytes_ = 0;
};

/// Uninitialised floats on loan from a pool.
class Buffer {
 public:
  Buffer(std::shared_ptr<BufferPool> pool, Index floats)
      : pool_(std::move(pool)),
        size_(pool_->block_size(static_cast<std::size_t>(floats) * sizeof(float))),
        data_(static_cast<float*>(pool_->take(size_))) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { pool_->release_block(data_, size_); }

  float* data() const { return data_; }

 private:
  std::shared_ptr<BufferPool> pool_;
  std::size_t size_;
  float* data_;
};

#ifdef VISOR_DEFINITIONS
VISOR_API void* BufferPool::take(std::size_t size) {
  const std::scoped_lock lock(mutex_);
  void* block = nullptr;
  if (std::vector<void*>& spare = spare_[size]; !spare.empty()) {
    block = spare.back();
    spare.pop_back();
    spare_bytes_ -= size;
  } else {
    block = allocate(size);
  }
  used_bytes_ += size;
  peak_bytes_ = std::max(peak_bytes_, used_bytes_);
  return block;
}

VISOR_API void BufferPool::release_block(void* block, std::size_t size) {
  const std::scoped_lock lock(mutex_);
  used_bytes_ -= size;
  if (!reuses()) return source_.release(block);
  spare_[size].push_back(block);
  spare_bytes_ += size;
}

VISOR_API void* BufferPool::allocate(std::size_t size) {
  // Inputs of ever-changing size would otherwise leave a trail of blocks that nothing asks for again.
  constexpr std::size_t always_kept = std::size_t{256} << 20U;
  const bool trims = keep_ == Keep::within_reason;
  if (trims && spare_bytes_ > std::max(always_kept, 2 * peak_bytes_)) release_spare();
  void* block = source_.allocate(size);
  if (block == nullptr && trims) {
    release_spare();
    block = source_.allocate(size);
  }
  require(block != nullptr, "out of ", source_.name, " memory: asked for ", size >> 20U, " MiB with ",
          used_bytes_ >> 20U, " MiB in use");
  return block;
}

VISOR_API void BufferPool::release_spare() {
  for (auto& [size, blocks] : spare_) {
    for (void* block : blocks) source_.release(block);
  }
  spare_.clear();
  spare_bytes_ = 0;
}
#endif

}  // namespace visor
