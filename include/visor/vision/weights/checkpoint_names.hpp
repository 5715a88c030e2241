// Reading the tensors of a checkpoint that PyTorch wrote.
#pragma once

#include <string>

#include "visor/io/model_file.hpp"

namespace visor::vision::detail {

/// A name without the prefixes of torch.compile and DataParallel.
inline std::string unwrapped(std::string name) {
  for (const std::string wrapper : {"_orig_mod.", "module.", "_orig_mod."}) {
    if (name.starts_with(wrapper)) name.erase(0, wrapper.size());
  }
  return name;
}

/// For a network of instance norms. Old versions of PyTorch stored running statistics for those, which never use them.
inline StateDict normalize_state_dict(const StateDict& stored) {
  StateDict state;
  for (const auto& [name, value] : stored) {
    if (!name.ends_with(".running_mean") && !name.ends_with(".running_var") && !name.ends_with(".num_batches_tracked"))
      state[unwrapped(name)] = value;
  }
  return state;
}

inline Status check_shape(const StateDict& state, const std::string& name, const Shape& shape) {
  if (!state.contains(name)) return error(ErrorCode::invalid_data, "tensor '", name, "' is missing");
  if (state.at(name).shape() != shape)
    return error(ErrorCode::invalid_data, "tensor '", name, "' has shape ", state.at(name).shape(), ", expected ",
                 shape);
  return {};
}

}  // namespace visor::vision::detail
