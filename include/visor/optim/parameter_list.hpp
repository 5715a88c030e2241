#pragma once

#include <set>
#include <vector>

#include "visor/tensor/tensor.hpp"

namespace visor::detail {

/// Keeps each tensor's first occurrence: the joined lists of two networks repeat the parameters that they share.
inline std::vector<Tensor> remove_duplicates(const std::vector<Tensor>& parameters) {
  std::vector<Tensor> unique;
  std::set<const TensorData*> seen;
  for (const Tensor& parameter : parameters) {
    if (seen.insert(&parameter.impl()).second) unique.push_back(parameter);
  }
  return unique;
}

}  // namespace visor::detail
