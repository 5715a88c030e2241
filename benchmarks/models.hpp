// Two well-known models, written with the public API alone. Their parameters have PyTorch's names.
#pragma once

#include <visor/nn.hpp>

namespace models {

using namespace visor;

enum class Nonlinearity { none, relu, hardswish };

inline nn::Sequential make_conv_block(Index in, Index out, Index kernel, Index stride, Index groups,
                                      Nonlinearity nonlinearity) {
  nn::Sequential block(nn::Conv2d(in, out, kernel, stride, kernel / 2, 1, groups, false),
                       nn::BatchNorm2d(out, {.eps = 1e-3F, .momentum = 0.01F}));
  if (nonlinearity == Nonlinearity::relu) block.push_back(nn::ReLU());
  if (nonlinearity == Nonlinearity::hardswish) block.push_back(nn::Hardswish());
  return block;
}

struct SqueezeExcitation : nn::Module {
  nn::Conv2d fc1, fc2;

  SqueezeExcitation(Index channels, Index squeezed)
      : fc1(add("fc1", nn::Conv2d(channels, squeezed, 1))), fc2(add("fc2", nn::Conv2d(squeezed, channels, 1))) {}
  Tensor forward(const Tensor& x) const override { return x * hardsigmoid(fc2(relu(fc1(adaptive_avg_pool2d(x, 1))))); }
};

struct BlockSpec {
  Index kernel, expanded, squeezed, out, stride;
  Nonlinearity nonlinearity;
};

struct InvertedResidual : nn::Module {
  nn::Sequential block;
  bool has_skip;

  InvertedResidual(Index in, const BlockSpec& s)
      : block(add("block", make_layers(in, s))), has_skip(s.stride == 1 && in == s.out) {}
  Tensor forward(const Tensor& x) const override { return has_skip ? block(x) + x : block(x); }

  static nn::Sequential make_layers(Index in, const BlockSpec& s) {
    nn::Sequential layers;
    if (s.expanded != in) layers.push_back(make_conv_block(in, s.expanded, 1, 1, 1, s.nonlinearity));
    layers.push_back(make_conv_block(s.expanded, s.expanded, s.kernel, s.stride, s.expanded, s.nonlinearity));
    if (s.squeezed > 0) layers.push_back(SqueezeExcitation(s.expanded, s.squeezed));
    layers.push_back(make_conv_block(s.expanded, s.out, 1, 1, 1, Nonlinearity::none));
    return layers;
  }
};

/// Howard et al., "Searching for MobileNetV3" (2019), Table 2.
struct MobileNetV3Small : nn::Module {
  nn::Sequential features, classifier;

  explicit MobileNetV3Small(float dropout = 0.2F)
      : features(add("features", make_features())),
        classifier(add("classifier", nn::Sequential(nn::Linear(576, 1024), nn::Hardswish(), nn::Dropout(dropout),
                                                    nn::Linear(1024, 1000)))) {}
  Tensor forward(const Tensor& x) const override { return classifier(flatten(adaptive_avg_pool2d(features(x), 1), 1)); }

  static nn::Sequential make_features() {
    constexpr Nonlinearity re = Nonlinearity::relu, hs = Nonlinearity::hardswish;
    constexpr std::array<BlockSpec, 11> blocks = {{{3, 16, 8, 16, 2, re},
                                                   {3, 72, 0, 24, 2, re},
                                                   {3, 88, 0, 24, 1, re},
                                                   {5, 96, 24, 40, 2, hs},
                                                   {5, 240, 64, 40, 1, hs},
                                                   {5, 240, 64, 40, 1, hs},
                                                   {5, 120, 32, 48, 1, hs},
                                                   {5, 144, 40, 48, 1, hs},
                                                   {5, 288, 72, 96, 2, hs},
                                                   {5, 576, 144, 96, 1, hs},
                                                   {5, 576, 144, 96, 1, hs}}};
    nn::Sequential layers;
    layers.push_back(make_conv_block(3, 16, 3, 2, 1, hs));
    Index channels = 16;
    for (const BlockSpec& spec : blocks) layers.push_back(InvertedResidual(std::exchange(channels, spec.out), spec));
    layers.push_back(make_conv_block(channels, 576, 1, 1, 1, hs));
    return layers;
  }
};

/// Classifies each step of a sequence [steps, batch, 64].
struct SequenceClassifier : nn::Module {
  nn::LSTM lstm;
  nn::Linear head;

  explicit SequenceClassifier(Index hidden)
      : lstm(add("lstm", nn::LSTM(64, hidden, 2))), head(add("head", nn::Linear(hidden, 10))) {}
  Tensor forward(const Tensor& x) const override { return head(lstm(x)); }
};

}  // namespace models
