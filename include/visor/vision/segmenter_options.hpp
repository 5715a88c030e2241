// The options of train_segmenter.
#pragma once

#include "visor/train/options.hpp"
#include "visor/vision/steady_networks.hpp"

namespace visor::vision {

struct SegmenterOptions {
  Index width = 16, steps = 1500, batch = 4;
  double lr = 5e-3;
  /// Trains on disguised frames, so that it can read a camera's too. Without, it knows the simulator's look alone.
  bool disguise = true;
  Index working_pixels = default_working_pixels;
  std::uint64_t seed = 0;
  Device device = Device::cpu;

  /// See train::OptionField.
  void fields(this auto& self, const auto& visit) {
    using Field = train::OptionField;
    visit(Field{.name = "steps", .setting = schema::setting::steps, .min_value = 1, .help = "Updates (default 1500)"},
          self.steps);
    visit(Field{.name = "batch",
                .setting = schema::setting::batch,
                .min_value = 1,
                .max_value = train::max_batch,
                .help = "Frames in a step (default 4)"},
          self.batch);
    visit(Field{.name = "width",
                .setting = schema::setting::width,
                .min_value = 1,
                .max_value = 512,
                .help = "Channels of the first layer (default 16)"},
          self.width);
    visit(Field{.name = "lr",
                .setting = schema::setting::lr,
                .min_value = train::min_lr,
                .help = "Learning rate (default 0.005)"},
          self.lr);
    visit(Field{.name = "disguise", .setting = schema::setting::disguise}, self.disguise);
    visit(Field{.name = "seed", .setting = schema::setting::seed}, self.seed);
  }

  Status check() const {
    if (working_pixels < 16 * 16) return error(ErrorCode::invalid_argument, "the working size must be at least 16x16");
    VISOR_TRY(train::check_fields(*this));
    return check_device(device);
  }
};

}  // namespace visor::vision
