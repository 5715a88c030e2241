// Data-parallel training: each process, or rank, works on its own samples, and all take the same update.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "visor/tensor/tensor.hpp"

namespace visor::train {

/// The processes of one run; by default, this one alone. mpi.hpp makes larger ones. All must make the same calls.
struct Group {
  Index rank = 0, size = 1;
  /// Replace each element by its sum over the ranks.
  void (*sum_floats)(std::span<float>) = [](std::span<float>) {};
  void (*sum)(std::span<double>) = [](std::span<double>) {};
  /// Gathers each rank's bytes on rank 0; the other ranks get an empty list.
  std::vector<std::string> (*gather)(std::string_view) = [](std::string_view bytes) {
    return std::vector{std::string(bytes)};
  };

  /// All-gathers `value`; element i is from rank i.
  std::vector<double> all_gather(double value) const;

  /// The mean over the ranks, on x's device.
  Tensor mean(const Tensor& x) const;

  /// The mean of the ranks' gradients is the gradient of their combined batch. One flat buffer makes it one message.
  void average_gradients(const std::vector<Tensor>& parameters) const;
};

}  // namespace visor::train

#ifdef VISOR_TRAINER_DEFINITIONS

#include "visor/ops/elementwise.hpp"
#include "visor/ops/in_place.hpp"
#include "visor/ops/indexing.hpp"

namespace visor::train {

VISOR_API std::vector<double> Group::all_gather(double value) const {
  std::vector<double> values(size);
  values[rank] = value;
  sum(values);
  return values;
}

VISOR_API Tensor Group::mean(const Tensor& x) const {
  if (size == 1) return x;
  const Tensor total = x.detach().to(Device::cpu) * (1 / static_cast<float>(size));
  sum_floats({total.write(), static_cast<std::size_t>(total.numel())});
  return total.to(x.device());
}

VISOR_API void Group::average_gradients(const std::vector<Tensor>& parameters) const {
  if (size == 1) return;
  std::vector<Tensor> gradients;
  for (const Tensor& parameter : parameters) {
    if (parameter.grad().defined()) gradients.push_back(flatten(parameter.grad()));
  }
  const Tensor averaged = mean(cat(gradients));
  Index first = 0;
  for (const Tensor& gradient : gradients) {
    copy_(gradient, slice(averaged, 0, first, first + gradient.numel()));
    first += gradient.numel();
  }
}

}  // namespace visor::train
#endif
