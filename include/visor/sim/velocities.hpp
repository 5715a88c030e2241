// What the simulator's actions mean on a robot.
#pragma once

#include "visor/core/host.hpp"

#include "visor/core/velocity.hpp"
#include "visor/sim/office_task.hpp"
#include "visor/sim/pillar_task.hpp"

namespace visor::sim {

/// The action-space paper's TurtleBot: 0.2 m/s for a full push, and 45 degrees a second for a full turn.
inline std::vector<Velocity> velocities_of(const Controls& controls) {
  constexpr Velocity full = {0.2F, 45 * degree};
  if (!controls.space().is_discrete()) return {{0, -full.angular}, {full.linear, 0}};
  std::vector<Velocity> all;
  for (Index k = 0; k < controls.space().size(); ++k) {
    const Command command = controls.command({static_cast<float>(k)});
    const float turn = command.is_button ? std::copysign(1.F, command.turn) : command.turn / 5;
    all.push_back({full.linear * command.forward / 25, 0 - full.angular * turn});  // Doom turns right, and ROS left
  }
  return all;
}

/// For a world and an action set by their names. Empty for any but the pillar room, and the office with all its
/// actions.
inline std::vector<Velocity> velocities_of(const std::string& world, const std::string& actions) {
  std::vector<Velocity> all;
  if (world.starts_with("office") && actions.empty()) {
    for (const auto& [centimetres, turn] : OfficeTask::moves) all.push_back({centimetres / 100, turn});
  }
  Result<Controls> controls = Controls::named(actions);
  return world.starts_with("pillar") && controls ? velocities_of(*controls) : all;
}

/// In seconds, for a policy whose file names its world but was stored without a step time. 0 for other worlds.
inline double get_step_time(const std::string& world) {
  if (world.starts_with("office")) return OfficeTask().get_step_time();
  return world.starts_with("pillar") ? PillarTask().get_step_time() : 0;
}

}  // namespace visor::sim
