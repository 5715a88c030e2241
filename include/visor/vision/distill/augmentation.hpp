// A simulator frame as it might look in a real room. Its contents stay where they are. Frames are [1, height, width,
// 3].
#pragma once

#include "visor/vision/data/augmentation.hpp"
#include "visor/vision/steady_networks.hpp"

namespace visor::vision::distill {

/// [1, height, width, 1]: noise, stripes or checks.
inline Tensor make_random_texture(Size2 size, Rng& rng) {
  const Index kind = rng.below(4);
  if (kind < 2) return random_field(size, 1 + rng.below(3), rng);
  const Tensor rows = reshape(arange(size.height), {1, -1, 1, 1}), columns = reshape(arange(size.width), {1, 1, -1, 1});
  const float slope = rng.uniform(-0.3F, 0.3F), frequency = rng.uniform(0.4F, 1.6F);
  Tensor stripes = sin(frequency * (rows + slope * columns));
  if (kind == 2) return stripes;
  return affine(stripes * sin(0.6F * frequency * (columns - slope * rows)) > 0, 2, -1);
}

/// A small random network gives each colour a new colour and texture, so no class keeps its hue or its saturation.
/// Rectangles, uneven light, blur and noise follow.
inline Tensor augment_frame(const Tensor& frame, Rng& rng) {
  constexpr Index hidden_width = 8;
  const Size2 size = detail::get_image_size(frame);
  const auto scale_randomly = [&rng](const Tensor& x, float low, float high) { return rng.uniform(low, high) * x; };
  const Tensor weight = scale_randomly(randn({hidden_width, 3}, rng), 1.6F, 4.8F);
  const Tensor hidden =
      linear(frame - mean(frame, {1, 2}, true), weight, randn({hidden_width}, rng), Activation::tanh());
  const auto project_hidden = [&](Index channel_count) {
    return linear(hidden, randn({channel_count, hidden_width}, rng) * (1 / std::sqrt(float{hidden_width})));
  };

  const Tensor y = scale_randomly(project_hidden(3), 0, 0.35F);
  add_(y, scale_randomly(project_hidden(1), 0.2F, 0.6F));
  add_(y, scale_randomly(mean(frame, 3, true), 0, 0.8F));
  add_(y, 0.12F * randn({3}, rng));
  add_(y, full({}, rng.uniform(-0.4F, 0.1F)));
  for (int layer = 0; layer < 2; ++layer) {
    const Tensor coverage = scale_randomly(relu(project_hidden(1)), 0, 0.25F);
    add_(y, coverage * make_random_texture(size, rng));
  }
  for (Index rectangle_count = rng.below(4); rectangle_count > 0; --rectangle_count) {
    const Size2 extent{2 + rng.below(size.height / 5 - 1), 2 + rng.below(size.width / 6 - 1)};
    const Size2 corner{rng.below(size.height - extent.height), rng.below(size.width - extent.width)};
    add_(crop(y, corner.height, corner.width, extent), 0.4F * randn({3}, rng));
  }
  add_(y, scale_randomly(random_field(size, 24, rng), 0, 0.2F));
  if (rng.below(2) == 0) {
    add_(y, scale_randomly(blur_image(y) - y, 0.4F, 1));
    add_(y, scale_randomly(white_noise(y.shape(), rng), 0, 0.04F));
  }
  return clamp(y, -1, 1);
}

}  // namespace visor::vision::distill
