// Trunks: modules that turn a batch of observations into [batch, features].
#pragma once

#include <functional>
#include <memory>

#include "visor/nn/layers.hpp"
#include "visor/nn/orthogonal.hpp"
#include "visor/nn/sequential.hpp"
#include "visor/rl/space.hpp"

namespace visor::rl {

/// A trunk of your own is given as one of these, since a target network or a worker needs its own copy.
using MakeTrunk = std::function<std::shared_ptr<nn::Module>(const Space& observations)>;

/// Orthogonal weights and zero biases, as both papers' agents start.
template <class Layer>
Layer orthogonal(Layer layer, float gain = std::numbers::sqrt2_v<float>) {
  nn::init::orthogonal_(layer.weight, gain);
  nn::init::zeros_(layer.bias);
  return layer;
}

/// Holds the place of an activation that is fused into the layer before it, so that layers keep PyTorch's numbers.
inline nn::Lambda fused() {
  return nn::Lambda([](const Tensor& x) { return x; });
}

/// Mnih et al. 2015: three convolutions of width, 2 width and 2 width channels, and 16 width features, each with ReLU.
class MnihTrunk : public nn::Module {
 public:
  static constexpr Index min_size = 36, default_width = 32;

  explicit MnihTrunk(const Space& pixels, Index width = default_width)
      : cnn_(add("cnn", nn::Sequential(conv(pixels.shape[2], width, 8, 4), fused(), conv(width, 2 * width, 4, 2),
                                       fused(), conv(2 * width, 2 * width, 3, 1), fused(), nn::Flatten()))),
        linear_(add("linear.0", orthogonal(nn::Linear(2 * width * cells(pixels.shape[0]) * cells(pixels.shape[1]),
                                                      16 * width, {.activation = Activation::relu()})))) {}

  Tensor forward(const Tensor& x) const override { return linear_(cnn_(x)); }

 private:
  static nn::Conv2d conv(Index in, Index out, Index kernel, Index stride) {
    return orthogonal(nn::Conv2d(in, out, {.kernel = kernel, .stride = stride, .activation = Activation::relu()}));
  }
  static Index cells(Index pixels) { return ((pixels - 8) / 4 + 1 - 4) / 2 + 1 - 2; }

  nn::Sequential cnn_;
  nn::Linear linear_;
};

struct HiddenLayers {
  std::vector<Index> widths;
  Activation activation;
};

inline nn::Sequential mlp(Index inputs, const HiddenLayers& hidden) {
  nn::Sequential layers;
  for (const Index width : hidden.widths) {
    layers.push_back(orthogonal(nn::Linear(std::exchange(inputs, width), width, {.activation = hidden.activation})));
    layers.push_back(fused());
  }
  return layers;
}

}  // namespace visor::rl
