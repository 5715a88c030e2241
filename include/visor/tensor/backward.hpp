// Reverse-mode differentiation: the chain rule, applied from the last op to the first.
#pragma once

#include <optional>
#include <vector>

#include "visor/tensor/tape.hpp"

namespace visor {

struct GradOptions {
  std::vector<Tensor> grad_outputs = {};  ///< one per output; may be left out for outputs of one element
  std::optional<bool> retain_graph = {};  ///< keeps the tape for another pass; by default, create_graph
  bool create_graph = false;              ///< puts the gradients on the tape, so that they can be differentiated
  bool allow_unused = false;              ///< an input that no output depends on gets an undefined tensor
};

/// The gradient of the outputs' sum for each input, which need not be a leaf. No grad() is changed.
VISOR_API std::vector<Tensor> grad(const std::vector<Tensor>& outputs, const std::vector<Tensor>& inputs,
                                   const GradOptions& options = {});
template <std::same_as<Tensor> Output>
Tensor grad(const Output& output, const Output& input, const GradOptions& options = {}) {
  return grad(std::vector{output}, std::vector{input}, options)[0];
}

namespace detail {
VISOR_API void run_backward(const Tensor& output, const Tensor& gradient, bool retain_graph);

/// The gradients of compute(inputs), on the tape. An op with a fused gradient kernel gets its higher derivatives so,
/// from its definition in simpler ops.
VISOR_API Gradients differentiate(const std::function<Tensor(const std::vector<Tensor>&)>& compute,
                                  std::vector<Tensor> inputs, const Tensor& dy, const Needs& needs);
}  // namespace detail

/// Adds d(this)/d(leaf) to the grad() of every leaf. A tensor of several elements needs its own `gradient` given.
inline void Tensor::backward(const Tensor& gradient, bool retain_graph) const {
  detail::run_backward(*this, gradient, retain_graph);
}

}  // namespace visor

#ifdef VISOR_DEFINITIONS
#include "visor/tensor/backward_queue.hpp"

namespace visor {
namespace detail {

/// The gradient that a pass starts from.
inline Tensor make_seed_gradient(const char* caller, const Tensor& output, const Tensor& gradient) {
  require(output.requires_grad(), caller, ": this tensor depends on nothing that requires a gradient");
  require(gradient.defined() ? gradient.shape() == output.shape() : output.numel() == 1, caller,
          ": expected one element or a gradient of shape ", output.shape());
  common_device(caller, output, gradient);
  if (!gradient.defined()) return ones(output.shape(), output.device());
  Tensor seed = gradient.dtype() == DType::float32 ? gradient.detach() : copy_as(gradient, DType::float32);
  if (tape_is_on) seed.impl().node = gradient.impl().node;
  return seed;
}

VISOR_API void run_backward(const Tensor& output, const Tensor& gradient, bool retain_graph) {
  const NoGrad no_grad;
  BackwardQueue queue(retain_graph);
  Tensor seed = make_seed_gradient("backward", output, gradient);
  queue.accumulate_gradient(output.impl().node, std::move(seed));
  queue.run();
}

VISOR_API Gradients differentiate(const std::function<Tensor(const std::vector<Tensor>&)>& compute,
                                  std::vector<Tensor> inputs, const Tensor& dy, const Needs& needs) {
  // Each input gets a node of its own. One input may depend on another, and these are partial derivatives.
  std::vector<Tensor> targets;
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    if (!needs[k]) continue;
    const auto pass_through = [](const Tensor& gradient, const Needs&) { return Gradients{gradient}; };
    inputs[k] = record("alias", {inputs[k]}, inputs[k].detach(), pass_through, Derivatives::all);
    targets.push_back(inputs[k]);
  }
  const std::vector<Tensor> found = grad({compute(inputs)}, targets, {.grad_outputs = {dy}, .create_graph = true});
  Gradients gradients(inputs.size());
  auto next = found.begin();
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    if (needs[k]) gradients[k] = *next++;
  }
  return gradients;
}

}  // namespace detail

VISOR_API std::vector<Tensor> grad(const std::vector<Tensor>& outputs, const std::vector<Tensor>& inputs,
                                   const GradOptions& options) {
  require(options.grad_outputs.empty() || options.grad_outputs.size() == outputs.size(), "grad: expected ",
          outputs.size(), " grad_outputs, found ", options.grad_outputs.size());
  for (std::size_t k = 0; k < inputs.size(); ++k)
    require(inputs[k].requires_grad(), "grad: input ", k, " does not require a gradient");
  const GradMode mode(options.create_graph);
  detail::BackwardQueue queue(options.retain_graph.value_or(options.create_graph));
  queue.restrict_to_targets(outputs, inputs);
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    Tensor seed = detail::make_seed_gradient("grad", outputs[k],
                                             options.grad_outputs.empty() ? Tensor() : options.grad_outputs[k]);
    queue.accumulate_gradient(outputs[k].impl().node, std::move(seed));
  }
  queue.run();

  std::vector<Tensor> gradients;
  for (const Tensor& input : inputs) {
    gradients.push_back(queue.get_target_gradient(input));
    require(gradients.back().defined() || options.allow_unused, "grad: no output depends on input ",
            gradients.size() - 1, "; set allow_unused if that is intended");
  }
  return gradients;
}

}  // namespace visor
#endif
