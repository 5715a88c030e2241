// Layers with parameters. They start as PyTorch's do: uniform within 1 / sqrt(fan_in).
#pragma once

#include <cmath>
#include <concepts>
#include <mutex>

#include "visor/nn/init.hpp"
#include "visor/nn/module.hpp"
#include "visor/ops/activations.hpp"
#include "visor/ops/conv.hpp"
#include "visor/ops/norm.hpp"

namespace visor::detail {

inline void check_norm_options(const char* layer, Index channels, float eps) {
  require(channels > 0, layer, ": channels must be positive, found ", channels);
  check_not_negative(layer, "eps", eps);
}

/// The channels in each of `groups` groups.
inline Index divide_channels(const char* layer, Index channels, Index other_channels, Index groups) {
  require(groups > 0 && channels % groups == 0 && other_channels % groups == 0, layer, ": groups=", groups,
          " must divide both channel counts, ", channels, " and ", other_channels);
  return channels / groups;
}

inline void check_channels(const char* layer, const Tensor& x, Index channels) {
  require(x.dim() == 4 && x.size(3) == channels, layer, ": expected images [batch, height, width, ", channels,
          "], found ", x.shape());
}

}  // namespace visor::detail

namespace visor::nn {

class WeightAndBias : public Module {
 public:
  Tensor weight, bias;

 protected:
  VISOR_API WeightAndBias(const Shape& shape, Index outputs, bool has_bias);
};

#ifdef VISOR_DEFINITIONS
VISOR_API WeightAndBias::WeightAndBias(const Shape& shape, Index outputs, bool has_bias) {
  weight = add_parameter("weight", empty(shape), shape.rank() > 2);
  require(weight.numel() > 0, "a layer cannot have the weight shape ", shape);
  const float bound = 1 / std::sqrt(init::fan_in(weight));
  init::uniform_(weight, -bound, bound);
  bias = has_bias ? add_parameter("bias", empty({outputs})) : omit_parameter();
  if (has_bias) init::uniform_(bias, -bound, bound);
}
#endif

struct LinearOptions {
  bool bias = true;
  Activation activation = {};
};

class Linear : public WeightAndBias {
 public:
  Linear(Index in, Index out, const LinearOptions& options = {})
      : WeightAndBias({out, in}, out, options.bias), activation(options.activation) {}
  Linear(Index in, Index out, std::same_as<bool> auto has_bias) : Linear(in, out, {.bias = has_bias}) {}
  Tensor forward(const Tensor& x) const override {
    return run_as_layer([&] { return linear(x, weight, bias, activation); });
  }

  Activation activation;
};

struct Conv2dOptions {
  Size2 kernel = 3, stride = 1, padding = 0, dilation = 1;
  Border border = Border::zero;
  Index groups = 1;
  bool bias = true;
  Activation activation = {};
};

class Conv2d : public WeightAndBias {
 public:
  Conv2d(Index in, Index out, const Conv2dOptions& o = {})
      : WeightAndBias({out, o.kernel.height, o.kernel.width, detail::divide_channels("Conv2d", in, out, o.groups)}, out,
                      o.bias),
        options{o.stride, o.padding, o.dilation, o.border, o.groups, o.activation} {}
  /// PyTorch's positional arguments.
  Conv2d(Index in, Index out, std::convertible_to<Size2> auto kernel) : Conv2d(in, out, kernel, 1) {}
  Conv2d(Index in, Index out, Size2 kernel, Size2 stride, Size2 padding = 0, Size2 dilation = 1, Index groups = 1,
         bool has_bias = true)
      : Conv2d(in, out, Conv2dOptions{kernel, stride, padding, dilation, Border::zero, groups, has_bias}) {}
  Tensor forward(const Tensor& x) const override {
    return run_as_layer([&] { return conv2d(x, weight, bias, options); });
  }

  ConvOptions options;
};

struct Conv1dLayerOptions {
  Index kernel = 3, stride = 1, padding = 0, dilation = 1;
  Border border = Border::zero;
  Index groups = 1;
  bool bias = true;
  Activation activation = {};
};

/// Takes [batch, length, channels].
class Conv1d : public WeightAndBias {
 public:
  Conv1d(Index in, Index out, const Conv1dLayerOptions& o = {})
      : WeightAndBias({out, o.kernel, detail::divide_channels("Conv1d", in, out, o.groups)}, out, o.bias),
        options{o.stride, o.padding, o.dilation, o.border, o.groups, o.activation} {}
  Conv1d(Index in, Index out, std::integral auto kernel, Index stride = 1, Index padding = 0, Index dilation = 1,
         Index groups = 1, bool has_bias = true)
      : Conv1d(in, out, Conv1dLayerOptions{kernel, stride, padding, dilation, Border::zero, groups, has_bias}) {}
  Tensor forward(const Tensor& x) const override {
    return run_as_layer([&] { return conv1d(x, weight, bias, options); });
  }

  Conv1dOptions options;
};

struct ConvTranspose2dOptions {
  Size2 kernel = 3, stride = 1, padding = 0, output_padding = 0, dilation = 1;
  Index groups = 1;
  bool bias = true;
  Activation activation = {};
};

class ConvTranspose2d : public WeightAndBias {
 public:
  ConvTranspose2d(Index in, Index out, const ConvTranspose2dOptions& o = {})
      : WeightAndBias(
            {in, o.kernel.height, o.kernel.width, detail::divide_channels("ConvTranspose2d", out, in, o.groups)}, out,
            o.bias),
        options{o.stride, o.padding, o.output_padding, o.dilation, o.groups, o.activation} {}
  ConvTranspose2d(Index in, Index out, std::convertible_to<Size2> auto kernel) : ConvTranspose2d(in, out, kernel, 1) {}
  ConvTranspose2d(Index in, Index out, Size2 kernel, Size2 stride, Size2 padding = 0, Size2 output_padding = 0,
                  Index groups = 1, bool has_bias = true, Size2 dilation = 1)
      : ConvTranspose2d(in, out,
                        ConvTranspose2dOptions{kernel, stride, padding, output_padding, dilation, groups, has_bias}) {}
  Tensor forward(const Tensor& x) const override {
    return run_as_layer([&] { return conv_transpose2d(x, weight, bias, options); });
  }

  ConvTransposeOptions options;
};

struct EmbeddingOptions {
  std::optional<Index> padding_idx = {};  ///< this row starts at zero, and gets no gradient
};

/// A table of `count` rows, which start standard normal.
class Embedding : public Module {
 public:
  Embedding(Index count, Index width, const EmbeddingOptions& o = {})
      : weight(add_parameter("weight", empty({count, width}))), options(o) {
    init::normal_(weight, 0, 1);
    if (o.padding_idx) init::zeros_(select(weight.detach(), 0, *o.padding_idx));
  }
  Tensor forward(const Tensor& indices) const override {
    return run_as_layer([&] { return embedding(indices, weight, options.padding_idx); });
  }

  Tensor weight;
  EmbeddingOptions options;
};

struct InstanceNorm2dOptions {
  float eps = 1e-5F;
  bool affine = false;  ///< learn a scale and a shift per channel
  Activation activation = {};
};

/// Always uses the statistics of the image at hand, so there is no training or evaluation mode.
class InstanceNorm2d : public Module {
 public:
  explicit InstanceNorm2d(Index channels, const InstanceNorm2dOptions& o = {})
      : options{.eps = o.eps, .activation = o.activation}, channels_(channels) {
    detail::check_norm_options("InstanceNorm2d", channels, o.eps);
    options.weight = o.affine ? add_parameter("weight", ones({channels})) : omit_parameter();
    options.bias = o.affine ? add_parameter("bias", zeros({channels})) : omit_parameter();
  }
  Tensor forward(const Tensor& x) const override {
    return run_as_layer([&] {
      detail::check_channels("InstanceNorm2d", x, channels_);
      require(x.size(1) * x.size(2) > 1, "InstanceNorm2d: expected more than one pixel, found shape ", x.shape());
      return instance_norm(x, options);
    });
  }

  NormOptions options;

 private:
  Index channels_;
};

/// Normalises the last axis, or the last axes, whose sizes it is given.
class LayerNorm : public Module {
 public:
  explicit LayerNorm(Index width, float epsilon = 1e-5F) : LayerNorm({width}, epsilon) {}
  explicit LayerNorm(std::initializer_list<Index> shape, float epsilon = 1e-5F)
      : weight(add_parameter("weight", ones(shape))), bias(add_parameter("bias", zeros(shape))), eps(epsilon) {
    detail::check_norm_options("LayerNorm", weight.numel(), eps);
  }
  Tensor forward(const Tensor& x) const override {
    return run_as_layer([&] { return layer_norm(x, weight, bias, eps); });
  }

  Tensor weight, bias;
  float eps;
};

struct GroupNormOptions {
  float eps = 1e-5F;
  bool affine = true;
};

class GroupNorm : public Module {
 public:
  GroupNorm(Index group_count, Index channels, const GroupNormOptions& o = {})
      : weight(o.affine ? add_parameter("weight", ones({channels})) : omit_parameter()),
        bias(o.affine ? add_parameter("bias", zeros({channels})) : omit_parameter()),
        group_count_(group_count),
        channels_(channels),
        eps_(o.eps) {
    detail::check_norm_options("GroupNorm", channels, o.eps);
    detail::divide_channels("GroupNorm", channels, channels, group_count);
  }
  Tensor forward(const Tensor& x) const override {
    return run_as_layer([&] {
      require(x.size(-1) == channels_, "GroupNorm: expected [batch, ..., ", channels_, "], found ", x.shape());
      return group_norm(x, group_count_, weight, bias, eps_);
    });
  }

  Tensor weight, bias;

 private:
  Index group_count_, channels_;
  float eps_;
};

struct BatchNorm2dOptions {
  float eps = 1e-5F, momentum = 0.1F;
  Activation activation = {};
};

/// In training it uses the batch's statistics, and keeps running averages of them. After eval() it uses those.
class BatchNorm : public Module {
 public:
  Tensor weight, bias, running_mean, running_var;
  BatchNorm2dOptions options;

 protected:
  VISOR_API BatchNorm(const char* layer, Index channels, const BatchNorm2dOptions& o);
  VISOR_API Tensor normalize(const Tensor& x) const;

 private:
  VISOR_API Tensor normalize_with_batch_statistics(const Tensor& x) const;

  Tensor batch_count_;
  std::unique_ptr<std::mutex> statistics_mutex_ = std::make_unique<std::mutex>();
};

/// Takes [batch, channels] or [batch, length, channels].
class BatchNorm1d : public BatchNorm {
 public:
  explicit BatchNorm1d(Index channels, const BatchNorm2dOptions& o = {}) : BatchNorm("BatchNorm1d", channels, o) {}
  Tensor forward(const Tensor& x) const override {
    return run_as_layer([&] {
      require((x.dim() == 2 || x.dim() == 3) && x.size(-1) == weight.numel(), "BatchNorm1d: expected [batch, ",
              weight.numel(), "] or [batch, length, ", weight.numel(), "], found ", x.shape());
      return normalize(x);
    });
  }
};

class BatchNorm2d : public BatchNorm {
 public:
  explicit BatchNorm2d(Index channels, const BatchNorm2dOptions& o = {}) : BatchNorm("BatchNorm2d", channels, o) {}
  Tensor forward(const Tensor& x) const override {
    return run_as_layer([&] {
      detail::check_channels("BatchNorm2d", x, weight.numel());
      return normalize(x);
    });
  }
};

#ifdef VISOR_DEFINITIONS
VISOR_API BatchNorm::BatchNorm(const char* layer, Index channels, const BatchNorm2dOptions& o)
    : weight(add_parameter("weight", ones({channels}))),
      bias(add_parameter("bias", zeros({channels}))),
      running_mean(add_buffer("running_mean", zeros({channels}))),
      running_var(add_buffer("running_var", ones({channels}))),
      options(o),
      batch_count_(add_buffer("num_batches_tracked", zeros({}))) {
  detail::check_norm_options(layer, channels, o.eps);
  require(o.momentum >= 0 && o.momentum <= 1, layer, ": momentum must be within 0 to 1, found ", o.momentum);
}

VISOR_API Tensor BatchNorm::normalize(const Tensor& x) const {
  const detail::OpScope scope("batch_norm");
  Tensor y;
  if (is_training()) {
    y = normalize_with_batch_statistics(x);
  } else {
    const Tensor scale = weight / sqrt(running_var + options.eps);
    y = x * scale + (bias - running_mean * scale);
    if (options.activation.kind != Activation::none) y = activate(y, options.activation);
  }
  if (scope.is_observed()) scope.report({y}, {x, weight, bias});
  return y;
}

VISOR_API Tensor BatchNorm::normalize_with_batch_statistics(const Tensor& x) const {
  Tensor statistics;
  Tensor y = batch_norm(x, {weight, bias, options.eps, options.activation, {}, &statistics});
  const auto count = static_cast<float>(x.shape().product(0, x.dim() - 1));
  if (count == 0 || detail::is_checking_gradients) return y;
  const Tensor both = select(statistics, 0, 0), variance = relu(pow(select(both, 0, 1), -2) - options.eps);
  const std::scoped_lock lock(*statistics_mutex_);
  add_(running_mean, options.momentum * (select(both, 0, 0) - running_mean));
  add_(running_var, options.momentum * (variance * (count / (count - 1)) - running_var));  // the unbiased estimate
  copy_(batch_count_, batch_count_ + 1);
  return y;
}
#endif

}  // namespace visor::nn
