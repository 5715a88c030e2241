// PyTorch's initialisers. They overwrite a parameter in place, on any device, from the same numbers.
#pragma once

#include <cmath>

#include "visor/ops/elementwise.hpp"
#include "visor/ops/in_place.hpp"

namespace visor::nn::init {

/// While one exists on this thread, the random initialisers do nothing: for a model that is about to be loaded.
class Skip {
 public:
  Skip() { ++depth; }
  Skip(const Skip&) = delete;
  Skip& operator=(const Skip&) = delete;
  ~Skip() { --depth; }
  static bool active() { return depth > 0; }

 private:
  static inline thread_local int depth = 0;
};

inline void constant_(const Tensor& x, float value) { fill_(x.detach(), value); }
inline void zeros_(const Tensor& x) { constant_(x, 0); }
inline void ones_(const Tensor& x) { constant_(x, 1); }

inline void uniform_(const Tensor& x, float low, float high, Rng& rng = default_rng()) {
  require(low <= high && std::isfinite(high - low), "uniform_: expected finite low <= high, found ", low, " and ",
          high);
  if (!Skip::active()) copy_(x.detach(), affine(rand(x.shape(), rng), high - low, low));
}
inline void normal_(const Tensor& x, float mean, float deviation, Rng& rng = default_rng()) {
  detail::check_not_negative("normal_", "deviation", deviation);
  if (!Skip::active()) copy_(x.detach(), affine(randn(x.shape(), rng), deviation, mean));
}

/// For a weight [out, ..., in]: the inputs of one output, and the outputs of one input.
inline float fan_in(const Tensor& weight) {
  require(weight.dim() >= 2, "fan_in: an initialiser needs a weight of two or more axes, found shape ", weight.shape());
  return static_cast<float>(weight.shape().product(1, weight.dim()));
}
inline float fan_out(const Tensor& weight) { return static_cast<float>(weight.shape().product(0, weight.dim() - 1)); }

/// Glorot and Bengio: variance gain^2 2 / (fan_in + fan_out). U(-a, a) has variance a^2 / 3.
inline void xavier_uniform_(const Tensor& weight, float gain = 1, Rng& rng = default_rng()) {
  const float bound = gain * std::sqrt(6 / (fan_in(weight) + fan_out(weight)));
  uniform_(weight, -bound, bound, rng);
}
inline void xavier_normal_(const Tensor& weight, float gain = 1, Rng& rng = default_rng()) {
  normal_(weight, 0, gain * std::sqrt(2 / (fan_in(weight) + fan_out(weight))), rng);
}

/// He et al.: variance 2 / ((1 + slope^2) fan_in), for a rectifier with that negative slope.
inline void kaiming_uniform_(const Tensor& weight, float slope = 0, Rng& rng = default_rng()) {
  const float bound = std::sqrt(6 / ((1 + slope * slope) * fan_in(weight)));
  uniform_(weight, -bound, bound, rng);
}
inline void kaiming_normal_(const Tensor& weight, float slope = 0, Rng& rng = default_rng()) {
  normal_(weight, 0, std::sqrt(2 / ((1 + slope * slope) * fan_in(weight))), rng);
}

}  // namespace visor::nn::init
