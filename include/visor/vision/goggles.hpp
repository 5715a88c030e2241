// Trained goggles: the generator that makes camera frames look like the simulator.
#pragma once

#include "visor/vision/frame_translator.hpp"
#include "visor/vision/goggles_file.hpp"

namespace visor::vision {

class Goggles : public FrameTranslator {
 public:
  explicit Goggles(std::shared_ptr<const Translator> generator) : FrameTranslator("goggles", std::move(generator)) {}

  /// visor's own file, or a PyTorch CycleGAN generator's state dict in safetensors.
  static Result<Goggles> load(const Path& path, Device device = Device::cpu) {
    VISOR_TRY(check_device(device));
    const std::shared_ptr<Translator> generator = VISOR_TRY(load_generator(path));
    generator->to(device);
    return Goggles(generator);
  }
};

}  // namespace visor::vision
