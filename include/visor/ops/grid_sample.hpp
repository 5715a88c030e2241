// Reading images at arbitrary positions. It is made of gathers and element-wise ops, which give its gradients.
#pragma once

#include "visor/ops/spatial.hpp"

namespace visor {

/// What lies outside the image: zeros, its nearest edge pixel, or its mirror image.
enum class GridPadding { zeros, border, reflection };

struct GridSampleOptions {
  Interpolation mode = Interpolation::bilinear;  ///< or nearest
  GridPadding padding_mode = GridPadding::zeros;
  bool align_corners = false;  ///< -1 and 1 are the centres of the corner pixels, and not their outer edges
};

/// y[n, i, j] = images[n] at grid[n, i, j] = (x, y), where x and y run from -1 to 1 across the image.
/// images is [batch, height, width, channels], and grid is [batch, out height, out width, 2].
VISOR_API Tensor grid_sample(const Tensor& images, const Tensor& grid, const GridSampleOptions& options = {});

}  // namespace visor

#ifdef VISOR_DEFINITIONS
namespace visor {
namespace detail {

/// From -1..1 to pixels along an axis of `length`, with the padding applied unless it is zeros.
inline Tensor compute_source_positions(const Tensor& coordinates, Index length, const GridSampleOptions& o) {
  const auto last = static_cast<float>(length - 1);
  const float low = o.align_corners ? 0 : -0.5F, span = last - 2 * low;
  Tensor positions = affine(coordinates, span / 2, last / 2);
  if (o.padding_mode == GridPadding::zeros) return positions;
  if (o.padding_mode == GridPadding::reflection && span > 0) {  // a triangle wave of period 2 span
    const Tensor shifted = positions - low, phase = shifted - 2 * span * floor(shifted.detach() / (2 * span));
    positions = (span + low) - abs(phase - span);
  }
  return where((positions > 0) * (positions < last), positions,
               clamp(positions.detach(), 0, last));  // no slope at an edge
}

/// The nearest integer, and the even one on a tie.
inline Tensor round_to_even(const Tensor& x) {
  const Tensor rounded_up = floor(x + 0.5F), is_odd = rounded_up - 2 * floor(rounded_up * 0.5F);
  return rounded_up - is_odd * eq(rounded_up - 0.5F, x);
}

/// pixels is [batch, height width, channels]; rows and columns are integers [batch, count, 1]. Outside gives zeros.
inline Tensor read_pixels(const Tensor& pixels, Size2 size, const Tensor& rows, const Tensor& columns) {
  const auto height = static_cast<float>(size.height), width = static_cast<float>(size.width);
  const Tensor is_inside = (rows >= 0) * (rows < height) * (columns >= 0) * (columns < width);
  const Tensor indices = keep_if("grid_sample", rows * width + columns, is_inside);
  return keep_if("grid_sample", apply_gather("grid_sample", pixels, 1, indices), is_inside);
}

}  // namespace detail

VISOR_API Tensor grid_sample(const Tensor& images, const Tensor& grid, const GridSampleOptions& o) {
  detail::check_images("grid_sample", images);
  require(grid.dim() == 4 && grid.size(0) == images.size(0) && grid.size(3) == 2, "grid_sample: expected a grid [",
          images.size(0), ", height, width, 2], found ", grid.shape());
  require(o.mode == Interpolation::bilinear || o.mode == Interpolation::nearest,
          "grid_sample: mode must be bilinear or nearest");
  const Size2 size(images.size(1), images.size(2));
  require(size.height * size.width <= (1 << 24), "grid_sample: an image of ", size, " has over 2^24 pixels");
  const Shape shape = {grid.size(0), grid.size(1), grid.size(2), images.size(3)};
  const Tensor pixels = reshape(images, {shape[0], size.height * size.width, shape[3]});
  const Tensor points = reshape(grid, {shape[0], shape[1] * shape[2], 2});
  const Tensor x = detail::compute_source_positions(slice(points, 2, 0, 1), size.width, o);
  const Tensor y = detail::compute_source_positions(slice(points, 2, 1, 2), size.height, o);
  if (o.mode == Interpolation::nearest) {
    const Tensor nearest =
        detail::read_pixels(pixels, size, detail::round_to_even(y.detach()), detail::round_to_even(x.detach()));
    return reshape(nearest + 0 * sign(x + y), shape);  // the grid's gradient is zero, not undefined
  }

  const Tensor left = floor(x.detach()), top = floor(y.detach()), right_weight = x - left, bottom_weight = y - top;
  const auto interpolate_row = [&](const Tensor& row) {
    return detail::read_pixels(pixels, size, row, left) * (1 - right_weight) +
           detail::read_pixels(pixels, size, row, left + 1) * right_weight;
  };
  return reshape(interpolate_row(top) * (1 - bottom_weight) + interpolate_row(top + 1) * bottom_weight, shape);
}

}  // namespace visor
#endif
