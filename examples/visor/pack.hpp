#pragma once

#include <print>
#include <visor/agents.hpp>

#include "agent_options.hpp"
#include "pilot_table.hpp"

namespace command {

struct Pack {
  static constexpr const char* name = "pack";
  static constexpr const char* summary = "Put a policy, goggles and all that driving needs into one file";
  static constexpr const char* example =
      "visor pack --policy runs/office/policy.safetensors --goggles runs/room/goggles.safetensors --out "
      "pilot.safetensors";

  std::string policy_file, goggles_file, pilot_file, out, env;
  std::vector<std::vector<float>> actions;
  std::optional<std::array<float, 2>> limits;
  std::optional<std::array<float, 4>> crop;
  std::optional<double> step_time;
  visor::Size2 size;
  visor::runtime::Rounding rounding;

  void declare(CLI::App& app) {
    CLI::Option_group& base = *app.add_option_group("What to pack");
    base.require_option(1);
    CLI::Option* policy = base.add_option("--policy", policy_file, "A policy");
    CLI::Option* goggles = app.add_option("--goggles", goggles_file, "Goggles to look through");
    base.add_option("--pilot", pilot_file, "A pilot to keep, but for its goggles")->needs(goggles);
    app.add_option("--out", out, "The pilot; only another pilot is replaced")->required();
    app.add_option("--action", actions, "For each action, or each unit of a continuous value: m/s forward, rad/s left")
        ->delimiter(',')
        ->type_name("LINEAR,ANGULAR")
        ->needs(policy);
    app.add_option("--limits", limits, "Top speeds (default 0.26,1.82: a TurtleBot3 Waffle's)")
        ->delimiter(',')
        ->type_name("LINEAR,ANGULAR")
        ->needs(policy);
    app.add_option("--crop", crop, "Shares of the frame to cut off, 0 to 1")
        ->delimiter(',')
        ->type_name("LEFT,TOP,RIGHT,BOTTOM")
        ->needs(policy);
    app.add_option("--step-time", step_time, "Seconds between the policy's steps (default: its environment's)")
        ->check(CLI::Range(0.0, 3600.0))
        ->needs(policy);
    add_size(app, "--size", size, "Frames are resized to this for the goggles (default: the policy's size)")
        ->needs(goggles);
    CLI::Option* precision = add_choice(app, "--precision", rounding.precision, visor::precision_names,
                                        "int16 and bf16 are faster; int8 also makes the file four times smaller");
    app.add_option("--frames", rounding.frames, "The camera's pictures or video, to calibrate and check that on")
        ->needs(precision);
    app.add_option("--env", env, "The same for a policy of values, which runs there (default: its own, if built in)")
        ->needs(precision)
        ->needs(policy);
  }

  visor::Result<int> run() const {
    using namespace visor;
    std::optional<vision::Goggles> goggles;
    if (!goggles_file.empty()) goggles.emplace(VISOR_TRY(vision::Goggles::load(goggles_file)));
    const runtime::QuantizationMetrics fidelity =
        VISOR_TRY(goggles && !pilot_file.empty() ? runtime::swap_goggles(pilot_file, *goggles, size, out, rounding)
                                                 : pack_policy(goggles ? &*goggles : nullptr));
    if (rounding.precision != Precision::fp32) {
      if (goggles) std::println("the goggles are within {:.1f} dB of fp32", fidelity.psnr);
      std::println("{:.0f}% of the frames give fp32's command", 100 * fidelity.same_commands);
    }
    print_table(VISOR_TRY(Pilot::load(out.c_str())));
    std::println("wrote {}", printable(out));
    return 0;
  }

  visor::Result<visor::runtime::QuantizationMetrics> pack_policy(const visor::vision::Goggles* goggles) const {
    using namespace visor;
    const rl::Policy policy = VISOR_TRY(rl::load_policy_for_inference(policy_file));
    runtime::PackOptions options = {
        .goggles_size = size, .rounding = rounding, .has_explicit_limits = limits.has_value()};
    if (limits) options.limits = {(*limits)[0], (*limits)[1]};
    if (crop) options.crop = {(*crop)[0], (*crop)[1], (*crop)[2], (*crop)[3]};
    for (const std::vector<float>& pair : actions) {
      if (pair.size() != 2) return error("each --action takes two numbers, found ", pair.size());
      options.velocities.push_back({pair[0], pair[1]});
    }
    const std::string world =
        VISOR_TRY(io::read_safetensors_header(policy_file)).metadata[train::make_setting_key(schema::setting::env)];
    const double stored_step_time = policy.spec().step_time;
    options.step_time = step_time.value_or(stored_step_time > 0 ? stored_step_time : sim::get_step_time(world));
    if (actions.empty()) options.velocities = sim::velocities_of(world, policy.spec().actions_name);
    if (options.velocities.empty())
      return error(policy_file, ": has ", policy.spec().actions, "; say what each does with --action LINEAR,ANGULAR");
    VISOR_TRY(check_nothing_is_forgotten(options));
    if (!env.empty() || (rounding.precision != Precision::fp32 && !policy.spec().observations.is_pixels()))
      options.rounding.observations = VISOR_TRY(collect_observations(policy, world));
    return runtime::pack(policy, goggles, options, out);
  }

  /// Never starts a program that the policy's metadata names, since it may drive a robot.
  visor::Result<std::vector<std::vector<float>>> collect_observations(const visor::rl::Policy& policy,
                                                                      const std::string& training_env) const {
    if (env.empty() && training_env != "cartpole" && training_env != "pendulum")
      return visor::error(name_of(rounding.precision), " needs observations to check the result on; give --env");
    WorldFlags flags = {env.empty() ? training_env : env, {}};
    if (flags.env == training_env) flags.options.actions = policy.spec().actions_name;
    return visor::runtime::collect_observations(policy, VISOR_TRY(flags.world()));
  }

  /// A default must not take the place of what the pilot at --out was given: the robot could go faster than it may.
  visor::Status check_nothing_is_forgotten(const visor::runtime::PackOptions& options) const {
    visor::Result<visor::Pilot> old = visor::Pilot::load(out.c_str());
    if (!old) return {};
    const visor::runtime::PilotSpec& spec = old->spec();
    const bool changes_step_time =
        spec.step_time > 0 && spec.step_time != static_cast<float>(options.step_time.value_or(0));
    const char* flag = !limits && spec.limits != options.limits                   ? "--limits"
                       : actions.empty() && spec.velocities != options.velocities ? "--action"
                       : !crop && spec.crop != options.crop                       ? "--crop"
                       : !step_time && changes_step_time                          ? "--step-time"
                                                                                  : nullptr;
    if (flag == nullptr) return {};
    return visor::error(out, ": this pilot has its own ", flag,
                        "; give that flag, or use --pilot to change only the goggles");
  }
};

}  // namespace command
