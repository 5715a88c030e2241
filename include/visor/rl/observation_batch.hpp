#pragma once

#include "visor/ops/in_place.hpp"
#include "visor/rl/observation.hpp"

namespace visor::rl {

/// Observations on their way into a network. Pixels travel as bytes, and become floats in 0..1 on the device.
class ObservationBatch {
 public:
  ObservationBatch(const Space& space, Index count, Device device) : byte_count_(space.bytes()) {
    Shape shape = space.shape;
    shape.insert(0, count);
    host_ = zeros(shape, space.is_pixels() ? DType::uint8 : DType::float32);
    on_device_ = host_.to(device);
  }

  Index size() const { return host_.size(0); }
  /// Where to write the bytes of observation i.
  std::uint8_t* slot(Index i) const { return static_cast<std::uint8_t*>(host_.write_bytes()) + i * byte_count_; }
  void set(Index i, std::span<const std::uint8_t> bytes) const { std::memcpy(slot(i), bytes.data(), byte_count_); }
  /// Call this when the slots are filled.
  void upload() const {
    if (on_device_.device() != Device::cpu) copy_(on_device_, host_);
  }

  /// [count, ...the space's shape], valid until a slot is next written.
  Tensor tensor() const {
    if (on_device_.dtype() == DType::float32) return on_device_.detach();
    return visor::detail::convert("pixels", on_device_, DType::float32, pixel_scale);
  }

  /// For a batch of one.
  Tensor of(const Observation& observation) const { return of(observation.bytes()); }
  Tensor of(std::span<const std::uint8_t> bytes) const {
    set(0, bytes);
    upload();
    return tensor();
  }

 private:
  Index byte_count_;
  Tensor host_, on_device_;  ///< one tensor on the CPU
};

}  // namespace visor::rl
