// Marked objects overrule the teacher, for every real token that resembles one. points.hpp makes them.
#pragma once

#include "visor/core/host.hpp"

#include "visor/core/schema.hpp"
#include "visor/vision/distill/classes.hpp"

namespace visor::vision::distill {

/// The mean colour of each token of `frames`: [frames, rows, columns, 3].
inline Tensor compute_token_colors(const std::vector<Tensor>& frames, Size2 grid) {
  std::vector<Tensor> colors;
  colors.reserve(frames.size());
  for (const Tensor& frame : frames) colors.push_back(adaptive_avg_pool2d(frame, grid));
  return cat(colors);
}

struct Anchors {
  Tensor objects;  ///< [points, token width]: unit vectors
  Tensor colors;   ///< [points, 3]: in the real frames
  Tensor values;   ///< [points, classes + 1]: the one-hot class, and the roughness

  /// [frames, rows, columns, points]: the cosine, plus 0.3 for the same colour or less 0.3 for a distant one. Colour
  /// may be all that tells two objects of one room apart.
  Tensor compute_similarities(const Tensor& tokens, const Tensor& token_colors) const {
    return linear(tokens, objects) + affine(compute_color_affinity(token_colors, colors), 0.6F, -0.3F);
  }

  /// Each token's value [frames, rows, columns, classes + 1] moves towards that of its most similar object: not at all
  /// below a similarity of 0.35, and fully from 0.55.
  Tensor override_targets(const Tensor& targets, const Tensor& tokens, const Tensor& token_colors) const {
    const Tensor similarities = compute_similarities(tokens, token_colors);
    const Tensor weight = clamp((amax(similarities, 3, true) - 0.35F) / 0.2F, 0, 1);
    const Tensor marked = matmul(eq(argmax(similarities, 3, true), arange(values.size(0))), values);
    return targets + weight * (marked - targets);
  }

  StateDict state_dict() const {
    return {{schema::teacher::objects, objects}, {schema::teacher::colors, colors}, {schema::teacher::values, values}};
  }
};

}  // namespace visor::vision::distill
