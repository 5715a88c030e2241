// The first layers of an ImageNet classifier, whose features say what a picture shows and in what style.
#pragma once

#include "visor/core/host.hpp"

#include <vector>

#include "visor/core/schema.hpp"
#include "visor/io/model_file.hpp"
#include "visor/ops/activations.hpp"
#include "visor/ops/conv.hpp"
#include "visor/ops/matmul.hpp"
#include "visor/ops/spatial.hpp"

namespace visor::vision {

/// Up to four maps, each half as wide as the one before.
using Features = std::vector<Tensor>;

/// VGG-19 at relu1_2, relu2_2, relu3_2 and relu4_2, or ResNet-18 after its first ReLU and its first three stages.
class LossNetwork {
 public:
  enum Kind { vgg19, resnet18 };
  static constexpr Index taps = 4, content_tap = 1;
  static constexpr const char* how_to_get =
      "the style losses need an ImageNet network. Download one, and name it with StyleOptions::weights: VGG-19, the "
      "paper's, from "
      "https://huggingface.co/timm/vgg19.tv_in1k/resolve/main/model.safetensors or the smaller and quicker ResNet-18 "
      "from https://huggingface.co/timm/resnet18.a1_in1k/resolve/main/model.safetensors";

  /// A safetensors file with torchvision's or timm's names. Only the layers in use are read.
  static Result<LossNetwork> load(const Path& path, Device device = Device::cpu);

  /// The tensors that of() needs, in PyTorch's axis order.
  static std::map<std::string, Shape> shapes(Kind kind);

  static Result<LossNetwork> of(Kind kind, const StateDict& state, Device device = Device::cpu);

  std::string fingerprint() const;

  /// The first `count` taps, for RGB images in [-1, 1] of at least 16x16.
  Features features(const Tensor& images, Index count = taps) const {
    Features found;
    Tensor x = linear(images, input_gain_, input_offset_);
    for (Index stage = 0; stage < count; ++stage) {
      x = kind_ == vgg19 ? vgg19_stage(stage, x) : resnet18_stage(stage, x);
      found.push_back(x);
    }
    return found;
  }

 private:
  struct Layer {
    std::string name, norm;
    Index in, out, kernel, stride;
  };
  struct Conv {
    Tensor weight, bias;
    Index stride;
  };

  /// Both networks take (0..1 pixel - ImageNet's mean) / its deviation.
  LossNetwork(Kind kind, Device device) : kind_(kind) {
    const Tensor means = tensor({0.485F, 0.456F, 0.406F}), deviations = tensor({0.229F, 0.224F, 0.225F});
    input_gain_ = (tensor({0.5F, 0, 0, 0, 0.5F, 0, 0, 0, 0.5F}, {3, 3}) / deviations).to(device);
    input_offset_ = ((0.5F - means) / deviations).to(device);
  }

  static std::vector<Layer> layers_of(Kind kind);

  Tensor conv(const std::string& name, const Tensor& x, Activation activation = Activation::relu()) const {
    const Conv& c = convs_.at(name);
    return conv2d(x, c.weight, c.bias, {.stride = c.stride, .padding = c.weight.size(1) / 2, .activation = activation});
  }

  Tensor vgg19_stage(Index stage, Tensor x) const {
    if (stage == 3) x = conv("features.16", conv("features.14", x));
    const Index first = std::array{0, 5, 10, 19}[stage];
    return conv(text("features.", first + 2), conv(text("features.", first), stage > 0 ? max_pool2d(x) : x));
  }

  Tensor resnet18_stage(Index stage, Tensor x) const {
    if (stage == 0) return conv("conv1", x);
    if (stage == 1) x = max_pool2d(x, {.kernel = 3, .stride = 2, .padding = 1});
    for (const int block : {0, 1}) {
      const std::string at = text("layer", stage, ".", block, ".");
      const Tensor skip = block == 0 && stage > 1 ? conv(at + "downsample.0", x, {}) : x;
      x = relu(conv(at + "conv2", conv(at + "conv1", x), {}) + skip);
    }
    return x;
  }

  Kind kind_;
  Tensor input_gain_, input_offset_;
  std::map<std::string, Conv> convs_;
};

}  // namespace visor::vision

#ifdef VISOR_TRAINER_DEFINITIONS
#include <set>

#include "visor/vision/weights/checkpoint_names.hpp"

namespace visor::vision {

VISOR_API Result<LossNetwork> LossNetwork::load(const Path& path, Device device) {
  if (path.empty()) return error(ErrorCode::invalid_argument, how_to_get);
  VISOR_TRY(check_device(device));
  const io::SafetensorsHeader header = VISOR_TRY(io::read_safetensors_header(path));
  std::set<std::string> names;
  for (const io::TensorEntry& entry : header.entries) names.insert(detail::unwrapped(entry.name));
  const bool is_vgg19 = names.contains("features.16.weight") && !names.contains("features.1.weight");
  if (!is_vgg19 && (!names.contains("layer3.1.conv2.weight") || names.contains("layer1.2.conv1.weight")))
    return error(ErrorCode::unsupported, path, ": holds neither VGG-19 (without batch norm) nor ResNet-18; ",
                 how_to_get);
  const Kind kind = is_vgg19 ? vgg19 : resnet18;
  const io::Safetensors file = VISOR_TRY(io::read_safetensors(
      path, [wanted = shapes(kind)](const std::string& name) { return wanted.contains(detail::unwrapped(name)); }));
  StateDict state;
  for (const auto& [name, x] : file.tensors) state[detail::unwrapped(name)] = x;
  return io::add_path_context(path, of(kind, state, device));
}

VISOR_API std::map<std::string, Shape> LossNetwork::shapes(Kind kind) {
  std::map<std::string, Shape> all;
  for (const Layer& layer : layers_of(kind)) {
    all[layer.name + ".weight"] = {layer.out, layer.in, layer.kernel, layer.kernel};
    if (layer.norm.empty()) all[layer.name + ".bias"] = {layer.out};
    for (const char* part : {".weight", ".bias", ".running_mean", ".running_var"}) {
      if (!layer.norm.empty()) all[layer.norm + part] = {layer.out};
    }
  }
  return all;
}

VISOR_API Result<LossNetwork> LossNetwork::of(Kind kind, const StateDict& state, Device device) {
  for (const auto& [name, shape] : shapes(kind)) VISOR_TRY(detail::check_shape(state, name, shape));
  LossNetwork network(kind, device);
  for (const Layer& layer : layers_of(kind)) {
    Tensor weight = permute(state.at(layer.name + ".weight"), {0, 2, 3, 1}),
           bias = state.at((layer.norm.empty() ? layer.name : layer.norm) + ".bias");
    if (!layer.norm.empty()) {  // a frozen batch norm is a scale and a shift, which go into the convolution
      const Tensor scale = state.at(layer.norm + ".weight") / sqrt(state.at(layer.norm + ".running_var") + 1e-5F);
      weight = weight * reshape(scale, {-1, 1, 1, 1});
      bias = bias - scale * state.at(layer.norm + ".running_mean");
    }
    VISOR_TRY(io::check_finite({{layer.name + ".weight", weight}, {layer.name + ".bias", bias}}));
    network.convs_[layer.name] = {contiguous(weight).to(device), bias.to(device), layer.stride};
  }
  return network;
}

VISOR_API std::string LossNetwork::fingerprint() const {
  std::vector<Tensor> weights;
  for (const auto& [name, conv] : convs_) weights.push_back(conv.weight);
  return text(kind_ == vgg19 ? schema::setting_text::vgg19_prefix : schema::setting_text::resnet18_prefix,
              io::checksum(weights));
}

VISOR_API std::vector<LossNetwork::Layer> LossNetwork::layers_of(Kind kind) {
  std::vector<Layer> layers;
  if (kind == vgg19) {
    for (const Index k : {0, 2, 5, 7, 10, 12, 14, 16, 19, 21}) {
      const Index out = k < 5 ? 64 : k < 10 ? 128 : k < 19 ? 256 : 512;
      layers.push_back({text("features.", k), "", k == 0 ? 3 : layers.back().out, out, 3, 1});
    }
    return layers;
  }
  layers.push_back({"conv1", "bn1", 3, 64, 7, 2});
  for (Index stage = 1; stage < taps; ++stage) {
    const Index in = layers.back().out, out = 32 << stage, stride = out / in;
    const std::string at = text("layer", stage, ".");
    layers.push_back({at + "0.conv1", at + "0.bn1", in, out, 3, stride});
    if (stride > 1) layers.push_back({at + "0.downsample.0", at + "0.downsample.1", in, out, 1, stride});
    for (const auto& [block, k] : {std::pair(0, 2), {1, 1}, {1, 2}})
      layers.push_back({text(at, block, ".conv", k), text(at, block, ".bn", k), out, out, 3, 1});
  }
  return layers;
}

}  // namespace visor::vision
#endif
