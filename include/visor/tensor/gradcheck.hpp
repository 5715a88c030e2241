#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <utility>
#include <vector>

#include "visor/tensor/backward.hpp"

namespace visor {

struct GradcheckOptions {
  float step = 1e-2F;        ///< fp32 rounding swamps much smaller ones; keep inputs this far from any kink
  double tolerance = 1e-2;   ///< relative
  double noise = 0;          ///< an absolute tolerance, in addition to the rounding error that gradcheck measures
  Index most_elements = 64;  ///< per input; a larger input has its largest gradient and others drawn at random
  std::uint64_t seed = 0;
};

/// Compares backward() with central differences, (L(x + h) - L(x - h)) / 2h, where L = sum(r f(inputs)) for random r.
/// Checks the inputs that require a gradient, whether f reads them from its argument or through a layer that holds
/// them. No input, no grad() and no running statistic of a batch norm is changed. If f returns a grad() made with
/// create_graph, this checks second derivatives.
VISOR_API Status gradcheck(const std::function<Tensor(const std::vector<Tensor>&)>& f,
                           const std::vector<Tensor>& inputs, const GradcheckOptions& options = {});

}  // namespace visor

#ifdef VISOR_DEFINITIONS
namespace visor {
namespace detail {

/// Until the end of the scope, every handle to each tensor refers to a leaf copy, which gradcheck may overwrite,
/// and layers on this thread keep their running statistics.
class TemporaryCopies {
 public:
  TemporaryCopies() = default;
  TemporaryCopies(const TemporaryCopies&) = delete;
  TemporaryCopies& operator=(const TemporaryCopies&) = delete;
  ~TemporaryCopies() {
    for (auto& [data, original] : originals_) *data = std::move(original);
    is_checking_gradients = was_checking_gradients_;
  }

  void substitute_copy(const Tensor& x) {
    if (!originals_.try_emplace(&x.impl(), x.impl()).second) return;
    const bool has_optimizer = x.impl().node->has_optimizer;
    x.impl() = copy_of(x).requires_grad_().impl();
    x.impl().node->has_optimizer = has_optimizer;
  }

 private:
  std::map<TensorData*, TensorData> originals_;
  bool was_checking_gradients_ = std::exchange(is_checking_gradients, true);
};

/// Compares one input's gradient g with L(x + d) - L(x - d), which is 2 g.d up to rounding and terms in d^3.
class GradientChecker {
 public:
  /// `loss_rounding` is the error of compute_loss() from rounding each output to fp32.
  GradientChecker(std::function<double()> compute_loss, double loss_rounding, Tensor input, const Tensor& gradient,
                  const GradcheckOptions& options)
      : compute_loss_(std::move(compute_loss)),
        input_(std::move(input)),
        values_(input_.to_vector()),
        gradient_(gradient.to_vector()),
        options_(options),
        rng_(Rng(options.seed).fork(0)),
        noise_(loss_rounding) {}

  Status check() {
    const Index count = std::ssize(values_);
    Index largest = 0;
    for (Index i = 0; i < count; ++i) {
      if (!std::isfinite(gradient_[i]))
        return error(ErrorCode::numerical_error, "element ", i, ": backward() gives ", gradient_[i]);
      if (std::abs(gradient_[i]) > std::abs(gradient_[largest])) largest = i;
    }
    const double scale = 2.0 * options_.step * std::abs(gradient_[largest]);
    for (Index n = 0; n < std::min(count, options_.most_elements); ++n) {
      const Index i = count <= options_.most_elements ? n : n == 0 ? largest : rng_.below(count);
      std::vector<float> direction(count);
      direction[i] = 1;
      VISOR_TRY(check_direction(text("element ", i), direction, scale, options_.tolerance));
    }
    // One element's effect on a mean of many is lost in rounding, but the effect of all of them is not.
    return scale == 0 || noise_ > options_.tolerance * scale ? check_all_elements_at_once() : Status();
  }

  /// After a check() that resolved nothing: doubles the step until L responds to this input, and checks at that step.
  /// If L never responds, or does so abruptly as beyond a kink, the gradient is zero to within rounding.
  Status retry_with_larger_step() {
    constexpr int max_doublings = 14;
    std::vector<float> direction(values_.size());
    std::ranges::transform(gradient_, direction.begin(),
                           [this](float g) { return (g == 0 ? rng_.below(2) == 0 : g < 0) ? -1.F : 1.F; });
    const std::string problem = text("at step=", options_.step, " its finite differences are within rounding error");
    double previous = std::abs(compute_difference(direction, options_.step / 2).loss);
    for (int doublings = 0; doublings <= max_doublings; ++doublings) {
      const float step = std::ldexp(options_.step, doublings);
      const double response = std::abs(try_compute_difference(direction, step));
      if (!std::isfinite(response))
        return is_constant_ ? Status() : error(problem, ", and step=", step, " is outside the function's domain");
      if (response > 10 * noise_ && response > 10 * measure_noise_at(direction, step)) {
        if (response > 16 * (previous + noise_)) return {};
        options_.step = step;
        const Status status = check();
        return status ? status : error(problem, "; at step=", step, ", ", status.error());
      }
      previous = response;
    }
    return {};
  }

  /// Whether some difference stood out from the rounding error, so that a wrong gradient would have been detected.
  bool is_resolved() const { return is_resolved_; }
  /// Whether every difference, and the gradient along it, was exactly zero.
  bool is_constant() const { return is_constant_; }

 private:
  /// L at some point, and g.(point - x).
  struct Sample {
    double loss, linear_term;
  };

  /// Steps grow with elements above 100, which would otherwise absorb them.
  Sample sample_loss(const std::vector<float>& direction, float step) const {
    std::vector<float> point = values_;
    double linear_term = 0;
    for (std::size_t i = 0; i < point.size(); ++i) {
      if (direction[i] == 0) continue;
      point[i] += direction[i] * step * std::max(1.F, std::abs(point[i]) / 100);
      linear_term += (double{point[i]} - values_[i]) * gradient_[i];
    }
    map_into(input_, {Function::copy}, tensor(point, input_.shape(), input_.device()));
    const double loss = compute_loss_();
    map_into(input_, {Function::copy}, tensor(values_, input_.shape(), input_.device()));
    return {loss, linear_term};
  }

  Sample compute_difference(const std::vector<float>& direction, float step) const {
    const Sample ahead = sample_loss(direction, step), behind = sample_loss(direction, -step);
    return {ahead.loss - behind.loss, ahead.linear_term - behind.linear_term};
  }

  /// NaN if the function rejects the perturbed input.
  double try_compute_difference(const std::vector<float>& direction, float step) const {
    try {
      return compute_difference(direction, step).loss;
    } catch (const Exception&) {
      map_into(input_, {Function::copy}, tensor(values_, input_.shape(), input_.device()));
      return std::numeric_limits<double>::quiet_NaN();
    }
  }

  /// The rounding error of a difference at `step`, which grows with the step if the function cancels the input.
  double measure_noise_at(const std::vector<float>& direction, float step) {
    const double outer = compute_difference(direction, step).loss;
    double noise = 0;
    for (int trial = 0; trial < 4; ++trial) {
      const float offset = step * rng_.uniform(1.F / 128, 1.F / 32);
      const double centre = try_compute_difference(direction, step - offset);
      noise = std::max(noise, std::abs(outer - 2 * centre + try_compute_difference(direction, step - 2 * offset)));
    }
    return noise;
  }

  /// Over a tiny step L is linear, so its second difference is the rounding error inside the function.
  void measure_noise(const std::vector<float>& direction) {
    const double centre = sample_loss(direction, 0).loss;
    for (int trial = 0; trial < 6; ++trial) {
      const float step = options_.step * rng_.uniform(1.F / 128, 1.F / 32);
      const double sum = sample_loss(direction, step).loss + sample_loss(direction, -step).loss;
      noise_ = std::max(noise_, 3 * std::abs(sum - 2 * centre));
    }
  }

  /// `scale` is the size of a large difference in this input; the d^3 term may excuse `max_truncation` of it.
  Status check_direction(const std::string& name, const std::vector<float>& direction, double scale,
                         double max_truncation) {
    const auto [actual, predicted] = compute_difference(direction, options_.step);
    const double mismatch = std::abs(actual - predicted), magnitude = std::max(std::abs(actual), std::abs(predicted));
    const double tolerance = options_.tolerance * magnitude + 1e-4 * scale + 2 * options_.step * options_.noise;
    is_constant_ = is_constant_ && magnitude == 0;
    if (std::isfinite(actual) && mismatch <= tolerance) {
      is_resolved_ = is_resolved_ || magnitude > 10 * noise_;
      return {};
    }
    measure_noise(direction);
    // Halving the step removes 3/4 of the d^3 term.
    const double truncation = 2 * std::abs(actual - 2 * compute_difference(direction, options_.step / 2).loss);
    if (std::isfinite(actual + noise_) && mismatch <= tolerance + noise_ + std::min(truncation, max_truncation * scale))
      return {};
    return error(ErrorCode::numerical_error, name, ": backward() gives ", predicted / (2 * options_.step),
                 ", finite differences give ", actual / (2 * options_.step));
  }

  Status check_all_elements_at_once() {
    double sum_of_squares = 0;
    for (const double g : gradient_) sum_of_squares += g * g;
    const double scale = 2 * options_.step * std::sqrt(sum_of_squares);
    std::vector<float> direction(values_.size());
    for (int trial = 0; trial < 4; ++trial) {
      for (float& sign : direction) sign = rng_.below(2) == 0 ? -1 : 1;
      VISOR_TRY(check_direction("along a random direction", direction, scale, 10 * options_.tolerance));
    }
    std::ranges::transform(gradient_, direction.begin(), [](float g) { return g < 0 ? -1.F : 1.F; });
    return check_direction("along the gradient's signs", direction, scale, 10 * options_.tolerance);
  }

  std::function<double()> compute_loss_;
  Tensor input_;
  std::vector<float> values_, gradient_;
  GradcheckOptions options_;
  Rng rng_;
  double noise_;
  bool is_resolved_ = false, is_constant_ = true;
};

}  // namespace detail

VISOR_API Status gradcheck(const std::function<Tensor(const std::vector<Tensor>&)>& f,
                           const std::vector<Tensor>& inputs, const GradcheckOptions& options) {
  require(options.step > 0 && options.tolerance >= 0 && options.noise >= 0 && options.most_elements > 0,
          "gradcheck: step and most_elements must be positive, and tolerance and noise not negative");
  const auto is_checked = [](const Tensor& x) { return x.defined() && x.requires_grad() && x.numel() > 0; };
  detail::TemporaryCopies copies;
  for (const Tensor& input : inputs) {
    if (is_checked(input)) copies.substitute_copy(input);
  }
  Rng rng(options.seed);
  const Tensor y = f(inputs), r = randn(y.shape(), rng);
  std::vector<Tensor> checked_inputs;
  std::ranges::copy_if(inputs, std::back_inserter(checked_inputs), is_checked);
  std::map<const detail::Node*, Tensor> gradients;
  if (y.requires_grad()) {
    const std::vector<Tensor> found =
        grad({y}, checked_inputs, {.grad_outputs = {r.to(y.device())}, .retain_graph = true, .allow_unused = true});
    for (std::size_t k = 0; k < found.size(); ++k) {
      if (found[k].defined()) gradients[checked_inputs[k].impl().node.get()] = found[k];
    }
  }
  const auto has_gradient = [&](const Tensor& x) { return is_checked(x) && gradients.contains(x.impl().node.get()); };
  if (std::ranges::none_of(inputs, has_gradient))
    return error(ErrorCode::numerical_error, "gradcheck: the result depends on no input that requires a gradient");

  const auto compute_terms = [&] {
    const std::vector<float> outputs = f(inputs).to_vector();
    require(std::ssize(outputs) == r.numel(), "gradcheck: the result's size depends on the inputs' values");
    std::vector<double> terms(outputs.begin(), outputs.end());
    for (std::size_t i = 0; i < terms.size(); ++i) terms[i] *= r.read()[i];
    return terms;
  };
  const auto compute_loss = [&] {
    double loss = 0;
    for (const double term : compute_terms()) loss += term;
    return loss;
  };
  double sum_of_squares = 0;
  for (const double term : compute_terms()) sum_of_squares += term * term;
  const double loss_rounding = 4 * std::numeric_limits<float>::epsilon() * std::sqrt(sum_of_squares);

  bool is_resolved = false, is_constant = true;
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    const Tensor& x = inputs[k];
    if (!is_checked(x)) continue;
    const Tensor gradient = has_gradient(x) ? gradients[x.impl().node.get()] : zeros_like(x);
    detail::GradientChecker checker(compute_loss, loss_rounding, x, gradient, options);
    Status status = checker.check();
    if (status && !checker.is_resolved()) status = checker.retry_with_larger_step();
    if (!status) return error(ErrorCode::numerical_error, "gradcheck: input ", k, ", ", status.error());
    is_resolved = is_resolved || checker.is_resolved();
    is_constant = is_constant && checker.is_constant();
  }
  if (is_resolved || is_constant) return {};
  return error(ErrorCode::numerical_error, "gradcheck: at step=", options.step,
               " every finite difference is within the function's rounding error, ",
               "so nothing was checked; use a larger step, and a deterministic function");
}

}  // namespace visor
#endif
