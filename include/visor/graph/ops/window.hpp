// The shape rule of sliding windows, which convolution and pooling share.
#pragma once

#include "visor/graph/op_interface.hpp"

#include <cstdint>
#include <limits>

namespace visor::graph {

inline Status check_images(const Shape& x) {
  if (x.rank() == 4 && x.product(1, 4) > 0) return {};
  return make_operand_error("expected images [batch, height, width, channels] of which only batch may be 0, found ", x);
}

struct Window {
  Size2 kernel = 1, stride = 1, padding = 0, dilation = 1;

  Status check_settings() const {
    for (const auto side : {&Size2::height, &Size2::width}) {
      if (kernel.*side <= 0 || stride.*side <= 0 || dilation.*side <= 0 || padding.*side < 0)
        return make_operand_error("kernel, stride and dilation must be positive, and padding not negative");
    }
    return {};
  }

  Status check_input(Size2 input) const {
    VISOR_TRY(check_settings());
    for (const auto side : {&Size2::height, &Size2::width}) {
      const std::int64_t min_size = get_span(side) - 2 * padding.*side;
      if (input.*side < min_size)
        return make_operand_error("the image must be at least ", min_size, " pixels across, found ", input.*side);
    }
    return {};
  }

  /// The pixels from the first tap to the last.
  std::int64_t get_span(Index Size2::* side) const { return std::int64_t{kernel.*side - 1} * dilation.*side + 1; }

  /// out = floor((in + 2 padding - span) / stride) + 1
  backend::WindowAxis get_axis(Size2 input, Index Size2::* side) const {
    backend::WindowAxis axis = {input.*side, 0, kernel.*side, stride.*side, padding.*side, dilation.*side};
    axis.out = (axis.in + 2 * axis.padding - axis.span()) / axis.stride + 1;
    return axis;
  }
  backend::WindowAxis get_rows(Size2 input) const { return get_axis(input, &Size2::height); }
  backend::WindowAxis get_columns(Size2 input) const { return get_axis(input, &Size2::width); }
};

/// The two middle axes of images or of a convolution's weight.
inline Size2 get_image_size(const Shape& shape) { return {shape[1], shape[2]}; }

}  // namespace visor::graph
