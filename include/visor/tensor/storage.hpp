#pragma once

#include "visor/core/host.hpp"

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "visor/backend/device.hpp"

namespace visor::detail {

/// The memory that a tensor and its views share.
class Storage {
 public:
  Storage(Device device, Index byte_count)
      : device_(device),
        byte_count_(byte_count),
        buffer_(std::in_place, backend::pool_of(device), divide_up(byte_count, sizeof(float))),
        data_(reinterpret_cast<std::byte*>(buffer_->data())) {}
  /// Adopts the program's memory, which it may also write itself. `owner` lives as long as the storage.
  Storage(Device device, Index byte_count, const void* data, bool is_read_only, std::shared_ptr<const void> owner)
      : device_(device),
        byte_count_(byte_count),
        data_(static_cast<std::byte*>(const_cast<void*>(data))),
        owner_(std::move(owner)),
        is_read_only_(is_read_only),
        exposed_(true) {}

  Device device() const { return device_; }
  Index get_byte_count() const { return byte_count_; }
  bool owns_memory() const { return buffer_.has_value(); }
  const std::byte* read() const { return data_; }
  std::byte* write() {
    require(!is_read_only_, "cannot write to a tensor that adopted const memory; clone() it first");
    ++version_;
    return data_;
  }
  /// Counts the writes, so that the tape and the packed weights can tell when they are out of date.
  std::uint64_t version() const { return version_; }
  /// The program now holds a pointer through which it can write unseen, so version() proves nothing.
  void expose() { exposed_ = true; }
  bool is_exposed() const { return exposed_; }

  /// The float weights at `offset`, packed for the plan. They are packed once per change, not once per use.
  VISOR_API std::shared_ptr<const Buffer> get_packed_weights(const backend::Kernels& kernels,
                                                             const backend::ConvPlan& plan, Index offset);

 private:
  struct Packing {
    const backend::Kernels* kernels;
    backend::ConvPlan::PackingKey key;
    Index offset;
    bool operator==(const Packing&) const = default;
  };

  Device device_;
  Index byte_count_;
  std::optional<Buffer> buffer_;
  std::byte* data_;
  std::shared_ptr<const void> owner_;
  bool is_read_only_ = false;
  std::atomic<std::uint64_t> version_ = 0;
  std::atomic<bool> exposed_ = false;
  std::mutex mutex_;
  std::uint64_t packed_version_ = 0;
  std::vector<std::pair<Packing, std::shared_ptr<const Buffer>>> packed_;
};

#ifdef VISOR_DEFINITIONS
VISOR_API std::shared_ptr<const Buffer> Storage::get_packed_weights(const backend::Kernels& kernels,
                                                                    const backend::ConvPlan& plan, Index offset) {
  const Packing requested = {&kernels, plan.get_packing_key(), offset};

  const std::scoped_lock lock(mutex_);
  if (packed_version_ != version_ || exposed_) packed_.clear();
  packed_version_ = version_;
  for (const auto& [packing, buffer] : packed_) {
    if (packing == requested) return buffer;
  }
  auto buffer = std::make_shared<const Buffer>(backend::pool_of(device_), plan.packed_size);
  kernels.pack_weights(plan, reinterpret_cast<const float*>(data_) + offset, buffer->data());
  packed_.emplace_back(requested, buffer);
  return buffer;
}
#endif

}  // namespace visor::detail
