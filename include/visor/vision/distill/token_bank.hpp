// Nearest-neighbour search among tokens.
#pragma once

#include <numbers>

#include "visor/vision/distill/encoder.hpp"

namespace visor::vision::distill {

/// [count, width] -> [rank, width]: an orthonormal basis of the directions in which `rows` vary most, by subspace
/// iteration. Dot products with `rows` change little when both sides are projected on it, and cost far less.
inline Tensor find_principal_axes(const Tensor& rows, Index rank, Rng rng) {
  const Tensor covariance = matmul(transpose(rows), rows) / static_cast<float>(rows.size(0));
  Tensor axes = randn({rank, rows.size(1)}, rng);
  for (int iteration = 0; iteration < 16; ++iteration) {
    axes = matmul(axes, covariance) + 1e-5F * axes;  // the second term keeps the rank full
    for (Index k = 0; k < rank; ++k) {               // Gram-Schmidt
      const Tensor axis = slice(axes, 0, k, k + 1), rest = slice(axes, 0, k + 1);
      copy_(axis, normalize_rows(axis));
      add_(rest, -linear(rest, axis) * axis);
    }
  }
  return axes;
}

/// Tokens [frames, rows, columns, width] -> search keys [frames * rows * columns, rank + 2]. The last two values are
/// r (cos a, sin a), with a proportional to the row. They add r^2 cos(a - a') to a dot product, which favours a match
/// at a similar height.
inline Tensor make_keys(const Tensor& tokens, const Tensor& axes) {
  constexpr float radius = 0.5F;
  const Index row_count = tokens.size(1);
  const Tensor angles = arange(row_count) * (1.5F * std::numbers::pi_v<float> / static_cast<float>(row_count - 1));
  const Tensor row_codes = reshape(radius * stack({cos(angles), sin(angles)}, 1), {1, row_count, 1, 2});
  const Tensor keys = cat({linear(tokens, axes), expand(row_codes, {tokens.size(0), row_count, tokens.size(2), 2})}, 3);
  return reshape(keys, {-1, keys.size(3)});
}

/// Approximate k-NN. The keys, which must be in random order, are split into `group_count` groups, and each query takes
/// its best match of each. Returns key indices [queries, group_count].
inline Tensor find_neighbours(const Tensor& queries, const Tensor& keys, Index group_count, Device device) {
  const Index group_size = keys.size(0) / group_count, chunk_size = device == Device::cuda ? 32'768 : 384;
  const Tensor all_queries = queries.to(device), indices = empty({group_count, queries.size(0)}, device);
  for (Index group = 0; group < group_count; ++group) {
    const Tensor candidates = clone(slice(keys, 0, group * group_size, (group + 1) * group_size)).to(device);
    for (Index first = 0; first < queries.size(0); first += chunk_size) {
      const Tensor best = argmax(linear(slice(all_queries, 0, first, first + chunk_size), candidates));
      copy_(slice(select(indices, 0, group), 0, first, first + chunk_size),
            best + static_cast<float>(group * group_size));
    }
  }
  return contiguous(transpose(indices.to(Device::cpu)));
}

/// values [keys, channels] and find_neighbours' result -> the neighbours' mean value [queries, channels].
inline Tensor average_neighbours(const Tensor& values, const Tensor& neighbours) {
  const Tensor total = zeros({neighbours.size(0), values.size(1)});
  for (Index k = 0; k < neighbours.size(1); ++k) add_(total, index_select(values, 0, select(neighbours, 1, k)));
  return total / static_cast<float>(neighbours.size(1));
}

}  // namespace visor::vision::distill
