// Johnson's transformer network (2016), in the form and with the names of pytorch/examples' fast_neural_style.
#pragma once

#include <vector>

#include "visor/ops/spatial.hpp"
#include "visor/vision/translator.hpp"

namespace visor::vision {

/// Two strided convolutions down, residual blocks, and two doublings back up. The output is not limited to [-1, 1].
class StyleNetwork : public Translator {
 public:
  static constexpr Index stride = 4;
  static constexpr GeneratorOptions paper_size = {.width = 32, .blocks = 5};

  explicit StyleNetwork(const GeneratorOptions& o = paper_size, Rng rng = Rng(default_rng().bits()))
      : Translator(o), to_pixels_(add("deconv3.conv2d", conv(o.width, 3, 9))) {
    const Index w = o.width;
    down_.push_back(layer("conv1", "in1", conv(3, w, 9)));
    down_.push_back(layer("conv2", "in2", conv(w, 2 * w, 3, 2)));
    down_.push_back(layer("conv3", "in3", conv(2 * w, 4 * w, 3, 2)));
    for (Index block = 1; block <= o.blocks; ++block) {
      for (const int k : {1, 2})
        inner_.push_back(layer(text("res", block, ".conv", k), text("res", block, ".in", k), conv(4 * w, 4 * w, 3)));
    }
    up_.push_back(layer("deconv1", "in4", conv(4 * w, 2 * w, 3)));
    up_.push_back(layer("deconv2", "in5", conv(2 * w, w, 3)));
    for (const nn::NamedParameter& parameter : named_parameters()) {
      const float bound = parameter.is_kernel ? 1 / std::sqrt(nn::init::fan_in(parameter.value)) : 0;
      if (parameter.is_kernel) nn::init::uniform_(parameter.value, -bound, bound, rng);
      if (parameter.name.ends_with(".bias")) nn::init::zeros_(parameter.value);
    }
  }

  Index max_pixels() const override { return (Index{1} << 29) / options().width; }

  /// [batch, height, width, 3] -> the same, with height and width rounded up to multiples of `stride`.
  Tensor forward(const Tensor& images) const override {
    Tensor x = images;
    for (const Layer& down : down_) x = down.rectified(x);
    for (std::size_t k = 0; k < inner_.size(); k += 2) x = inner_[k + 1].added_to(x, inner_[k].rectified(x));
    for (const Layer& up : up_) x = up.rectified(resize(x, {2 * x.size(1), 2 * x.size(2)}, Interpolation::nearest));
    return to_pixels_(x);
  }

 private:
  /// A convolution, and an instance norm with a scale and a shift.
  struct Layer {
    nn::Conv2d conv;
    Tensor scale, shift;

    Tensor rectified(const Tensor& x) const {
      return detail::normed(conv, x, {.weight = scale, .bias = shift, .activation = Activation::relu()});
    }
    Tensor added_to(const Tensor& residual, const Tensor& x) const {
      return detail::normed(conv, x, {.weight = scale, .bias = shift, .residual = residual});
    }
  };

  static nn::Conv2d conv(Index in, Index out, Index kernel, Index step = 1) {
    const nn::init::Skip set_afterwards;
    return {in, out, {.kernel = kernel, .stride = step, .padding = kernel / 2, .border = Border::reflect}};
  }
  Layer layer(const std::string& conv_name, const std::string& norm_name, nn::Conv2d convolution) {
    const Shape channels = convolution.bias.shape();
    return {add(conv_name + ".conv2d", std::move(convolution)), add_parameter(norm_name + ".weight", ones(channels)),
            add_parameter(norm_name + ".bias", zeros(channels))};
  }

  nn::Conv2d to_pixels_;
  std::vector<Layer> down_, inner_, up_;
};

}  // namespace visor::vision
