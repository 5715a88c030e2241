// A small segmenter after DeepLab (Chen et al. 2017): a backbone that dilates in place of striding, then ASPP.
#pragma once

#include <string>
#include <vector>

#include "visor/nn/layers.hpp"
#include "visor/nn/sequential.hpp"

namespace visor::vision {

class DeepLab : public nn::Module {
 public:
  static constexpr Index stride = 4;

  DeepLab(Index classes, Index width = 16, Rng rng = Rng(default_rng().bits()));

  Device device() const { return pyramid_.front().weight.device(); }
  Index classes() const { return pyramid_.front().weight.size(0); }

  /// [batch, height, width, 3] in [-1, 1] -> scores [batch, height / 4, width / 4, classes], rounded up.
  /// Atrous spatial pyramid pooling, as in DeepLab v2: the sum of the scores at several dilation rates.
  Tensor forward(const Tensor& images) const override {
    const Tensor features = backbone_(images);
    Tensor scores = pyramid_.front()(features);
    for (std::size_t k = 1; k < pyramid_.size(); ++k) scores = scores + pyramid_[k](features);
    return scores;
  }

 private:
  static nn::Sequential layer(Index in, Index out, Index step, Index rate);

  nn::Sequential backbone_;
  std::vector<nn::Conv2d> pyramid_;
};

}  // namespace visor::vision

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::vision {

VISOR_API DeepLab::DeepLab(Index classes, Index width, Rng rng)
    : backbone_(add("backbone", nn::Sequential(layer(3, width, 2, 1), layer(width, 2 * width, 2, 1),
                                               layer(2 * width, 2 * width, 1, 1), layer(2 * width, 2 * width, 1, 2),
                                               layer(2 * width, 2 * width, 1, 4)))) {
  for (const Index rate : {1, 3, 6}) {
    const nn::Conv2dOptions atrous = {.kernel = 3, .padding = rate, .dilation = rate};
    pyramid_.push_back(add(text("aspp.", pyramid_.size()), nn::Conv2d(2 * width, classes, atrous)));
  }
  for (const nn::NamedParameter& p : named_parameters()) {
    if (p.name.starts_with("aspp")) {
      nn::init::normal_(p.value, 0, 0.01F, rng);
    } else if (p.is_kernel) {
      nn::init::kaiming_uniform_(p.value, 0, rng);
    }
  }
}

VISOR_API nn::Sequential DeepLab::layer(Index in, Index out, Index step, Index rate) {
  return nn::Sequential(
      nn::Conv2d(in, out, {.kernel = 3, .stride = step, .padding = rate, .dilation = rate, .bias = false}),
      nn::BatchNorm2d(out, {.activation = Activation::relu()}));
}

}  // namespace visor::vision
#endif
