// Sequential, and the parameter-free ops as modules to put in it.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "visor/nn/module.hpp"
#include "visor/ops/activations.hpp"
#include "visor/ops/spatial.hpp"

namespace visor::nn {

/// Applies modules in order. As in PyTorch, they are named by position: "0.weight", "2.bias".
class Sequential : public Module {
 public:
  template <class... Layers>
  explicit Sequential(Layers... layers) {
    (push_back(std::move(layers)), ...);
  }

  template <class Layer>
  void push_back(Layer layer) {
    layers_.push_back(std::make_unique<Layer>(add(text(layers_.size()), std::move(layer))));
  }
  Index size() const { return std::ssize(layers_); }
  const Module& operator[](Index position) const {
    require(position >= 0 && position < size(), "Sequential: there is no layer ", position, " among ", size());
    return *layers_[position];
  }

  Tensor forward(const Tensor& input) const override {
    Tensor x = input;
    for (const auto& layer : layers_) x = (*layer)(x);
    return x;
  }

 private:
  std::vector<std::unique_ptr<Module>> layers_;
};

/// Any function of one tensor.
class Lambda : public Module {
 public:
  explicit Lambda(std::function<Tensor(const Tensor&)> function) : function_(std::move(function)) {}
  Tensor forward(const Tensor& x) const override { return function_(x); }

 private:
  std::function<Tensor(const Tensor&)> function_;
};

struct ReLU : Lambda {
  ReLU() : Lambda(relu) {}
};
struct LeakyReLU : Lambda {
  explicit LeakyReLU(float slope = 0.01F) : Lambda([slope](const Tensor& x) { return leaky_relu(x, slope); }) {}
};
struct ELU : Lambda {
  explicit ELU(float alpha = 1) : Lambda([alpha](const Tensor& x) { return elu(x, alpha); }) {}
};
struct Tanh : Lambda {
  Tanh() : Lambda(visor::tanh) {}
};
struct Sigmoid : Lambda {
  Sigmoid() : Lambda(sigmoid) {}
};
struct GELU : Lambda {
  GELU() : Lambda(gelu) {}
};
struct SiLU : Lambda {
  SiLU() : Lambda(silu) {}
};
struct Hardsigmoid : Lambda {
  Hardsigmoid() : Lambda(hardsigmoid) {}
};
struct Hardswish : Lambda {
  Hardswish() : Lambda(hardswish) {}
};

/// Does nothing after eval().
class Dropout : public Module {
 public:
  explicit Dropout(float p = 0.5F) : p_(p) { require(p >= 0 && p <= 1, "Dropout: p must be within 0 to 1, found ", p); }
  Tensor forward(const Tensor& x) const override { return dropout(x, p_, p_ > 0 && is_training()); }

 private:
  float p_;
};

/// Takes options, or PyTorch's positional (kernel, stride = kernel, padding = 0). The first constructor is a template
/// and the second is not explicit, so that a braced list such as ({3, 2}) is not ambiguous.
template <Tensor (*pool)(const Tensor&, const PoolOptions&)>
struct Pool2d : Lambda {
  template <class = void>
  explicit Pool2d(const PoolOptions& o = {}) : Lambda([o](const Tensor& x) { return pool(x, o); }) {}
  Pool2d(std::integral auto kernel, std::optional<Index> stride = {}, Index padding = 0)
      : Pool2d(PoolOptions{kernel, stride.value_or(kernel), padding}) {}
};
struct MaxPool2d : Pool2d<max_pool2d> {
  using Pool2d::Pool2d;
};
struct AvgPool2d : Pool2d<avg_pool2d> {
  using Pool2d::Pool2d;
};

struct AdaptiveMaxPool2d : Lambda {
  explicit AdaptiveMaxPool2d(Size2 size) : Lambda([size](const Tensor& x) { return adaptive_max_pool2d(x, size); }) {}
};
struct AdaptiveAvgPool2d : Lambda {
  explicit AdaptiveAvgPool2d(Size2 size) : Lambda([size](const Tensor& x) { return adaptive_avg_pool2d(x, size); }) {}
};
struct Upsample : Lambda {
  explicit Upsample(Index factor, Interpolation mode = Interpolation::nearest)
      : Lambda([=](const Tensor& x) { return resize(x, {x.size(1) * factor, x.size(2) * factor}, mode); }) {}
};
/// Keeps the batch axis. Images come out channel by channel, as in PyTorch, so that the next Linear's weights are the
/// same in both libraries. After a Conv1d, transpose the last two axes first for the same effect.
struct Flatten : Lambda {
  Flatten() : Lambda([](const Tensor& x) { return flatten(x.dim() == 4 ? permute(x, {0, 3, 1, 2}) : x, 1); }) {}
};

}  // namespace visor::nn
