#pragma once

#include "training.hpp"

namespace command {

struct SegmenterTrain {
  static constexpr const char* name = "train";
  static constexpr const char* summary = "Train a segmenter on labelled frames; the same command resumes";
  static constexpr const char* example = "visor segmenter train frames/sim frames/sim-labels --out runs/segmenter";

  std::string images, labels;
  visor::vision::SegmenterOptions options;
  FieldFlags<visor::vision::SegmenterOptions> fields;
  visor::Size2 size = {120, 160};
  RunFlags training = {visor::vision::segmenter_file_name, "runs/segmenter"};
  Hardware hardware = {.trains = true};

  void declare(CLI::App& app) {
    app.add_option("IMAGES", images, "Folder of frames")->required();
    app.add_option("LABELS", labels, "Folder of label pictures, named as their frames are")->required();
    training.declare(app);
    fields.declare(app);
    add_size(app, "--size", size, "Larger frames are shrunk to about this many pixels (default 160x120)");
    app.add_flag("!--plain", options.disguise, "Train on the frames as they are, without random changes of look");
    app.add_option("--seed", options.seed, "Random seed")->capture_default_str();
    hardware.declare(app);
  }

  visor::Result<int> run() {
    options = VISOR_TRY(fields.apply_to(options));
    options.device = VISOR_TRY(hardware.select());
    options.working_pixels = size.height * size.width;
    return training.run([&](const auto& run) { return train_segmenter(images, labels, options, run); });
  }
};

}  // namespace command
