// Making tensors, and moving their elements between the program and a device.
#pragma once

#include "visor/core/host.hpp"

#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <span>
#include <vector>

#include "visor/core/random.hpp"
#include "visor/tensor/map.hpp"

namespace visor {

inline Tensor full(const Shape& shape, float value, Device device = Device::cpu) {
  Tensor x = empty(shape, device);
  detail::map_into(x, {detail::Function::constant, value});
  return x;
}
inline Tensor full(const Shape& shape, float value, DType dtype, Device device = Device::cpu) {
  if (dtype == DType::float32) return full(shape, value, device);
  Tensor x = empty(shape, dtype, device);
  detail::copy_into(x, full({}, value, device));
  return x;
}
inline Tensor zeros(const Shape& shape, Device device = Device::cpu) { return full(shape, 0, device); }
inline Tensor ones(const Shape& shape, Device device = Device::cpu) { return full(shape, 1, device); }
inline Tensor zeros(const Shape& shape, DType dtype, Device device = Device::cpu) {
  return full(shape, 0, dtype, device);
}
inline Tensor ones(const Shape& shape, DType dtype, Device device = Device::cpu) {
  return full(shape, 1, dtype, device);
}
inline Tensor zeros_like(const Tensor& x) { return zeros(x.shape(), x.dtype(), x.device()); }
inline Tensor ones_like(const Tensor& x) { return ones(x.shape(), x.dtype(), x.device()); }

namespace detail {
/// Overwrites a contiguous tensor with the host's bytes.
inline void write_from_host(const Tensor& x, const void* bytes) {
  const Index byte_count = x.impl().layout.get_byte_count();
  if (byte_count == 0) return;
  if (x.device() == Device::cuda) return backend::cuda_device().upload(bytes, byte_count, x.write_bytes());
  std::memcpy(x.write_bytes(), bytes, byte_count);
}
inline void read_to_host(const Tensor& x, void* bytes) {
  const Index byte_count = x.impl().layout.get_byte_count();
  if (byte_count == 0) return;
  if (x.device() == Device::cuda) return backend::cuda_device().download(dense(x).read_bytes(), byte_count, bytes);
  std::memcpy(bytes, dense(x).read_bytes(), byte_count);
}

/// x's elements on `device`, off the tape; x's own if it is there already.
inline Tensor on_device(const Tensor& x, Device device) {
  if (x.device() == device) return x.detach();
  Tensor result = empty(x.shape(), x.dtype(), device);
  if (device == Device::cpu) {
    read_to_host(x, result.write_bytes());
  } else {
    write_from_host(result, dense(x).read_bytes());
  }
  return result;
}
}  // namespace detail

/// Copies `values`, last axis fastest. Name T for another type than float: tensor<std::int64_t>(labels, {count}).
template <class T = float>
Tensor tensor(std::span<const std::type_identity_t<T>> values, const Shape& shape, Device device = Device::cpu) {
  Tensor x = empty(shape, get_dtype<T>(), device);
  require(std::ssize(values) == x.numel(), "tensor: shape ", shape, " needs ", x.numel(), " values, found ",
          values.size());
  detail::write_from_host(x, values.data());
  return x;
}
template <class T = float>
Tensor tensor(std::initializer_list<std::type_identity_t<T>> values, const Shape& shape, Device device = Device::cpu) {
  return tensor<T>(std::span(values.begin(), values.size()), shape, device);
}
template <class T = float>
Tensor tensor(std::initializer_list<std::type_identity_t<T>> values) {
  return tensor<T>(values, {std::ssize(values)});
}

/// A CPU tensor whose elements, in order, are the results of next().
template <class Next>
Tensor generate(const Shape& shape, Next next) {
  Tensor x = empty(shape);
  std::generate_n(x.write(), x.numel(), next);
  return x;
}
/// 0, 1, ..., count - 1
inline Tensor arange(Index count) {
  return generate({count}, [i = Index{0}]() mutable { return static_cast<float>(i++); });
}
inline Tensor eye(Index size) {
  return generate({size, size}, [size, i = Index{0}]() mutable { return i++ % (size + 1) == 0 ? 1.F : 0.F; });
}
/// Uniform on [0, 1).
inline Tensor rand(const Shape& shape, Rng& rng = default_rng()) {
  return generate(shape, [&rng] { return rng.uniform(); });
}
/// Standard normal.
inline Tensor randn(const Shape& shape, Rng& rng = default_rng()) {
  return generate(shape, [&rng] { return rng.normal(); });
}

inline Tensor rand_like(const Tensor& x, Rng& rng = default_rng()) {
  return detail::on_device(rand(x.shape(), rng), x.device());
}
inline Tensor randn_like(const Tensor& x, Rng& rng = default_rng()) {
  return detail::on_device(randn(x.shape(), rng), x.device());
}

/// 0 to count - 1 in a uniformly random order, as int64: the Fisher-Yates shuffle.
inline Tensor randperm(Index count, Rng& rng = default_rng()) {
  Tensor order = empty({count}, DType::int64);
  auto* indices = static_cast<std::int64_t*>(order.write_bytes());
  for (Index i = 0; i < count; ++i) {
    indices[i] = i;
    std::swap(indices[i], indices[rng.below(i + 1)]);
  }
  return order;
}

/// A copy of the elements, from any device and in any layout.
template <class T>
std::vector<T> Tensor::to_vector() const {
  std::vector<std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>> values(numel());  // vector<bool> is bits
  detail::read_to_host(dtype() == get_dtype<T>() ? *this : detail::copy_as(*this, get_dtype<T>()), values.data());
  if constexpr (std::is_same_v<T, bool>) {
    return {values.begin(), values.end()};
  } else {
    return values;
  }
}

inline float Tensor::item() const {
  require(numel() == 1, "item: expected one element, found shape ", shape());
  return device() == Device::cpu && dtype() == DType::float32 ? *read() : to_vector()[0];
}

/// One element; a negative position counts from the end.
inline float Tensor::at(const Shape& position) const {
  require(position.rank() == dim(), "at: position ", position, " does not fit shape ", shape());
  Index skip = 0;
  for (Index axis = 0; axis < dim(); ++axis) {
    const Index i = position[axis] < 0 ? position[axis] + shape()[axis] : position[axis];
    require(i >= 0 && i < shape()[axis], "at: position ", position, " is outside shape ", shape());
    skip += i * strides()[axis];
  }
  return view({}, {}, skip).item();
}

}  // namespace visor
