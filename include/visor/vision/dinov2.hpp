// DINOv2 (Oquab et al., 2023): a vision transformer whose patch features say what a thing is, whatever its colour.
// The parameters have the names that the transformers library gives them.
#pragma once

#include "visor/core/host.hpp"

#include "visor/core/schema.hpp"
#include "visor/io/model_file.hpp"
#include "visor/ops/attention.hpp"
#include "visor/ops/indexing.hpp"
#include "visor/vision/warp.hpp"

namespace visor::vision {

/// The defaults are DINOv2-small's.
struct Dinov2Options {
  Index width = 384;  ///< a multiple of the 64 channels of an attention head
  Index layer_count = 12;
  Index position_side = 37;  ///< the position embeddings are for a square of so many patches a side
};

class Dinov2 : public nn::Module {
 public:
  static constexpr Index patch_side = 14, head_width = 64;

  explicit Dinov2(const Dinov2Options& options = {});

  /// A model.safetensors of the transformers library, such as facebook/dinov2-small's. The result is frozen.
  static Result<Dinov2> load(const Path& path, Device device = Device::cpu);

  Index get_width() const { return options_.width; }
  Device get_device() const { return positions_.device(); }

  /// [batch, 14 rows, 14 columns, 3], RGB in [-1, 1] -> the patches' features [batch, rows, columns, width].
  Tensor forward(const Tensor& images) const override {
    const Tensor mean = tensor({0.485F, 0.456F, 0.406F}, {3}, get_device());  // ImageNet's, on 0..1
    const Tensor deviation = tensor({0.229F, 0.224F, 0.225F}, {3}, get_device());
    const Tensor patches = patch_projection_((affine(images, 0.5F, 0.5F) - mean) / deviation);
    const Index batch = patches.size(0), width = options_.width, side = options_.position_side;
    const Tensor patch_positions = resize(reshape(slice(positions_, 1, 1), {1, side, side, width}),
                                          detail::get_image_size(patches), Interpolation::bicubic);
    const Tensor first_token = expand(class_token_ + slice(positions_, 1, 0, 1), {batch, 1, width});
    Tensor x = cat({first_token, reshape(patches + patch_positions, {batch, -1, width})}, 1);
    for (const Layer& layer : layers_) x = layer(x);
    return reshape(norm_(slice(x, 1, 1)), patches.shape());
  }

 private:
  static constexpr float norm_epsilon = 1e-6F;

  /// x += scale_1 attention(norm_1(x)), and then x += scale_2 mlp(norm_2(x)), with x [batch, tokens, width].
  struct Layer : nn::Module {
    nn::LayerNorm attention_norm, mlp_norm;
    nn::Linear query, key, value, output, expansion, contraction;
    Tensor attention_scale, mlp_scale;

    explicit Layer(Index width)
        : attention_norm(add("norm1", nn::LayerNorm(width, norm_epsilon))),
          mlp_norm(add("norm2", nn::LayerNorm(width, norm_epsilon))),
          query(add("attention.attention.query", nn::Linear(width, width))),
          key(add("attention.attention.key", nn::Linear(width, width))),
          value(add("attention.attention.value", nn::Linear(width, width))),
          output(add("attention.output.dense", nn::Linear(width, width))),
          expansion(add("mlp.fc1", nn::Linear(width, 4 * width))),
          contraction(add("mlp.fc2", nn::Linear(4 * width, width))),
          attention_scale(add_parameter("layer_scale1.lambda1", ones({width}))),
          mlp_scale(add_parameter("layer_scale2.lambda1", ones({width}))) {}

    Tensor forward(const Tensor& input) const override {
      const Tensor x = input + attention_scale * compute_attention(attention_norm(input));
      return x + mlp_scale * contraction(gelu(expansion(mlp_norm(x))));
    }

    Tensor compute_attention(const Tensor& x) const {
      const auto split_heads = [&x](const Tensor& y) {  // -> [batch, heads, tokens, head_width]
        return transpose(reshape(y, {x.size(0), x.size(1), -1, head_width}), 1, 2);
      };
      const Tensor heads =
          scaled_dot_product_attention(split_heads(query(x)), split_heads(key(x)), split_heads(value(x)));
      return output(reshape(transpose(heads, 1, 2), x.shape()));
    }
  };

  /// Checks each layer's largest weight, so that a damaged file cannot ask for a model much larger than itself.
  static Result<Dinov2Options> infer_options(const StateDict& state);

  Dinov2Options options_;
  Tensor class_token_, positions_;
  nn::Conv2d patch_projection_;
  nn::LayerNorm norm_;
  std::vector<Layer> layers_;
};

}  // namespace visor::vision

#ifdef VISOR_TRAINER_DEFINITIONS

#include "visor/vision/weights/checkpoint_names.hpp"

namespace visor::vision {

VISOR_API Result<Dinov2> Dinov2::load(const Path& path, Device device) {
  VISOR_TRY(check_device(device));
  StateDict state = VISOR_TRY(io::read_model(path, schema::kind::module)).tensors;
  state.erase("embeddings.mask_token");  // used only in DINOv2's own training
  const nn::init::Skip skip_initialization;
  Dinov2 model(VISOR_TRY(io::add_path_context(path, infer_options(state))));
  VISOR_TRY(io::add_path_context(path, model.load_state_dict(state)));
  model.to(device);
  model.requires_grad_(false);
  return model;
}

VISOR_API Result<Dinov2Options> Dinov2::infer_options(const StateDict& state) {
  const auto positions = state.find("embeddings.position_embeddings");
  if (positions == state.end() || positions->second.dim() != 3 || positions->second.numel() == 0 ||
      positions->second.size(1) < 2 || positions->second.size(2) % head_width != 0)
    return error(ErrorCode::invalid_data,
                 "not DINOv2 as the transformers library saves it: no usable 'embeddings.position_embeddings'");
  Dinov2Options options = {positions->second.size(2), 0, std::lround(std::sqrt(positions->second.size(1) - 1))};
  for (; options.layer_count == 0 || state.contains(text("encoder.layer.", options.layer_count, ".norm1.weight"));
       ++options.layer_count) {
    VISOR_TRY(detail::check_shape(state, text("encoder.layer.", options.layer_count, ".mlp.fc1.weight"),
                                  {4 * options.width, options.width}));
  }
  return options;
}

VISOR_API Dinov2::Dinov2(const Dinov2Options& options)
    : options_(options),
      class_token_(add_parameter("embeddings.cls_token", zeros({1, 1, options.width}))),
      positions_(add_parameter("embeddings.position_embeddings",
                               zeros({1, 1 + options.position_side * options.position_side, options.width}))),
      patch_projection_(add("embeddings.patch_embeddings.projection",
                            nn::Conv2d(3, options.width, {.kernel = patch_side, .stride = patch_side}))),
      norm_(add("layernorm", nn::LayerNorm(options.width, norm_epsilon))) {
  require(options.width % head_width == 0, "Dinov2: width must be a multiple of 64, found ", options.width);
  for (Index index = 0; index < options.layer_count; ++index)
    layers_.push_back(add(text("encoder.layer.", index), Layer(options.width)));
}

}  // namespace visor::vision
#endif
