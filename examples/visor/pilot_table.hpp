// What a pilot will do, for its user to check before it moves.
#pragma once

#include <CLI/CLI.hpp>
#include <print>
#include <visor/io/files.hpp>
#include <visor/runtime.hpp>

namespace command {

inline void print_table(const visor::Pilot& pilot) {
  const visor::runtime::PilotSpec& spec = pilot.spec();
  for (std::size_t k = 0; k < spec.velocities.size(); ++k) {
    const visor::Velocity& v = spec.velocities[k];
    std::print("{} {}", spec.is_continuous() ? "each unit of value" : "action", k);
    std::println(": {:.3g} m/s forward, {:.3g} rad/s left{}", v.linear, v.angular,
                 spec.is_continuous() || v.is_within(spec.limits) ? "" : ", cut to the limits");
  }
  std::println("limits: {:.3g} m/s, {:.3g} rad/s", spec.limits.linear, spec.limits.angular);
  if (const visor::Velocity top = spec.get_top_speeds(); spec.is_continuous() && spec.exceeds_limits())
    std::println("the values reach {:.3g} m/s and {:.3g} rad/s, cut to the limits", top.linear, top.angular);
  std::println("step time: {}",
               spec.step_time > 0 ? std::format("{:.3g} s", spec.step_time) : "unstated, so every frame is a step");
  if (spec.crop != visor::Margins())
    std::println("crop: {:g} left, {:g} top, {:g} right, {:g} bottom", spec.crop.left, spec.crop.top, spec.crop.right,
                 spec.crop.bottom);
  std::println("checksum: {}", pilot.get_checksum());
  std::println("arena on this processor: {} bytes", pilot.arena_bytes());
}

/// The file of a pilot that loads.
inline visor::Result<std::vector<std::uint8_t>> read_pilot_bytes(const std::string& path) {
  VISOR_TRY(visor::Pilot::load(path.c_str()));
  return visor::io::add_path_context(path, visor::runtime::StoredModel::read_bytes(path.c_str()));
}

inline CLI::Option* add_target(CLI::App& app, std::string& target, const std::string& help) {
  return app.add_option("--target", target, help)->check(CLI::IsMember({"cortex-m7"}));
}

}  // namespace command
