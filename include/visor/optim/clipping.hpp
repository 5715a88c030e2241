#pragma once

#include <cmath>
#include <vector>

#include "visor/ops/in_place.hpp"
#include "visor/ops/reductions.hpp"

namespace visor::optim {

/// Scales the gradients so that their joint Euclidean norm is at most max_norm, and returns the norm that they had.
/// The result is a tensor, so that a GPU need not be waited for; there, a norm above 1.8e19 zeroes the gradients.
VISOR_API Tensor clip_grad_norm_(const std::vector<Tensor>& parameters, float max_norm);

/// Clamps every element of the gradients to [-limit, limit].
VISOR_API void clip_grad_value_(const std::vector<Tensor>& parameters, float limit);

}  // namespace visor::optim

#ifdef VISOR_DEFINITIONS
#include "visor/optim/parameter_list.hpp"

namespace visor::detail {

/// The Euclidean norm of all the elements of some dense tensors, of which none is empty.
inline Tensor compute_joint_norm(const std::vector<Tensor>& tensors) {
  constexpr Index run = 2048;  // elements whose squares make one partial sum
  Index part_count = 0;
  for (const Tensor& x : tensors) part_count += divide_up(x.numel(), run);
  const Tensor partial_sums = empty({part_count}, tensors[0].device());
  float* destination = partial_sums.write();
  for (const Tensor& x : tensors) {
    kernels_for(x).reduce({backend::Reduction::sum_of_squares, {1, x.numel(), 1}, std::min(run, x.numel())}, x.read(),
                          destination);
    destination += divide_up(x.numel(), run);
  }
  return sqrt(sum(partial_sums));
}

/// Clips CPU gradients whose sum of squares overflows, by way of copies that are 2^80 times smaller.
inline Tensor clip_large_gradients(const std::vector<Tensor>& gradients, float max_norm) {
  std::vector<Tensor> scaled(gradients.size());
  std::ranges::transform(gradients, scaled.begin(), [](const Tensor& g) { return g * 0x1p-80F; });
  const Tensor scaled_norm = compute_joint_norm(scaled);
  Tensor norm = scaled_norm * 0x1p80F;
  if (norm.item() <= max_norm) return norm;
  for (std::size_t k = 0; k < gradients.size(); ++k) copy_(gradients[k], scaled[k] / scaled_norm * max_norm);
  return norm;
}

}  // namespace visor::detail

namespace visor::optim {

VISOR_API Tensor clip_grad_norm_(const std::vector<Tensor>& parameters, float max_norm) {
  require(max_norm > 0, "clip_grad_norm_: max_norm must be positive, found ", max_norm);
  std::vector<Tensor> gradients;
  for (const Tensor& parameter : detail::remove_duplicates(parameters)) {
    if (!parameter.grad().defined() || parameter.numel() == 0) continue;
    detail::common_device("clip_grad_norm_", parameters[0], parameter);
    gradients.push_back(parameter.grad());
  }
  if (gradients.empty()) return zeros({});
  Tensor norm = detail::compute_joint_norm(gradients);
  if (norm.device() == Device::cpu) {
    if (std::isinf(norm.item())) return detail::clip_large_gradients(gradients, max_norm);
    if (norm.item() <= max_norm) return norm;
  }
  const Tensor scale = clamp(max_norm / (norm + 1e-6F), 0, 1);
  for (const Tensor& g : gradients) detail::map_into(g, {detail::Function::multiply}, g, scale);
  return norm;
}

VISOR_API void clip_grad_value_(const std::vector<Tensor>& parameters, float limit) {
  require(limit >= 0, "clip_grad_value_: limit must not be negative, found ", limit);
  for (const Tensor& parameter : parameters) {
    if (parameter.grad().defined()) copy_(parameter.grad(), clamp(parameter.grad(), -limit, limit));
  }
}

}  // namespace visor::optim
#endif
