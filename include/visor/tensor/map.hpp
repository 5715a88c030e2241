// Runs an element-wise formula over tensors of any strides, off the tape.
#pragma once

#include <array>

#include "visor/tensor/tensor.hpp"

namespace visor::detail {

using backend::Formula;
using backend::Function;
using backend::Part;

/// The inputs broadcast to out's shape, and all are float32. `out` may be one of them.
VISOR_API void map_into(const Tensor& out, const Formula& formula, const Tensor& a = {}, const Tensor& b = {},
                        const Tensor& c = {}, Part part = Part::value);
/// x broadcasts to out's shape, and is converted to its type.
VISOR_API void copy_into(const Tensor& out, const Tensor& x);

inline Tensor copy_as(const Tensor& x, DType dtype) {
  Tensor copy = empty(x.shape(), dtype, x.device());
  copy_into(copy, x);
  return copy;
}
inline Tensor copy_of(const Tensor& x) { return copy_as(x, x.dtype()); }

/// x as most kernels need it.
inline Tensor dense(const Tensor& x) { return !x.defined() || x.is_contiguous() ? x : copy_of(x); }

/// cuDNN needs its operands to start on a 16-byte boundary.
inline bool is_aligned(const Tensor& x) {
  return x.device() == Device::cpu || reinterpret_cast<std::uintptr_t>(x.read_bytes()) % 16 == 0;
}

}  // namespace visor::detail

#ifdef VISOR_DEFINITIONS
#include "visor/graph/op_interface.hpp"

namespace visor::detail {

/// Reports an element-wise kernel as a whole, and hides its single accesses until the end of the scope.
class MapScope {
 public:
  MapScope(const Tensor& out, const std::array<const Tensor*, 3>& inputs) {
    if (observer_ != nullptr) observer_->note_map(out, inputs);
  }
  MapScope(const MapScope&) = delete;
  MapScope& operator=(const MapScope&) = delete;
  ~MapScope() { AccessObserver::current = observer_; }

 private:
  AccessObserver* observer_ = std::exchange(AccessObserver::current, nullptr);
};

inline const graph::Layout* find_layout(const Tensor& x) { return x.defined() ? &x.impl().layout : nullptr; }

VISOR_API void map_into(const Tensor& out, const Formula& formula, const Tensor& a, const Tensor& b, const Tensor& c,
                        Part part) {
  if (out.numel() == 0) return;
  const MapScope scope(out, {&a, &b, &c});
  const auto loop = graph::make_strided_loop({find_layout(out), find_layout(a), find_layout(b), find_layout(c)});
  kernels_for(out).map(formula, part, loop, out.write(), a.read(), b.read(), c.read());
}

VISOR_API void copy_into(const Tensor& out, const Tensor& x) {
  if (out.numel() == 0) return;
  const MapScope scope(out, {&x, &x, &x});
  const auto loop = graph::make_strided_loop({find_layout(out), find_layout(x), nullptr, nullptr});
  graph::convert_elements(kernels_for(out), {loop, x.dtype(), out.dtype(), 1, x.read_bytes(), out.write_bytes()});
}

}  // namespace visor::detail
#endif
