// What a pixel's own colour says about its class. It is learnt anew from each real domain's matches.
#pragma once

#include <ranges>

#include "visor/ops/in_place.hpp"
#include "visor/ops/indexing.hpp"
#include "visor/vision/steady_networks.hpp"

namespace visor::vision::distill {

inline constexpr Index color_levels = 16, color_bin_count = color_levels * color_levels * color_levels;
inline constexpr float min_class_share = 0.002F;  ///< keeps the ratios of a very rare class near 1

/// Calls visit(pixel index, colour bin) for each pixel of CPU images.
template <class Visitor>
void for_each_color_bin(const Tensor& images, const Visitor& visit) {
  const Tensor levels = clamp(affine(images, color_levels / 2.F, color_levels / 2.F), 0, color_levels - 1);
  const float* level = levels.read();
  for (Index pixel = 0; pixel < levels.numel() / 3; ++pixel) {
    Index bin = 0;
    for (int channel = 0; channel < 3; ++channel) bin = color_levels * bin + static_cast<Index>(*level++);
    visit(pixel, bin);
  }
}

/// [color_bin_count, classes]: P(class | colour), as the mean histogram at the real pixels of that colour. A rare
/// colour stays near the mean of all the histograms.
inline Tensor fit_color_table(const std::vector<Tensor>& frames, const Tensor& histograms) {
  const Index class_count = histograms.size(3);
  const Tensor sums = clone(expand(10 * mean(histograms, {0, 1, 2}), {color_bin_count, class_count}));
  float* const rows = sums.write();
  for (Index index = 0; index < std::ssize(frames); ++index) {
    const Tensor shares = resize(slice(histograms, 0, index, index + 1), detail::get_image_size(frames[index]));
    for_each_color_bin(frames[index], [&, share = shares.read()](Index pixel, Index bin) {
      for (Index k = 0; k < class_count; ++k) rows[bin * class_count + k] += share[pixel * class_count + k];
    });
  }
  return sums / sum(sums, 1, true) + min_class_share;
}

/// CPU images [batch, height, width, 3] -> P(class | colour) [batch, height, width, classes].
inline Tensor look_up_colors(const Tensor& table, const Tensor& images) {
  const Index class_count = table.size(1);
  const Tensor result = empty({images.size(0), images.size(1), images.size(2), class_count});
  for_each_color_bin(images, [&, rows = table.read(), output = result.write()](Index pixel, Index bin) {
    std::copy_n(rows + bin * class_count, class_count, output + pixel * class_count);
  });
  return result;
}

/// Bayes' rule at each pixel: P(class) is its token's histogram, and the likelihood ratio is P(class | colour) over the
/// class's mean share. An object that the teacher recognises in most frames is then recognised in the others too.
inline Tensor reweight_by_color(const std::vector<Tensor>& frames, const Tensor& histograms) {
  const Tensor ratios = fit_color_table(frames, histograms) / (mean(histograms, {0, 1, 2}) + min_class_share);
  const Tensor row_means = mean(histograms, {0, 2}, true);
  std::vector<Tensor> reweighted;
  for (const auto& [index, frame] : std::views::enumerate(frames)) {
    const Tensor prior = slice(histograms, 0, index, index + 1) + 0.1F * row_means;  // so that no class is impossible
    const Tensor posterior = resize(prior, detail::get_image_size(frame)) * look_up_colors(ratios, frame);
    reweighted.push_back(adaptive_avg_pool2d(posterior / sum(posterior, 3, true), detail::get_image_size(histograms)));
  }
  return cat(reweighted);
}

}  // namespace visor::vision::distill
