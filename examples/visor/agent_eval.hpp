// `eval` and `play` differ only in that one of them records.
#pragma once

#include <print>
#include <visor/deploy/pilot_evaluation.hpp>

#include "agent_options.hpp"
#include "output.hpp"
#include "pilot_table.hpp"

namespace command {

struct AgentEval {
  static constexpr const char* name = "eval";
  static constexpr const char* summary = "Measure a policy's return, success rate and episode length";
  static constexpr const char* example = "visor agent eval runs/source/policy.safetensors --env pillar-unseen";

  std::string model, video, goggles, target;
  Figures figures;
  double fps = 10;
  visor::rl::EvaluationOptions options;
  WorldFlags world;
  Hardware hardware;

  void declare(CLI::App& app) {
    app.add_option("MODEL", model, "A policy or a pilot")->required();
    world.declare(app);
    app.add_option("--goggles", goggles, "Look through these");
    app.add_option("--episodes", options.episodes, "How many")->check(CLI::PositiveNumber)->capture_default_str();
    app.add_option("--seed", options.seed, "Random seed")->capture_default_str();
    app.add_option("--max-steps", options.max_steps, "Cut an episode off here")
        ->check(CLI::PositiveNumber)
        ->capture_default_str();
    app.add_flag("--sample", options.sample, "Draw PPO's or A3C's actions, in place of taking the likeliest");
    add_target(app, target, "Run a pilot on this microcontroller's kernels");
    figures.declare(app);
    hardware.declare(app);
  }

  visor::Result<int> run() {
    visor::io::Metadata metadata = VISOR_TRY(visor::io::read_safetensors_header(model)).metadata;
    const visor::Device device = VISOR_TRY(hardware.select());
    world.options.renders = !video.empty();
    if (metadata[visor::schema::file::kind] == visor::schema::kind::pilot) return evaluate_pilot();
    if (!target.empty()) return visor::error(model, ": --target is for a pilot; `visor pack` makes one");

    const visor::rl::Policy policy = VISOR_TRY(visor::rl::load_policy_for_inference(model));
    policy.to(device);
    // A name for the actions means something only in the kind of place where it was given.
    const std::string trained_in = metadata[visor::train::make_setting_key(visor::schema::setting::env)];
    const bool same_kind = trained_in == world.env || (trained_in.substr(0, 6) == world.env.substr(0, 6) &&
                                                       trained_in.find(':') == std::string::npos);
    if (world.options.actions.empty() && same_kind) world.options.actions = policy.spec().actions_name;
    visor::rl::World where = VISOR_TRY(world.world());
    if (!goggles.empty()) where = through(where, VISOR_TRY(visor::vision::Goggles::load(goggles, policy.device())));
    return run_evaluation([&](const auto& o) { return evaluate(policy, where, o); });
  }

  visor::Result<int> evaluate_pilot() {
    if (!goggles.empty() || hardware.device != visor::Device::cpu || hardware.precision != visor::Precision::fp32)
      return visor::error(model, ": a pilot runs on the CPU, with its own goggles and precision");
    visor::Pilot pilot = VISOR_TRY(
        visor::Pilot::load(model.c_str(), {.threads = visor::threads(), .emulates_microcontroller = !target.empty()}));
    const visor::rl::World where = VISOR_TRY(world.world());
    return run_evaluation([&](const auto& o) { return evaluate(pilot, where, o); });
  }

  visor::Result<int> run_evaluation(
      const std::function<visor::Result<visor::rl::Summary>(const visor::rl::EvaluationOptions&)>& evaluate_with) {
    using visor::train::StopSignals;
    std::optional<StopSignals> signals;  // so that half a video is removed, and a child is told to stop
    options.on_frame = [&signals](visor::rl::Env&) {
      if (!signals) signals.emplace();
      return StopSignals::received() ? visor::error(visor::ErrorCode::cancelled, "stopped") : visor::Status();
    };
    auto result = video.empty() ? evaluate_with(options) : record_video(evaluate_with, video, options, fps);
    if (!result && StopSignals::received()) return StopSignals::exit_status();
    print(VISOR_TRY(result));
    return 0;
  }

  void print(const visor::rl::Summary& s) const {
    if (figures.json)
      return figures.print({{"episodes", s.episodes},
                            {"cut_off", s.cut_off},
                            {"stop_count", s.stop_count},
                            {"mean_return", s.mean_return},
                            {"success_rate", s.success_rate},
                            {"mean_length", s.mean_length}});
    std::println("episodes: {}\nmean return: {:.2f}\nmean length: {:.1f}", s.episodes, s.mean_return, s.mean_length);
    if (!std::isnan(s.success_rate)) std::println("success rate: {:.1f}%", 100 * s.success_rate);
    if (s.cut_off > 0) std::println("cut off by --max-steps: {}", s.cut_off);
    if (s.stop_count > 0) std::println("ended by the pilot's watchdog: {}", s.stop_count);
    if (!video.empty()) std::println("wrote {}", printable(video));
  }
};

struct AgentPlay : AgentEval {
  static constexpr const char* name = "play";
  static constexpr const char* summary = "Record a video of a policy";
  static constexpr const char* example =
      "visor agent play runs/source/policy.safetensors --env pillar-unseen --out play.mp4";

  void declare(CLI::App& app) {  // NOLINT(*-shadowing-base-method): command::add calls it on the static type
    options.episodes = 5;
    video = "play.mp4";
    AgentEval::declare(app);
    app.add_option("--out", video, "The video (.mp4 .mov .mkv .webm .avi .gif)")->capture_default_str();
    app.add_option("--fps", fps, "Steps a second")->check(CLI::Range(0.01, 1000.0))->capture_default_str();
  }
};

}  // namespace command
