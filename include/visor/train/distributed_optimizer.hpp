#pragma once

#include <initializer_list>

#include "visor/optim/clipping.hpp"
#include "visor/optim/optimizers.hpp"
#include "visor/train/group.hpp"

namespace visor::train {

/// One Adam for some networks, on one device, that the ranks of a group update together.
class DistributedOptimizer {
 public:
  DistributedOptimizer(std::initializer_list<const nn::Module*> networks, Device device,
                       const optim::AdamOptions& options, const Group& group)
      : adam(parameters_on(device, networks), options), group_(group) {}

  /// With `max_norm`, the gradient is first clipped to that norm.
  void step(float max_norm = 0) {
    group_.average_gradients(adam.parameters());
    if (max_norm > 0) optim::clip_grad_norm_(adam.parameters(), max_norm);
    adam.step();
    adam.zero_grad();
  }
  /// While they are frozen, gradients pass through the networks but none is made for them.
  void freeze(bool frozen) const {
    for (const Tensor& parameter : adam.parameters()) parameter.requires_grad_(!frozen);
  }

  optim::Adam adam;

 private:
  static std::vector<Tensor> parameters_on(Device device, std::initializer_list<const nn::Module*> networks) {
    std::vector<Tensor> all;
    for (const nn::Module* network : networks) {
      network->to(device);
      for (const Tensor& parameter : network->parameters()) all.push_back(parameter);
    }
    return all;
  }

  Group group_;
};

}  // namespace visor::train
