#pragma once

#include <optional>
#include <visor/style.hpp>

#include "training.hpp"

namespace command {

struct StyleTrain {
  static constexpr const char* name = "train";
  static constexpr const char* summary = "Learn a picture's style on a folder of frames; the same command resumes";
  static constexpr const char* example =
      "visor style train wave.jpg frames --weights resnet18.safetensors --out runs/wave";

  std::string style, frames, preset = "small";
  visor::vision::Steady steady = visor::vision::Steady::shift;
  visor::Path weights, flow;
  FieldFlags<visor::vision::StyleOptions> fields;
  std::optional<float> steady_weight;
  visor::Index seed = 0;
  RunFlags training = {visor::vision::style_file_name};
  Hardware hardware = {.trains = true};

  void declare(CLI::App& app) {
    const visor::vision::StyleOptions o;
    app.add_option("STYLE", style, "A picture in the style")->required();
    app.add_option("FRAMES", frames, "Folder of pictures like those that will be restyled")->required();
    training.declare(app);
    app.add_option("--weights", weights,
                   "Pretrained VGG-19 or ResNet-18 in safetensors; without it, says where they are");
    add_choice(app, "--steady", steady, std::array{"none", "flow", "shift"}, "The loss against flicker");
    app.add_option("--flow", flow, "For --steady flow: FRAMES' optical flow, unless it is in Sintel's layout");
    app.add_option("--preset", preset, "small: 16 wide, 3 blocks; paper: 32 wide, 5 blocks")
        ->check(CLI::IsMember({"small", "paper"}))
        ->capture_default_str();
    fields.declare(app);
    app.add_option(
        "--steady-weight", steady_weight,
        visor::text("Of the shift loss (default ", o.shift_weight, ") or the flow loss (", o.flow_weight, ")"));
    app.add_option("--seed", seed, "Random seed")->capture_default_str();
    hardware.declare(app);
  }

  visor::Result<int> run() const {
    using visor::vision::Steady, visor::vision::StyleOptions;
    StyleOptions o = VISOR_TRY(fields.apply_to(preset == "paper" ? StyleOptions::paper() : StyleOptions()));
    if (steady_weight && steady == Steady::none)
      return visor::error(visor::ErrorCode::invalid_argument, "--steady-weight needs --steady shift or flow");
    o.weights = weights;
    o.steady = steady;
    o.flow = flow;
    o.shift_weight = steady_weight.value_or(o.shift_weight);
    o.flow_weight = steady_weight.value_or(o.flow_weight);
    o.seed = seed;
    o.device = VISOR_TRY(hardware.select());
    return training.run([&](const auto& run) { return train_style(style, frames, o, run); });
  }
};

}  // namespace command
