// Zooming, shifting and mirroring images, as a matrix product along each axis. It is therefore differentiable.
#pragma once

#include <cmath>

#include "visor/ops/in_place.hpp"
#include "visor/ops/matmul.hpp"
#include "visor/vision/translator.hpp"

namespace visor::vision {

/// source position = scale * output position + offset, where pixel i covers [i, i + 1). A negative scale mirrors.
struct AxisMap {
  float scale = 1, offset = 0;

  float map_position(float position) const { return scale * position + offset; }
};

/// y[n, i, j] = sum_{u, v} row_weights[n, i, u] column_weights[n, j, v] x[n, u, v]. The weights may lack the axis n.
inline Tensor apply_axis_weights(const Tensor& images, const Tensor& row_weights, const Tensor& column_weights) {
  const auto mix_rows = [](const Tensor& x, const Tensor& weights) {
    const Tensor mixed = matmul(weights.to(x.device()), reshape(x, {x.size(0), x.size(1), -1}));
    return transpose(reshape(mixed, {x.size(0), -1, x.size(2), x.size(3)}), 1, 2);
  };
  return contiguous(mix_rows(mix_rows(images, row_weights), column_weights));
}

namespace detail {

/// [output_size, input_size]: filter(distance) for the pixels within `radius`, scaled to sum to 1. The edge pixel
/// repeats outside the image.
template <class Filter>
Tensor make_filter_weights(Index output_size, Index input_size, AxisMap axis, float radius, const Filter& filter) {
  const Tensor weights = zeros({output_size, input_size});
  for (Index i = 0; i < output_size; ++i) {
    float* row = weights.write() + i * input_size;
    const float centre = axis.map_position(static_cast<float>(i) + 0.5F) - 0.5F;
    float total = 0;
    for (auto u = static_cast<Index>(std::ceil(centre - radius)); static_cast<float>(u) <= centre + radius; ++u) {
      const float weight = filter(std::abs(static_cast<float>(u) - centre));
      row[std::clamp<Index>(u, 0, input_size - 1)] += weight;
      total += weight;
    }
    for (Index u = 0; u < input_size; ++u) row[u] /= total;
  }
  return weights;
}

}  // namespace detail

/// Linear interpolation. The filter widens when the image shrinks, which avoids aliasing.
inline Tensor make_linear_weights(Index output_size, Index input_size, AxisMap axis) {
  const float radius = std::max(1.F, std::abs(axis.scale));
  return detail::make_filter_weights(output_size, input_size, axis, radius,
                                     [radius](float distance) { return 1 - distance / radius; });
}

/// The inverse direction, [cell_count, output_size]: the share of each source cell, `cell_size` pixels long, that each
/// output pixel covers. A row sums to less than 1 if its cell is partly out of view.
inline Tensor make_pooling_weights(Index cell_count, float cell_size, Index output_size, AxisMap axis) {
  return generate({cell_count, output_size}, [=, index = Index{0}]() mutable {
    const auto [cell, pixel] = std::div(index++, output_size);
    const float first = axis.map_position(static_cast<float>(pixel)) / cell_size - static_cast<float>(cell);
    return std::abs(std::clamp(first + axis.scale / cell_size, 0.F, 1.F) - std::clamp(first, 0.F, 1.F));
  });
}

}  // namespace visor::vision
