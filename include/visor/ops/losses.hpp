// Losses of a prediction against a target of the same shape. Broadcasting here is nearly always a mistake, so it fails.
#pragma once

#include "visor/ops/activations.hpp"
#include "visor/ops/indexing.hpp"

namespace visor {

enum class Reduce { mean, sum, none };

/// |prediction - target|
VISOR_API Tensor l1_loss(const Tensor& prediction, const Tensor& target, Reduce reduce = Reduce::mean);
/// (prediction - target)^2
VISOR_API Tensor mse_loss(const Tensor& prediction, const Tensor& target, Reduce reduce = Reduce::mean);
/// e^2 / 2 while |e| <= delta, and delta (|e| - delta / 2) beyond.
VISOR_API Tensor huber_loss(const Tensor& prediction, const Tensor& target, float delta = 1,
                            Reduce reduce = Reduce::mean);
/// -target ln p - (1 - target) ln(1 - p), for a probability p.
VISOR_API Tensor binary_cross_entropy(const Tensor& probability, const Tensor& target, Reduce reduce = Reduce::mean);
/// The same with p = sigmoid(logit), and accurate for large logits.
VISOR_API Tensor binary_cross_entropy_with_logits(const Tensor& logit, const Tensor& target,
                                                  Reduce reduce = Reduce::mean);
/// -ln softmax(logits)[label], with logits [..., classes] and labels [...]. Labels equal to `ignore` count for nothing,
/// in the mean too.
VISOR_API Tensor cross_entropy(const Tensor& logits, const Tensor& labels, Reduce reduce = Reduce::mean,
                               Index ignore = -100);

}  // namespace visor

#ifdef VISOR_DEFINITIONS
namespace visor {
namespace detail {

inline void check_same_shape(const char* name, const Tensor& prediction, const Tensor& target) {
  require(prediction.shape() == target.shape(), name, ": the prediction is ", prediction.shape(), " but the target is ",
          target.shape());
}

inline Tensor reduce_losses(const Tensor& losses, Reduce reduce) {
  if (reduce == Reduce::none) return losses;
  return reduce == Reduce::sum ? sum(losses) : mean(losses);
}

inline Tensor apply_loss(const char* name, const Formula& f, const Tensor& prediction, const Tensor& target,
                         Reduce reduce, SlopeRule slope_rule) {
  check_same_shape(name, prediction, target);
  return reduce_losses(apply_function(name, f, prediction, target, slope_rule), reduce);
}

/// On CUDA, where checking would stall the queue, the loss is NaN instead. A NaN passes on to the loss everywhere.
inline void check_probabilities(const char* name, const char* parameter, const Tensor& x, const char* hint = "") {
  if (x.device() != Device::cpu) return;
  const OpScope scope(name);
  const Tensor values = x.dtype() == DType::float32 ? dense(x) : copy_as(x, DType::float32);
  for (const float value : values.data())
    require(!(value < 0 || value > 1), name, ": ", parameter, " must be within 0 to 1, found ", value, hint);
}

}  // namespace detail

VISOR_API Tensor l1_loss(const Tensor& prediction, const Tensor& target, Reduce reduce) {
  return detail::apply_loss("l1_loss", {detail::Function::absolute_error}, prediction, target, reduce,
                            detail::compute_constant_slope);
}

VISOR_API Tensor mse_loss(const Tensor& prediction, const Tensor& target, Reduce reduce) {
  detail::check_same_shape("mse_loss", prediction, target);
  return detail::reduce_losses(detail::square_difference("mse_loss", prediction, target), reduce);
}

VISOR_API Tensor huber_loss(const Tensor& prediction, const Tensor& target, float delta, Reduce reduce) {
  require(delta > 0, "huber_loss: delta must be positive, found ", delta);
  const auto slope_rule = [](const detail::SlopeArguments& v) {
    return clamp(v.is_for_a ? v.a - v.b : v.b - v.a, -v.formula.p, v.formula.p);
  };
  return detail::apply_loss("huber_loss", {detail::Function::huber, delta}, prediction, target, reduce, slope_rule);
}

VISOR_API Tensor binary_cross_entropy(const Tensor& probability, const Tensor& target, Reduce reduce) {
  const char* name = "binary_cross_entropy";
  detail::check_probabilities(name, "probability", probability, "; for logits use binary_cross_entropy_with_logits");
  detail::check_probabilities(name, "target", target);
  const auto slope_rule = [](const detail::SlopeArguments& v) {
    if (v.is_for_a) return (v.a - v.b) / clamp(v.a * (1 - v.a), 1e-12F, INFINITY);
    return clamp(log(1 - v.a), -100, 0) - clamp(log(v.a), -100, 0);
  };
  return detail::apply_loss(name, {detail::Function::binary_cross_entropy}, probability, target, reduce, slope_rule);
}

VISOR_API Tensor binary_cross_entropy_with_logits(const Tensor& logit, const Tensor& target, Reduce reduce) {
  const char* name = "binary_cross_entropy_with_logits";
  detail::check_probabilities(name, "target", target);
  const auto slope_rule = [](const detail::SlopeArguments& v) { return v.is_for_a ? sigmoid(v.a) - v.b : -v.a; };
  return detail::apply_loss(name, {detail::Function::logit_cross_entropy}, logit, target, reduce, slope_rule);
}

VISOR_API Tensor cross_entropy(const Tensor& logits, const Tensor& labels, Reduce reduce, Index ignore) {
  Shape expected = logits.shape();
  expected.erase(expected.axis(-1, "cross_entropy"));
  require(labels.shape() == expected, "cross_entropy: logits ", logits.shape(), " need labels ", expected, ", found ",
          labels.shape());
  const Tensor is_counted = 1 - eq(labels, full({}, static_cast<float>(ignore), labels.device()));
  const Tensor indices = labels * is_counted;
  detail::check_indices("cross_entropy", "label", indices, logits.size(-1));
  const Tensor log_probabilities = squeeze(gather(log_softmax(logits), -1, unsqueeze(indices, -1)), -1);
  const Tensor losses = detail::keep_if("cross_entropy", -log_probabilities, is_counted);
  if (reduce != Reduce::mean || losses.numel() == 0) return detail::reduce_losses(losses, reduce);
  return sum(losses) / maximum(sum(is_counted), ones({}, labels.device()));
}

}  // namespace visor
#endif
