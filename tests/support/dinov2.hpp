#pragma once

#include <visor/vision/dinov2.hpp>

#include "support/files.hpp"

/// A stand-in for DINOv2, with one layer and one head. The file has the same bytes on every platform.
inline Path write_random_dinov2(const Path& path) {
  const vision::Dinov2 model({.width = 64, .layer_count = 1, .position_side = 3});
  Rng rng(0);
  for (const auto& [name, weight] : model.state_dict()) {
    if (weight.dim() > 1 || name.ends_with("bias"))
      copy_(weight, generate(weight.shape(), [&rng] { return static_cast<float>(rng.below(33) - 16) / 256; }));
  }
  io::write_safetensors(path, {model.state_dict(), {}}).value();
  return path;
}
