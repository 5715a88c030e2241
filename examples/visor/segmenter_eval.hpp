#pragma once

#include "flags.hpp"
#include "output.hpp"

namespace command {

struct SegmenterEval {
  static constexpr const char* name = "eval";
  static constexpr const char* summary = "Measure a segmenter's accuracy, and its IoU for each class";
  static constexpr const char* example =
      "visor segmenter eval runs/segmenter/segmenter.safetensors frames/test frames/test-labels";

  std::string model, images, labels;
  Figures figures;
  Hardware hardware;

  void declare(CLI::App& app) {
    app.add_option("MODEL", model, "A segmenter")->required();
    app.add_option("IMAGES", images, "Folder of frames")->required();
    app.add_option("LABELS", labels, "Folder of label pictures, named as their frames are")->required();
    figures.declare(app);
    hardware.declare(app);
  }

  visor::Result<int> run() {
    const auto segmenter = VISOR_TRY(visor::vision::Segmenter::load(model, VISOR_TRY(hardware.select())));
    const visor::vision::SegmenterReport report = VISOR_TRY(evaluate(segmenter, images, labels));
    figures.print({{"frames", report.frames},
                   {"pixel_accuracy", report.pixel_accuracy},
                   {"mean_iou", report.mean_iou},
                   {"iou", report.iou}});
    return 0;
  }
};

}  // namespace command
