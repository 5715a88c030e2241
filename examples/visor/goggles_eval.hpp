#pragma once

#include <visor/io/diagnostics.hpp>
#include <visor/rl/trust.hpp>

#include "flags.hpp"
#include "output.hpp"

namespace command {

struct GogglesEval {
  static constexpr const char* name = "eval";
  static constexpr const char* summary = "Check, with no labels, whether goggles are fit to drive with";
  static constexpr const char* example =
      "visor goggles eval runs/room/goggles.safetensors frames/real --policy runs/office/policy.safetensors";

  std::string model, input, policy_file;
  visor::Path sheet;
  visor::vision::VerdictOptions verdict_options = {.progress = stderr};
  Figures figures;
  Hardware hardware;

  void declare(CLI::App& app) {
    app.add_option("MODEL", model, "Goggles, or a PyTorch CycleGAN generator in safetensors")->required();
    app.add_option("INPUT", input, "A picture, a folder of pictures or a video")->required();
    app.add_option("--policy", policy_file, "Also count how often this policy's action flips");
    app.add_option("--sim", verdict_options.sim, "The simulator's frames, for a verdict on goggles not distilled here");
    app.add_option("--weights", verdict_options.weights, "A local copy of DINOv2, which the verdict uses");
    app.add_option("--sheet", sheet, "Write the verdict's worst samples to this new .png file");
    figures.declare(app);
    hardware.declare(app);
  }

  visor::Result<int> run() {
    if (!sheet.empty() && (visor::io::lower_case_extension(sheet) != ".png" || visor::io::path_exists(sheet)))
      return visor::error(visor::ErrorCode::invalid_argument, sheet,
                          ": --sheet must name a .png file that does not exist yet");
    verdict_options.device = VISOR_TRY(hardware.select());
    const auto goggles = VISOR_TRY(visor::vision::Goggles::load(model, verdict_options.device));
    const visor::rl::TrustReport report =
        policy_file.empty()
            ? visor::rl::TrustReport{VISOR_TRY(visor::vision::evaluate(goggles, input)), NAN, NAN}
            : VISOR_TRY(visor::rl::evaluate(goggles, input, VISOR_TRY(visor::rl::load_policy(policy_file))));
    nlohmann::ordered_json all = {{"frames", report.goggles.frames},
                                  {"shift_error", report.goggles.shift_error},
                                  {"brightness_correlation", report.goggles.brightness_correlation},
                                  {"contrast", report.goggles.contrast}};
    if (!policy_file.empty()) all.update({{"shift_flips", report.shift_flips}, {"frame_flips", report.frame_flips}});
    all["warnings"] = report.warnings();
    visor::vision::Verdict verdict = VISOR_TRY(judge_goggles(model, input, verdict_options));
    for (std::string& reason : verdict.reasons) reason = replace_options_with_flags(reason);
    all.update({{"verdict", verdict.get_decision_name()}, {"reasons", verdict.reasons}});
    figures.print(all);
    if (sheet.empty()) return 0;
    if (!verdict.sheet) {
      visor::io::print_warning(visor::text(sheet, ": not written, as there is no verdict"));
      return 0;
    }
    VISOR_TRY(visor::io::make_folder(sheet.parent_path()));
    VISOR_TRY(visor::io::write_png(sheet, *verdict.sheet));
    return 0;
  }
};

}  // namespace command
