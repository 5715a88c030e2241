#pragma once

#include <visor/style.hpp>

#include "flags.hpp"
#include "output.hpp"

namespace command {

struct StyleEval {
  static constexpr const char* name = "eval";
  static constexpr const char* summary = "Measure flicker: the shift error and, with optical flow, the temporal error";
  static constexpr const char* example =
      "visor style eval runs/wave/style.safetensors Sintel/training/clean --maps maps";

  visor::Path model, input, flow, maps;
  Figures figures;
  Hardware hardware;

  void declare(CLI::App& app) {
    app.add_option("MODEL", model, "A style")->required();
    app.add_option("INPUT", input, "A picture, a folder of pictures or a video")->required();
    app.add_option("--flow", flow, "INPUT's optical flow, unless it is in Sintel's layout");
    app.add_option("--maps", maps, "A new folder, for a map of each pair's temporal error");
    figures.declare(app);
    hardware.declare(app);
  }

  visor::Result<int> run() const {
    const auto style = VISOR_TRY(visor::vision::Style::load(model, VISOR_TRY(hardware.select())));
    const std::optional<visor::vision::TemporalErrors> temporal = VISOR_TRY(temporal_errors(style));
    const visor::vision::TranslationReport report = VISOR_TRY(visor::vision::evaluate(style, input));
    nlohmann::ordered_json all = {{"frames", report.frames}, {"shift_error", report.shift_error}};
    if (temporal) all["temporal_error"] = temporal->all;
    if (temporal && temporal->by_scene.size() > 1) all["scene"] = temporal->by_scene;
    if (!temporal) std::fputs("no optical flow found, so no temporal error; --flow names it\n", stderr);
    figures.print(all);
    return 0;
  }

  /// None if there is no flow.
  visor::Result<std::optional<visor::vision::TemporalErrors>> temporal_errors(const visor::vision::Style& style) const {
    using namespace visor;
    const bool is_asked_for = !flow.empty() || !maps.empty();
    if (!io::is_folder(input) && is_asked_for)
      return error(ErrorCode::invalid_argument, "--flow and --maps need a folder of frames as INPUT");
    if (!io::is_folder(input)) return std::optional<vision::TemporalErrors>();
    if (io::is_folder(input / "flow") && io::is_folder(input / "occlusions"))
      return error(ErrorCode::invalid_argument, input, ": holds flow and masks; name a folder of frames, such as ",
                   input / "clean");
    if (!maps.empty() && io::is_within(maps, input))
      return error(ErrorCode::invalid_argument, maps, ": cannot be inside ", input);
    VISOR_TRY(io::check_unused(maps));
    const std::vector<Path> paths = VISOR_TRY(io::list_pictures(input));
    const Path root = flow.empty() ? io::FlowSet::find(paths.front(), input) : flow;
    if (root.empty() && is_asked_for)
      return error(ErrorCode::not_found, input, ": --maps needs these frames' optical flow; name it with --flow");
    if (root.empty()) return std::optional<vision::TemporalErrors>();

    const auto source = VISOR_TRY(io::FrameSource::open(input, [&](Size2 size) { return style.check_size(size); }));
    const auto draw = [this](const vision::TranslatedPair& pair) -> Status {
      if (maps.empty()) return {};
      const Path file = (maps / pair.first_frame).replace_extension(".png");
      VISOR_TRY(io::make_folder(file.parent_path()));
      return io::write_png(file, pair.error_map());
    };
    const io::FlowSet flows = VISOR_TRY(io::FlowSet::open(source.pictures(), input, root));
    return std::optional(VISOR_TRY(vision::temporal_errors(style, source.pictures(), input, flows, draw)));
  }
};

}  // namespace command
