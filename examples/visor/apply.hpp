#pragma once

#include <visor/vision/style.hpp>

#include "flags.hpp"
#include "output.hpp"

namespace command {

template <class Model>
struct Apply {
  static constexpr const char* name = "apply";

  std::string model, input, out;
  visor::io::MapFramesOptions options;
  Hardware hardware;

  void declare(CLI::App& app) {
    app.add_option("MODEL", model, "The model, or the same network's PyTorch weights in safetensors")->required();
    app.add_option("INPUT", input, "A picture, a folder of pictures or a video")->required();
    app.add_option("--out", out, "A folder, a .png, or a video (.mp4 .mov .mkv .webm .avi .gif)")->required();
    app.add_option("--fps", options.fps, "Frame rate of a video made from pictures")
        ->check(CLI::Range(0.01, 1000.0))
        ->capture_default_str();
    app.add_flag("--overwrite", options.overwrite, "Also replace files that this command did not write");
    hardware.declare(app);
  }

  visor::Result<int> run() {
    const Model translator = VISOR_TRY(Model::load(model, VISOR_TRY(hardware.select())));
    FrameProgress progress;
    options.on_frame = std::ref(progress);
    visor::Result<visor::Index> frames = translator.apply(input, out, options);
    if (!frames && visor::train::StopSignals::received()) return visor::train::StopSignals::exit_status();
    progress.finish(VISOR_TRY(frames), out);
    return 0;
  }
};

struct GogglesApply : Apply<visor::vision::Goggles> {
  static constexpr const char* summary = "Translate a picture, a folder or a video";
  static constexpr const char* example = "visor goggles apply runs/street/goggles.safetensors drive.mp4 --out seen.mp4";
};

struct StyleApply : Apply<visor::vision::Style> {
  static constexpr const char* summary = "Restyle a picture, a folder or a video";
  static constexpr const char* example = "visor style apply runs/wave/style.safetensors film.mp4 --out wave.mp4";
};

}  // namespace command
