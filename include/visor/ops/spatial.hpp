// Pooling, resizing and padding of images [batch, height, width, channels].
#pragma once

#include "visor/ops/indexing.hpp"

namespace visor {

struct PoolOptions {
  Size2 kernel = 2;
  Size2 stride = kernel;
  Size2 padding = 0;
};

/// As in PyTorch's interpolate with align_corners off. Only `area` averages away detail when it shrinks an image.
enum class Interpolation { nearest, bilinear, area, bicubic };

struct Padding {
  Index top = 0, bottom = 0, left = 0, right = 0;
};

VISOR_API Tensor max_pool2d(const Tensor& x, const PoolOptions& options = {});
/// The padding counts as zeros in the mean.
VISOR_API Tensor avg_pool2d(const Tensor& x, const PoolOptions& options = {});
VISOR_API Tensor resize(const Tensor& x, Size2 size, Interpolation mode = Interpolation::bilinear);
/// Along each axis, output o pools the inputs from floor(o in / out) to ceil((o + 1) in / out).
inline Tensor adaptive_avg_pool2d(const Tensor& x, Size2 size) { return resize(x, size, Interpolation::area); }
VISOR_API Tensor adaptive_max_pool2d(const Tensor& x, Size2 size);
VISOR_API Tensor pad(const Tensor& x, const Padding& padding, Border border = Border::zero);
/// A view of `size` pixels whose first is at (top, left).
VISOR_API Tensor crop(const Tensor& x, Index top, Index left, Size2 size);

namespace detail {
VISOR_API void check_images(const char* name, const Tensor& x);
}  // namespace detail

}  // namespace visor

#ifdef VISOR_DEFINITIONS
namespace visor {
namespace detail {

VISOR_API void check_images(const char* name, const Tensor& x) {
  if (const Status status = graph::check_images(x.shape()); !status) fail(name, ": ", status.error());
}

/// A new tensor that write(data) fills, unless it is empty.
template <class Write>
Tensor make_filled(const Shape& shape, Device device, const Write& write) {
  Tensor result = empty(shape, device);
  if (result.numel() > 0) write(backend::kernels_of(device), result.write());
  return result;
}

template <class Op>
Tensor apply_resample(const Op& op, const Tensor& x) {
  OpCall call(Op::name, op, {x});
  return call.record([op, x_shape = x.shape()](const Tensor& dy, const Needs&) {
    const auto transpose = [&](const Tensor& values) {
      return make_filled(x_shape, values.device(), [&](const backend::TrainingKernels& kernels, float* dx) {
        kernels.resample_gradient(op.make_spec(x_shape, values.shape()), values.read(), dx);
      });
    };
    const auto forward = [op](const Tensor& values) { return apply_resample(op, values); };
    return Gradients{apply_transpose("resample gradient", dy, transpose, forward)};
  });
}

/// Once the winning taps are known, max pooling is linear.
struct ChosenTaps {
  backend::PoolSpec spec;
  Tensor choice;

  /// The pooling itself or, if `is_transposed`, its gradient.
  Tensor apply(const Tensor& values, bool is_transposed) const {
    const backend::PoolSpec& s = spec;
    const auto compute = [&](const Tensor& input) {
      const Shape shape = {s.batch, is_transposed ? s.rows.in : s.rows.out,
                           is_transposed ? s.columns.in : s.columns.out, s.channels};
      return make_filled(shape, input.device(), [&](const backend::TrainingKernels& kernels, float* result) {
        if (is_transposed) return kernels.max_pool_gradient(s, input.read(), choice.read(), result);
        kernels.run_plain(
            backend::SelectTapKernel{s.batch, s.channels, s.rows, s.columns, input.read(), choice.read(), result});
      });
    };
    const std::function<Tensor(const Tensor&)> transpose = [taps = *this, is_transposed](const Tensor& gradient) {
      return taps.apply(gradient, !is_transposed);
    };
    return apply_transpose("max_pool2d gradient", values, compute, transpose);
  }
};

/// Lists each window's inputs, repeating its last to fill the longest window, and takes the first largest.
inline Tensor pool_axis_maxima(const Tensor& x, Index axis, Index size) {
  const Index length = x.size(axis), max_window = divide_up(length, size) + 1;
  std::vector<std::int64_t> positions;
  for (Index o = 0; o < size; ++o) {
    for (Index k = 0; k < max_window; ++k)
      positions.push_back(std::min(o * length / size + k, divide_up((o + 1) * length, size) - 1));
  }
  Shape shape = x.shape();
  shape[axis] = size;
  shape.insert(axis + 1, max_window);
  const Tensor windows =
      reshape(index_select(x, axis, tensor<std::int64_t>(positions, {size * max_window}, x.device())), shape);
  return squeeze(gather(windows, axis + 1, argmax(windows, axis + 1, true)), axis + 1);
}

}  // namespace detail

VISOR_API Tensor max_pool2d(const Tensor& x, const PoolOptions& o) {
  const graph::MaxPool2d op = {{o.kernel, o.stride, o.padding}};
  detail::OpCall call("max_pool2d", op, {x});
  return call.record([taps = detail::ChosenTaps{op.make_pool_spec(x.shape()), call.auxiliary}](
                         const Tensor& dy, const Needs&) { return Gradients{taps.apply(dy, true)}; });
}

VISOR_API Tensor avg_pool2d(const Tensor& x, const PoolOptions& o) {
  return detail::apply_resample(graph::AvgPool2d{{o.kernel, o.stride, o.padding}}, x);
}

VISOR_API Tensor resize(const Tensor& x, Size2 size, Interpolation mode) {
  using enum backend::ResampleSpec::Filter;
  return detail::apply_resample(
      graph::Resize{std::array{nearest, bilinear, area_mean, bicubic}[static_cast<int>(mode)], size}, x);
}

VISOR_API Tensor adaptive_max_pool2d(const Tensor& x, Size2 size) {
  detail::check_images("adaptive_max_pool2d", x);
  require(size.height > 0 && size.width > 0, "adaptive_max_pool2d: cannot make an image of ", size);
  return detail::pool_axis_maxima(detail::pool_axis_maxima(x, 2, size.width), 1, size.height);
}

VISOR_API Tensor pad(const Tensor& x, const Padding& p, Border border) {
  const graph::Pad op = {p.top, p.bottom, p.left, p.right, border};
  detail::OpCall call("pad", op, {x});
  return call.record([=, x_shape = x.shape()](const Tensor& dy, const Needs&) {
    const auto transpose = [&](const Tensor& values) {
      return detail::make_filled(x_shape, values.device(), [&](const backend::TrainingKernels& kernels, float* dx) {
        kernels.pad_gradient(op.make_spec(x_shape), values.read(), dx);
      });
    };
    const auto forward = [=](const Tensor& values) { return pad(values, p, border); };
    return Gradients{detail::apply_transpose("pad gradient", dy, transpose, forward)};
  });
}

VISOR_API Tensor crop(const Tensor& x, Index top, Index left, Size2 size) {
  detail::check_images("crop", x);
  require(std::min({top, left, size.height, size.width}) >= 0 && top + size.height <= x.size(1) &&
              left + size.width <= x.size(2),
          "crop: ", size, " at row ", top, ", column ", left, " is not inside ", Size2(x.size(1), x.size(2)));
  return slice(slice(x, 1, top, top + size.height), 2, left, left + size.width);
}

}  // namespace visor
#endif
