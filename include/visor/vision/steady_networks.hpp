// The default generator, and the steady recipe's discriminators. docs/recipe.md has the reasons for their shapes.
#pragma once

#include <optional>
#include <vector>

#include "visor/ops/spatial.hpp"
#include "visor/vision/translator.hpp"

namespace visor::vision {

inline constexpr Index default_working_pixels = 160 * 120;

/// The whole number by which a frame's sides are divided to bring it nearest to `working_pixels`.
inline Index shrink_factor(Size2 frame, Index working_pixels) {
  const double ratio = std::sqrt(static_cast<double>(frame.height * frame.width) / static_cast<double>(working_pixels));
  return std::clamp<Index>(std::lround(ratio), 1,
                           std::max<Index>(1, std::min(frame.height, frame.width) / Translator::min_size));
}

inline Tensor shrunk(const Tensor& images, Index factor) { return factor > 1 ? avg_pool2d(images, {factor}) : images; }

/// The mean of each 3x3 neighbourhood.
inline Tensor blur_image(const Tensor& images) {
  return avg_pool2d(pad(images, {1, 1, 1, 1}, Border::reflect), {.kernel = 3, .stride = 1});
}

/// y = tanh(colour + gain detail). A U-Net gives the smooth maps `colour` and `gain`. The fine detail is the input's
/// own, so it moves exactly as the input does: there is no invented texture to flicker.
class SteadyGenerator : public Translator {
 public:
  /// The U-Net sees a larger frame shrunk to about `working_pixels`, the size that it is trained at.
  SteadyGenerator(const GeneratorOptions& o, Index working_pixels, Rng rng = Rng(default_rng().bits()));

  Index working_pixels() const override { return working_pixels_; }
  Index max_pixels() const override { return Index{1} << 26; }

  Tensor forward(const Tensor& images) const override { return translate(images).images; }

  struct Output {
    Tensor images;
    Tensor features;  ///< the U-Net's last layer: [batch, height / 2, width / 2, options().width] at the working size
  };

  Output translate(const Tensor& images) const {
    const Size2 size = detail::get_image_size(images);
    const Index factor = shrink_factor(size, working_pixels_);
    std::vector<Tensor> levels = {shrunk(images, factor)};
    for (const nn::Conv2d& conv : down_) levels.push_back(conv(levels.back()));
    Tensor x = levels.back();
    for (const auto& [first, second] : blocks_)
      x = detail::normed(second, detail::normed(first, x, {.activation = Activation::relu()}), {.residual = x});
    for (const auto& [narrow, mix] : up_) {
      levels.pop_back();
      x = mix(resize(narrow(x), detail::get_image_size(levels.back())) + levels.back());
    }
    // The detail saturates, so that faint texture in a shadow counts as much as strong texture in the sun.
    const Tensor smooth = blur_image(levels.front());
    const Tensor detail = visor::tanh(16 * (images - (factor > 1 ? resize(smooth, size) : smooth)));
    return {visor::tanh(resize(colour_->forward(x), size) + resize(0.5F * gain_->forward(x), size) * detail), x};
  }

 private:
  void add_layers(const GeneratorOptions& o);

  struct Pair {
    nn::Conv2d first, second;
  };

  Index working_pixels_;
  std::vector<nn::Conv2d> down_;
  std::vector<Pair> blocks_, up_;
  std::optional<nn::Conv2d> colour_, gain_;
};

/// A PatchGAN that sees too little to ask for the simulator's layout, and has no norm to hide its colours.
class LocalDiscriminator : public nn::Module {
 public:
  enum Scale {
    texture,  ///< patches of 18 pixels
    shapes    ///< patches of 52 pixels, at half resolution
  };

  LocalDiscriminator(Scale scale, Index width, Rng rng);

  Tensor forward(const Tensor& images) const override { return judge(images, {}); }

  /// `noise`, of the images' shape, keeps it from winning on a simulator's perfect flatness alone.
  Tensor judge(const Tensor& images, const Tensor& noise) const {
    Tensor x = noise.defined() ? images + (scale_ == shapes ? 0.2F : 0.03F) * noise : images;
    if (scale_ == shapes) x = avg_pool2d(x);
    for (const nn::Conv2d& conv : layers_) x = conv(x);
    return x;
  }

 private:
  Scale scale_;
  std::vector<nn::Conv2d> layers_;
};

}  // namespace visor::vision

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::vision {

VISOR_API SteadyGenerator::SteadyGenerator(const GeneratorOptions& o, Index working_pixels, Rng rng)
    : Translator(o), working_pixels_(working_pixels) {
  add_layers(o);
  detail::initialise_as_cyclegan(*this, rng);
  for (const nn::Conv2d& conv : down_) nn::init::kaiming_normal_(conv.weight, 0, rng);
  for (const auto& [narrow, mix] : up_) {
    nn::init::kaiming_normal_(narrow.weight, 1, rng);
    nn::init::kaiming_normal_(mix.weight, 0, rng);
  }
}

VISOR_API void SteadyGenerator::add_layers(const GeneratorOptions& o) {
  const nn::init::Skip set_afterwards;
  constexpr Activation leaky = Activation::leaky_relu(0.1F);
  const nn::Conv2dOptions same = {.kernel = 3, .padding = 1, .border = Border::reflect};
  for (Index in = 3, out = o.width; out <= 4 * o.width; in = out, out *= 2) {
    const Border border = down_.empty() ? Border::reflect : Border::zero;
    down_.push_back(
        add(text("down.", down_.size()),
            nn::Conv2d(in, out, {.kernel = 4, .stride = 2, .padding = 1, .border = border, .activation = leaky})));
  }
  const auto inner = [&](Index block, int k) {
    return add(text("blocks.", block, ".", k), nn::Conv2d(4 * o.width, 4 * o.width, {.padding = 1, .bias = false}));
  };
  for (Index block = 0; block < o.blocks; ++block) blocks_.push_back({inner(block, 0), inner(block, 1)});
  for (const Index out : {2 * o.width, o.width}) {
    const std::string name = text("up.", up_.size());
    up_.push_back(
        {add(name + ".0", nn::Conv2d(2 * out, out, {.kernel = 1})), add(name + ".1", nn::Conv2d(out, out, same))});
    up_.back().second.options.activation = leaky;
  }
  colour_.emplace(add("colour", nn::Conv2d(o.width, 3, same)));
  gain_.emplace(add("gain", nn::Conv2d(o.width, 3, {.kernel = 1})));
}

VISOR_API LocalDiscriminator::LocalDiscriminator(Scale scale, Index width, Rng rng) : scale_(scale) {
  const auto layer = [this](Index in, Index out, Index stride) {
    const nn::init::Skip set_afterwards;
    const Activation activation = out > 1 ? Activation::leaky_relu(0.2F) : Activation();
    layers_.push_back(
        add(text(layers_.size()),
            nn::Conv2d(in, out, {.kernel = 2 + stride, .stride = stride, .padding = 1, .activation = activation})));
  };
  layer(3, width, 2);
  layer(width, 2 * width, 2);
  if (scale == shapes) layer(2 * width, 2 * width, 1);
  layer(2 * width, 1, 1);
  for (const nn::Conv2d& conv : layers_) {
    nn::init::kaiming_normal_(conv.weight, 1, rng);
    nn::init::zeros_(conv.bias);
  }
}

}  // namespace visor::vision
#endif
