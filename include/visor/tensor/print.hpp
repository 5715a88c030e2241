#pragma once

#include <iosfwd>
#include <string>

#include "visor/tensor/copy.hpp"

namespace visor {

namespace detail {
inline std::string rows_as_text(const Tensor& x, Index axis, Index skip, bool shorten) {
  if (axis == x.dim()) {
    const double value = backend::load_element(x.dtype(), x.read_bytes(), skip);
    return is_floating_point(x.dtype()) ? text(value) : text(backend::convert_to_integer<std::int64_t>(value));
  }
  constexpr Index edge = 3;
  const Index size = x.shape()[axis];
  const std::string gap = axis + 1 == x.dim() ? ", " : ",\n" + std::string(axis + 1, ' ');
  std::string out = "[";
  for (Index i = 0; i < size; ++i) {
    if (shorten && i == edge && size > 2 * edge) {
      out += gap + "...";
      i = size - edge;
    }
    out += (i > 0 ? gap : "") + rows_as_text(x, axis + 1, skip + i * x.strides()[axis], shorten);
  }
  return out + "]";
}
}  // namespace detail

/// Nested rows. A tensor of over 1,000 elements shows only the ends of each axis, and then its shape.
inline std::string to_string(const Tensor& x) {
  if (!x.defined()) return "undefined";
  const bool shorten = x.numel() > 1000;
  return detail::rows_as_text(detail::on_device(x, Device::cpu), 0, 0, shorten) +
         (x.dtype() == DType::float32 ? "" : text(" ", name_of(x.dtype()))) +
         (shorten ? text(" shape ", x.shape()) : "") + (x.device() == Device::cuda ? " on cuda" : "");
}

template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const Tensor& x) {
  return out << to_string(x);
}

template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const Shape& shape) {
  return out << shape.string();
}

}  // namespace visor
