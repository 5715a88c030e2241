// The student's inputs: real frames under a random zoom, with the weights that pool its output back to their tokens.
#pragma once

#include "visor/core/host.hpp"

#include "visor/vision/distill/teacher.hpp"

namespace visor::vision::distill {

/// The last image is the first again, `offset` pixels further down and right, for the shift loss.
struct Batch {
  Tensor images;  ///< [batch + 1, height, width, 3]
  Size2 offset;
  Tensor row_pooling,
      column_pooling;  ///< [batch + 1, token rows, height / 2] and [batch + 1, token columns, width / 2]
  Targets targets;

  /// A map of half the images' size -> its mean over each token. A token that is partly out of view gets less.
  Tensor pool_to_tokens(const Tensor& maps) const { return apply_axis_weights(maps, row_pooling, column_pooling); }
  /// [batch + 1, token rows, token columns, 1]: 1 for the tokens that are wholly in view.
  Tensor find_visible_tokens() const {
    const Tensor rows = sum(row_pooling, 2, true), columns = transpose(sum(column_pooling, 2, true));
    return unsqueeze(rows * columns > 0.99F, 3);
  }
};

/// Where an input image lies in its frame.
struct View {
  Index frame_index;
  AxisMap rows, columns;
  float exposure;
};

/// Zooming out lets near objects, which the teacher reads well, teach the student to recognise distant ones.
inline View draw_view(Index frame_count, Size2 frame_size, Size2 size, Rng& rng) {
  const float scale = rng.uniform() < 0.4F ? 1 : 2 / std::pow(2.6F, rng.uniform());  // a zoom of 0.5 to 1.3
  const auto draw_axis = [&](Index frame_side, Index side, float spread) {
    const float slack = static_cast<float>(frame_side) - scale * static_cast<float>(side);
    const float centred_offset = slack * (0.5F + spread * rng.uniform(-0.5F, 0.5F));
    return AxisMap{scale, std::round(centred_offset + rng.uniform(-2, 2))};
  };
  // The horizon of a whole frame stays near its row.
  View view = {rng.below(frame_count), draw_axis(frame_size.height, size.height, size == frame_size ? 0.1F : 1),
               draw_axis(frame_size.width, size.width, 1), rng.uniform(0.9F, 1.1F)};
  if (rng.below(2) == 0) view.columns = {-scale, view.columns.map_position(static_cast<float>(size.width))};
  return view;
}

/// `frames` have one size, and `targets` are theirs. The images are of `size`.
inline Batch draw_batch(const std::vector<Tensor>& frames, const Targets& targets, Index batch, Size2 size,
                        Device device, Rng& rng) {
  const Size2 frame_size = detail::get_image_size(frames[0]), grid = detail::get_image_size(targets.histograms);
  std::vector<View> views(batch);
  for (View& view : views) view = draw_view(std::ssize(frames), frame_size, size, rng);
  const Size2 offset{1 + rng.below(3), 1 + rng.below(3)};
  View shifted = views[0];
  shifted.rows.offset = shifted.rows.map_position(static_cast<float>(offset.height));
  shifted.columns.offset = shifted.columns.map_position(static_cast<float>(offset.width));
  views.push_back(shifted);

  const auto make_pooling = [](Index token_count, Index frame_side, Index side, AxisMap axis) {
    const Index half_side = side / 2;
    axis.scale *= static_cast<float>(side) / static_cast<float>(half_side);
    return make_pooling_weights(token_count, static_cast<float>(frame_side) / static_cast<float>(token_count),
                                half_side, axis);
  };
  std::vector<Tensor> images, row_pooling, column_pooling, histograms, roughness;
  for (const auto& [index, rows, columns, exposure] : views) {
    const Tensor warped = apply_axis_weights(frames[index], make_linear_weights(size.height, frame_size.height, rows),
                                             make_linear_weights(size.width, frame_size.width, columns));
    images.push_back(clamp(affine(warped, exposure, exposure - 1), -1, 1));
    row_pooling.push_back(make_pooling(grid.height, frame_size.height, size.height, rows));
    column_pooling.push_back(make_pooling(grid.width, frame_size.width, size.width, columns));
    histograms.push_back(select(targets.histograms, 0, index));
    roughness.push_back(select(targets.roughness, 0, index));
  }
  return {cat(images).to(device),
          offset,
          stack(row_pooling).to(device),
          stack(column_pooling).to(device),
          {stack(histograms).to(device), stack(roughness).to(device)}};
}

}  // namespace visor::vision::distill
