// CycleGAN's networks (Zhu et al. 2017). The parameters have the names of the authors' PyTorch checkpoints, which
// number every layer, those without parameters too. Pixels are RGB in [-1, 1].
#pragma once

#include "visor/core/host.hpp"

#include <optional>
#include <vector>

#include "visor/vision/translator.hpp"

namespace visor::vision {

/// Two strided convolutions down, residual blocks, and two transposed convolutions back up.
class Generator : public Translator {
 public:
  /// Height and width are divided by this inside the network, and must be multiples of it to come out unchanged.
  static constexpr Index stride = 4;

  explicit Generator(const GeneratorOptions& o = {}, Rng rng = Rng(default_rng().bits())) : Translator(o) {
    add_layers(o);
    detail::initialise_as_cyclegan(*this, rng);
  }

  Index max_pixels() const override { return (Index{1} << 30) / options().width; }

  /// G(x) becomes G(-x), or -G(x).
  void negate_input() const { negate(down_.front().weight); }
  void negate_output() const {
    negate(to_pixels_->weight);
    negate(to_pixels_->bias);
  }

  /// [batch, height, width, 3] -> the same, with height and width rounded up to multiples of `stride`.
  Tensor forward(const Tensor& images) const override {
    const NormOptions with_relu = {.activation = Activation::relu()};
    Tensor x = images;
    for (const nn::Conv2d& conv : down_) x = detail::normed(conv, x, with_relu);
    for (const auto& [first, second] : blocks_) {
      x = detail::normed(second, detail::normed(first, x, with_relu), {.residual = x});
    }
    for (const nn::ConvTranspose2d& conv : up_) x = detail::normed(conv, x, with_relu);
    return to_pixels_->forward(x);
  }

 private:
  struct Block {
    nn::Conv2d first, second;
  };

  static void negate(const Tensor& parameter) { copy_(parameter.detach(), -parameter.detach()); }

  void add_layers(const GeneratorOptions& o);

  std::vector<nn::Conv2d> down_;
  std::vector<Block> blocks_;
  std::vector<nn::ConvTranspose2d> up_;
  std::optional<nn::Conv2d> to_pixels_;
};

/// The PatchGAN: one score for each overlapping 70x70 patch, high if the patch looks genuine.
class Discriminator : public nn::Module {
 public:
  /// Smaller images leave no patch to score.
  static constexpr Index min_size = 24;

  explicit Discriminator(Index width = 64, Rng rng = Rng(default_rng().bits()));

  /// [batch, height, width, 3] -> [batch, height / 8 - 2, width / 8 - 2, 1]
  Tensor forward(const Tensor& images) const override {
    Tensor x = layers_.front()(images);
    for (std::size_t k = 1; k + 1 < layers_.size(); ++k) x = detail::normed(layers_[k], x, {.activation = leaky});
    return layers_.back()(x);
  }

 private:
  static constexpr Activation leaky = Activation::leaky_relu(0.2F);
  std::vector<nn::Conv2d> layers_;
};

}  // namespace visor::vision

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::vision {

VISOR_API void Generator::add_layers(const GeneratorOptions& o) {
  const nn::init::Skip set_afterwards;
  const nn::Conv2dOptions outer = {.kernel = 7, .padding = 3, .border = Border::reflect};
  const nn::Conv2dOptions inner = {.kernel = 3, .padding = 1, .border = Border::reflect};
  const nn::Conv2dOptions halve = {.kernel = 3, .stride = 2, .padding = 1};
  const nn::ConvTranspose2dOptions twice = {.kernel = 3, .stride = 2, .padding = 1, .output_padding = 1};
  const Index w = o.width;
  down_.push_back(add("model.1", nn::Conv2d(3, w, outer)));
  down_.push_back(add("model.4", nn::Conv2d(w, 2 * w, halve)));
  down_.push_back(add("model.7", nn::Conv2d(2 * w, 4 * w, halve)));
  for (Index block = 10; block < 10 + o.blocks; ++block) {
    blocks_.push_back({add(text("model.", block, ".conv_block.1"), nn::Conv2d(4 * w, 4 * w, inner)),
                       add(text("model.", block, ".conv_block.5"), nn::Conv2d(4 * w, 4 * w, inner))});
  }
  up_.push_back(add(text("model.", 10 + o.blocks), nn::ConvTranspose2d(4 * w, 2 * w, twice)));
  up_.push_back(add(text("model.", 13 + o.blocks), nn::ConvTranspose2d(2 * w, w, twice)));
  to_pixels_.emplace(add(text("model.", 17 + o.blocks), nn::Conv2d(w, 3, outer)));
  to_pixels_->options.activation = Activation::tanh();
}

VISOR_API Discriminator::Discriminator(Index width, Rng rng) {
  const auto layer = [](Index in, Index out, Index stride, Activation activation = {}) {
    const nn::init::Skip set_afterwards;
    return nn::Conv2d(in, out, {.kernel = 4, .stride = stride, .padding = 1, .activation = activation});
  };
  layers_.push_back(add("model.0", layer(3, width, 2, leaky)));
  layers_.push_back(add("model.2", layer(width, 2 * width, 2)));
  layers_.push_back(add("model.5", layer(2 * width, 4 * width, 2)));
  layers_.push_back(add("model.8", layer(4 * width, 8 * width, 1)));
  layers_.push_back(add("model.11", layer(8 * width, 1, 1)));
  detail::initialise_as_cyclegan(*this, rng);
}

}  // namespace visor::vision
#endif
