// Random changes of appearance that leave a picture's contents where they are. Pictures are [1, height, width, 3].
#pragma once

#include <numbers>

#include "visor/ops/conv.hpp"
#include "visor/ops/in_place.hpp"
#include "visor/ops/indexing.hpp"
#include "visor/ops/matmul.hpp"
#include "visor/ops/reductions.hpp"
#include "visor/ops/spatial.hpp"
#include "visor/vision/translator.hpp"

namespace visor::vision {

/// Unit variance. Uniform numbers are several times quicker to draw than normal ones.
inline Tensor white_noise(const Shape& shape, Rng& rng) { return affine(rand(shape, rng), 3.464F, -1.732F); }

/// Smooth noise [1, height, width, 1], with a new value about every `cell` pixels.
VISOR_API Tensor random_field(Size2 size, Index cell, Rng& rng);

/// Keeps only what is coarser than `cell` pixels.
VISOR_API Tensor low_pass(const Tensor& images, Index cell);

/// Left and right swapped.
VISOR_API Tensor mirrored(const Tensor& images);

/// The colours less their grey.
inline Tensor chroma(const Tensor& images) { return images - mean(images, 3, true); }

/// A few typical colours, by k-means. They stand in for classes where there are no labels.
class Palette {
 public:
  static constexpr Index size = 12;

  /// `pixels` is [count, 3]. Each first guess is drawn in proportion to its squared distance from the others.
  Palette(const Tensor& pixels, Rng rng);

  /// The number of each pixel's colour, [batch, height, width], with fine texture left out.
  Tensor regions(const Tensor& images) const { return nearest(low_pass(images, 2)); }

  const Tensor& get_colors() const { return colours_; }

  /// [..., 3] -> [...]. The least |x - c|^2 is the greatest x c - |c|^2 / 2.
  Tensor nearest(const Tensor& pixels) const;

 private:
  Tensor colours_;
};

/// The picture with other colours, textures, light, stray patches, focus and noise. Each of the `count` regions, whose
/// numbers are [1, height, width], also gets its own brightness: a road is not always lighter than a tree.
VISOR_API Tensor augment_image(const Tensor& image, const Tensor& regions, Index count, Rng& rng);

}  // namespace visor::vision

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::vision {

VISOR_API Tensor random_field(Size2 size, Index cell, Rng& rng) {
  return resize(white_noise({1, size.height / cell + 2, size.width / cell + 2, 1}, rng), size);
}

VISOR_API Tensor low_pass(const Tensor& images, Index cell) {
  const Size2 size = detail::get_image_size(images);
  return resize(resize(images, {divide_up(size.height, cell), divide_up(size.width, cell)}, Interpolation::area), size);
}

VISOR_API Tensor mirrored(const Tensor& images) {
  const Shape& strides = images.strides();
  return contiguous(images.view(images.shape(), {strides[0], strides[1], -strides[2], strides[3]},
                                strides[2] * (images.size(2) - 1)));
}

VISOR_API Palette::Palette(const Tensor& pixels, Rng rng) : colours_(slice(pixels, 0, 0, 1)) {
  while (colours_.size(0) < size) {
    const Tensor distances = amin(sum(square(unsqueeze(pixels, 1) - colours_), 2), 1);
    float left = rng.uniform() * sum(distances).item();
    Index i = 0;
    while (i + 1 < pixels.size(0) && (left -= distances.data()[i]) > 0) ++i;
    colours_ = cat({colours_, slice(pixels, 0, i, i + 1)});
  }
  for (int round = 0; round < 10; ++round) {
    const Tensor members = eq(unsqueeze(nearest(pixels), 1), arange(size));
    colours_ = matmul(transpose(members), pixels) / (unsqueeze(sum(members, 0), 1) + 1e-3F);
  }
}

VISOR_API Tensor Palette::nearest(const Tensor& pixels) const {
  return argmax(linear(pixels, colours_, -0.5F * sum(square(colours_), 1)));
}

namespace detail {

/// A turn of the hues about the grey axis, mirrored half the time.
inline Tensor random_hue_turn(Rng& rng) {
  const float angle = rng.uniform(0, 2 * std::numbers::pi_v<float>), side = rng.below(2) == 0 ? 1 : -1;
  const Tensor plane = tensor({0.7071F, -0.7071F, 0, 0.4082F, 0.4082F, -0.8165F}, {2, 3});
  const Tensor turn =
      tensor({std::cos(angle), -side * std::sin(angle), std::sin(angle), side * std::cos(angle)}, {2, 2});
  return matmul(transpose(plane), matmul(turn, plane));
}

inline Tensor standardised(const Tensor& centred) { return centred / (sqrt(mean(square(centred))) + 0.05F); }

/// The picture in grey, and often faint or inverted. A small random network then shifts and textures each colour in its
/// own way.
inline Tensor recoloured(const Tensor& image, Rng& rng) {
  const Tensor x = standardised(image - mean(image, {1, 2}, true));
  const float grey = rng.uniform() < 0.3F ? rng.uniform(-0.4F, 0.4F) : 1;
  const Tensor y = linear(x, full({3, 3}, grey / 3));

  const float sharpness = rng.uniform(0.6F, 2);
  const Tensor weight = sharpness * randn({8, 3}, rng), hidden = linear(x, weight, randn({8}, rng), Activation::tanh());
  const float colourful = rng.uniform(0, 2), strength = rng.uniform(0, 0.24F), roughness = rng.uniform(0, 0.12F);
  const Tensor mixing = 0.58F + colourful * randn({3, 3}, rng);
  const Tensor shift = linear(hidden, strength * matmul(mixing, randn({3, 8}, rng)));
  const Tensor rough = linear(hidden, roughness * randn({1, 8}, rng));
  const Index grain = 1 + rng.below(4);
  return y + shift + rough * random_field(get_image_size(image), grain, rng);
}

}  // namespace detail

VISOR_API Tensor augment_image(const Tensor& image, const Tensor& regions, Index count, Rng& rng) {
  const Size2 size = detail::get_image_size(image);
  const float spread = rng.uniform(0, 0.8F);
  const Tensor lifts = index_select(spread * randn({count}, rng), 0, flatten(regions));
  Tensor y = detail::recoloured(image + reshape(lifts, {1, size.height, size.width, 1}), rng);
  const float unevenness = rng.uniform(0, 0.4F);
  y = y + unevenness * random_field(size, 24, rng);
  for (Index patches = 1 + rng.below(2); patches > 0; --patches) {
    const Index max_side = std::min(size.height, size.width) / 3;
    const Size2 patch{1 + rng.below(max_side), 1 + rng.below(max_side)};
    const Size2 at{rng.below(size.height - patch.height), rng.below(size.width - patch.width)};
    add_(crop(y, at.height, at.width, patch), 0.5F * randn({3}, rng));
  }
  const float contrast = rng.uniform(0.1F, 0.55F), brightness = rng.uniform(-0.5F, 0.2F), noise = rng.uniform(0, 0.03F);
  y = contrast * detail::standardised(y - mean(y)) + (0.15F * randn({3}, rng) + brightness);
  // Any hue may become any other, but what was colourful stays so.
  const float saturation = rng.uniform(0.35F, 1);
  y = y + linear(image - mean(image, {1, 2}, true), saturation * detail::random_hue_turn(rng));
  if (const Index tenths = 5 + rng.below(10); tenths < 10)
    y = resize(resize(y, {size.height * tenths / 10, size.width * tenths / 10}), size);
  return clamp(y + noise * white_noise({1, size.height, size.width, 1}, rng), -1, 1);
}

}  // namespace visor::vision
#endif
