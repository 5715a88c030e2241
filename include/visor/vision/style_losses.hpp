// The perceptual losses of Gatys et al. and Johnson et al. Each is relative to its target, so that one set of weights
// suits every loss network and style. A classifier that was trained to ignore colour and brightness cannot judge them,
// so each loss also has a term on the pixels themselves.
#pragma once

#include "visor/ops/losses.hpp"
#include "visor/ops/matmul.hpp"
#include "visor/ops/norm.hpp"
#include "visor/vision/loss_network.hpp"

namespace visor::vision {

/// G = F^T F / pixels for each image's features F [pixels, channels]: which features occur together, but not where.
/// dF = F (dG + dG^T) / pixels
inline Tensor gram(const Tensor& features) {
  visor::detail::check_images("gram", features);
  const Tensor f = reshape(features.detach(), {features.size(0), -1, features.size(3)});
  const float scale = 1 / static_cast<float>(f.size(1));
  return record("gram", {features}, matmul(transpose(f), f) * scale,
                [f = Saved(f), scale, shape = features.shape()](const Tensor& dy, const Needs&) {
                  return Gradients{reshape(matmul(*f, (dy + transpose(dy)) * scale), shape)};
                });
}

/// mean (actual - expected)^2 / mean expected^2
inline Tensor relative_square_error(const Tensor& actual, const Tensor& expected) {
  return mse_loss(actual, expand(expected, actual.shape())) / (mean(square(expected)) + 1e-12F);
}

/// The features at the content tap must stay, and so must the pattern of light and dark over cells of 4x4 pixels.
inline Tensor content_loss(const Tensor& output, const Features& output_features, const Tensor& input,
                           const Features& input_features) {
  const auto shading = [](const Tensor& x) { return instance_norm(mean(avg_pool2d(x, {4}), 3, true), {.eps = 0.01F}); };
  return relative_square_error(output_features[LossNetwork::content_tap], input_features[LossNetwork::content_tap]) +
         mse_loss(shading(output), shading(input));
}

/// The Gram matrices of a style's picture. Each channel is first standardised as it is in that picture; otherwise a
/// few loud, nearly constant channels would be all that counts.
class StyleTarget {
 public:
  StyleTarget(const LossNetwork& network, const Tensor& picture) {
    for (const Tensor& features : network.features(picture)) {
      const Tensor variances = var(features, {0, 1, 2});
      const Tensor scales = pow(variances + 0.1F * mean(variances) + 1e-6F, -0.5F);
      Tap tap = {mean(features, {0, 1, 2}), unsqueeze(scales, 1) * scales, {}};
      tap.expected = tap.of(features);
      taps_.push_back(tap);
    }
    // Brightness, red - blue, green - magenta, and a constant 1, which brings the means into the Gram matrix.
    const Tensor axes = tensor({0.577F, 0.577F, 0.577F, 0.707F, 0, -0.707F, -0.408F, 0.816F, -0.408F, 0, 0, 0}, {4, 3},
                               picture.device());
    const Tensor colours = linear(picture, axes), scales = pow(var(colours, {0, 1, 2}) + 0.003F, -0.5F);
    colour_axes_ = axes * unsqueeze(scales, 1);
    colour_offsets_ = tensor({0, 0, 0, 1}, {4}, picture.device()) - mean(colours, {0, 1, 2}) * scales;
    expected_colours_ = colour_gram(picture);
  }

  /// The Gram matrices' relative square errors: the mean over the taps, plus twice that of the colours.
  Tensor loss(const Tensor& output, const Features& features) const {
    std::vector<Tensor> errors;
    for (const Tap& tap : taps_) errors.push_back(relative_square_error(tap.of(features[errors.size()]), tap.expected));
    return mean(stack(errors)) + 2 * relative_square_error(colour_gram(output), expected_colours_);
  }

 private:
  struct Tap {
    Tensor means, scales, expected;
    Tensor of(const Tensor& features) const { return gram(features - means) * scales; }
  };

  Tensor colour_gram(const Tensor& images) const { return gram(linear(images, colour_axes_, colour_offsets_)); }

  std::vector<Tap> taps_;
  Tensor colour_axes_, colour_offsets_, expected_colours_;
};

/// The mean square difference between neighbours in a column, plus that in a row.
inline Tensor total_variation(const Tensor& images) {
  const auto along = [&](Index axis) {
    return mse_loss(slice(images, axis, 1), slice(images, axis, 0, images.size(axis) - 1));
  };
  return along(1) + along(2);
}

}  // namespace visor::vision
