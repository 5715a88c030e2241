// What the goggles paint with: the simulator's labels or, without them, its main colours.
// A token's histogram [..., classes] holds the share of its pixels in each class.
#pragma once

#include "visor/core/host.hpp"

#include <ranges>

#include "visor/core/schema.hpp"
#include "visor/vision/distill/frames.hpp"
#include "visor/vision/segmentation/classes.hpp"

namespace visor::vision::distill {

struct ClassColors {
  Tensor colors;    ///< [classes, 3]
  Tensor affinity;  ///< [classes, classes]: near 1 for two shades of one surface, and 0 for unrelated classes
  Tensor prior;     ///< [classes]: the share of the simulator's pixels

  static ClassColors make_empty(Index class_count) {
    return {zeros({class_count, 3}), zeros({class_count, class_count}), zeros({class_count})};
  }
  ClassColors to(Device device) const { return {colors.to(device), affinity.to(device), prior.to(device)}; }
  Index get_count() const { return prior.numel(); }
  StateDict state_dict() const {
    return {{schema::teacher::colors, colors}, {schema::teacher::affinity, affinity}, {schema::teacher::prior, prior}};
  }
};

/// [..., 3] and [count, 3] -> [..., count]
inline Tensor compute_squared_distances(const Tensor& pixels, const Tensor& colors) {
  return sum(square(unsqueeze(pixels, -2) - colors), -1);
}

/// [..., 3] and [count, 3] -> [..., count]: 1 for equal colours, 0.6 at a distance of 0.25, and near 0 beyond 0.7.
inline Tensor compute_color_affinity(const Tensor& pixels, const Tensor& colors) {
  return exp(-8 * compute_squared_distances(pixels, colors));
}

/// [batch, height, width, 1]: the strength of fine texture, which a policy may rely on as it does on colour.
inline Tensor compute_roughness(const Tensor& images) { return 4 * mean(abs(images - blur_image(images)), 3, true); }

/// The best of four runs of k-means.
inline Palette fit_palette(const std::vector<Tensor>& frames, const Rng& rng) {
  std::vector<Tensor> samples;
  for (const Tensor& frame : frames) samples.push_back(resize(frame, {11, 13}, Interpolation::nearest));
  const Tensor pixels = reshape(cat(samples), {-1, 3});
  std::vector<std::pair<float, Palette>> candidates;
  for (int attempt = 0; attempt < 4; ++attempt) {
    const Palette palette(pixels, rng.fork(attempt));
    candidates.emplace_back(mean(amin(compute_squared_distances(pixels, palette.get_colors()), 1)).item(), palette);
  }
  return std::ranges::min(candidates, {}, &std::pair<float, Palette>::first).second;
}

struct ClassifiedFrames {
  ClassColors classes;
  std::vector<Tensor> class_maps;  ///< each [1, height, width, 1]: class indices
};

/// `labels`, if not null, are those of `all_frames`.
inline Result<ClassifiedFrames> classify_frames(const WorkingFrames& all_frames, const FrameSample& sample,
                                                const detail::Classes* labels, const Rng& rng) {
  const std::optional palette = labels == nullptr ? std::optional(fit_palette(sample.frames, rng)) : std::nullopt;
  const Index class_count = palette ? Palette::size : std::ssize(labels->names);
  const Tensor color_sums = zeros({class_count, 3}), pixel_counts = zeros({class_count});
  std::vector<Tensor> class_maps;
  for (const auto& [index, frame] : std::views::zip(sample.indices, sample.frames)) {
    const Tensor class_indices =
        palette ? unsqueeze(palette->nearest(frame), 3)
                : window_at(unsqueeze(VISOR_TRY(labels->of(index, VISOR_TRY(all_frames.load(index)))), 3), 0.5F, 0.5F,
                            sample.get_size());
    const Tensor one_hot = eq(class_indices, arange(class_count));
    add_(color_sums, matmul(transpose(reshape(one_hot, {-1, class_count})), reshape(frame, {-1, 3})));
    add_(pixel_counts, sum(one_hot, {0, 1, 2}));
    class_maps.push_back(class_indices);
  }
  const Tensor colors = color_sums / unsqueeze(pixel_counts + 1e-3F, 1);
  const Tensor affinity = palette ? compute_color_affinity(colors, colors) : eye(class_count);
  return ClassifiedFrames{{colors, affinity, pixel_counts / sum(pixel_counts)}, class_maps};
}

}  // namespace visor::vision::distill
