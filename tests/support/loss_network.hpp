#pragma once

#include <visor/style.hpp>

#include "support/files.hpp"

/// Random weights: they exercise the code, and would teach no style.
inline Path write_loss_network(const Path& path) {
  Rng rng(0);
  StateDict state;
  for (const auto& [name, shape] : vision::LossNetwork::shapes(vision::LossNetwork::resnet18))
    state[name] = shape.rank() == 4 ? 0.05F * randn(shape, rng) : 0.5F + rand(shape, rng);
  io::write_safetensors(path, {state, {}}).value();
  return path;
}
