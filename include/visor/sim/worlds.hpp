// Environments by name, as the command's --env and --actions give them.
#pragma once

#include "visor/rl/world.hpp"
#include "visor/sim/office_task.hpp"
#include "visor/sim/pillar_task.hpp"

namespace visor::sim {

struct WorldOptions {
  /// For the pillar room, a name that Controls knows. Elsewhere, the discrete actions to keep, such as "2,0", or for a
  /// box "grid:N", which is N evenly spaced values on each axis. Empty keeps the environment's own.
  std::string actions = {};
  double timeout = 120;  ///< seconds that a child process has for each answer
  /// examples/python/gym_server.py; the environment's id is added to this.
  std::vector<std::string> gym_command = {"python3", "gym_server.py"};
  bool renders = false;  ///< a Gymnasium environment must be told beforehand
  Size2 size = 0;        ///< of the simulator's camera; 0 is 80x60. Other environments have no such setting
  /// By default, an exec: program is taken for a robot and gets WorldTraits::for_robot(); the others get none.
  std::optional<rl::WorldTraits> traits = {};
};

/// For messages and help.
VISOR_API std::string world_names();

VISOR_API Result<rl::World> world_named(const std::string& name, const WorldOptions& options = {});

}  // namespace visor::sim

#ifdef VISOR_TRAINER_DEFINITIONS
#include <iomanip>
#include <sstream>

#include "visor/rl/classic_control.hpp"
#include "visor/rl/process_env.hpp"
#include "visor/rl/wrappers.hpp"

namespace visor::sim {

VISOR_API std::string world_names() {
  std::string names;
  for (const OfficeLook& look : office_looks()) names += look.name + ", ";
  return names + "office-random, pillar, pillar-unseen, cartpole, pendulum, gym:ID or exec:PROGRAM";
}

namespace detail {

inline Result<std::vector<rl::Action>> listed_actions(const std::string& name, const rl::Space& space) {
  const Error unknown =
      error(ErrorCode::invalid_argument, "unknown actions '", name, "' for an environment with ", space, "; expected ",
            space.is_discrete() ? "a list such as 0,1" : "grid:N, for a bounded box");
  if (name.starts_with("grid:") == space.is_discrete()) return unknown;
  std::istringstream list(name.substr(space.is_discrete() ? 0 : 5) + ",");
  list.imbue(std::locale::classic());
  std::vector<rl::Action> actions;
  char comma = 0;
  for (Index number = 0; list.peek() != EOF; actions.push_back({static_cast<float>(number)})) {
    if (!(list >> number >> comma) || comma != ',' || number < 0 ||
        number >= (space.is_discrete() ? space.size() : 1000))
      return unknown;
  }
  if (space.is_discrete()) return actions;

  const auto points = static_cast<Index>(actions[0][0]);
  if (actions.size() > 1 || points < 2 || std::pow(points, space.size()) > rl::Space::max_actions) return unknown;
  actions.assign(std::lround(std::pow(points, space.size())), {});
  for (Index i = 0; i < std::ssize(actions); ++i) {
    for (Index axis = 0, digits = i; axis < space.size(); ++axis, digits /= points) {
      if (!space.is_bounded(axis)) return unknown;
      actions[i].push_back(std::lerp(space.low[axis], space.high[axis],
                                     static_cast<float>(digits % points) / static_cast<float>(points - 1)));
    }
  }
  return actions;
}

inline Size2 get_camera_size(const WorldOptions& options) { return options.size != 0 ? options.size : Size2(60, 80); }

/// Refuses an option that the named environment would ignore.
inline Status check_options_apply(const std::string& name, const WorldOptions& options) {
  const bool is_simulator = name.starts_with("office") || name.starts_with("pillar");
  const bool is_classic = name == "cartpole" || name == "pendulum";
  const bool is_process = name.starts_with("gym:") || name.starts_with("exec:");
  if (options.size != 0 && (is_classic || is_process))
    return error(ErrorCode::invalid_argument, "a camera size (", options.size,
                 ") applies to the office and pillar simulators, not to '", name, "'");
  if (options.timeout != WorldOptions().timeout && (is_simulator || is_classic))
    return error(ErrorCode::invalid_argument, "timeout=", options.timeout,
                 " applies to gym: and exec: environments, not to '", name, "'");
  return {};
}

inline Result<rl::MakeEnv> maker_named(const std::string& name, const WorldOptions& options) {
  if (name == "cartpole") return rl::maker_of<rl::CartPole>();
  if (name == "pendulum") return rl::maker_of<rl::Pendulum>();
  for (const OfficeLook& look : office_looks()) {
    if (name == look.name) return rl::maker_of<OfficeTask>(OfficeOptions{&look, get_camera_size(options)});
  }
  if (name == "office-random")
    return rl::maker_of<OfficeTask>(OfficeOptions{.size = get_camera_size(options), .randomizes_colors = true});
  std::vector<std::string> command;
  if (name.starts_with("gym:")) {
    command = options.gym_command;
    command.push_back(name.substr(4));
    if (options.renders) command.emplace_back("--render");
  } else if (name.starts_with("exec:") && io::path_exists(name.substr(5))) {
    command = {io::resolved(Path(name.substr(5)).parent_path() / ".") / Path(name.substr(5)).filename()};
  } else if (name.starts_with("exec:")) {
    std::istringstream words(name.substr(5));
    for (std::string word; words >> std::quoted(word);) command.push_back(word);
  }
  if (command.empty())
    return error(ErrorCode::invalid_argument, "unknown environment '", name, "'; expected ", world_names());
  return rl::MakeEnv([=] { return rl::ProcessEnv::start(command, name, options.timeout); });
}

}  // namespace detail

VISOR_API Result<rl::World> world_named(const std::string& name, const WorldOptions& options) {
  VISOR_TRY(detail::check_options_apply(name, options));
  const rl::WorldTraits traits =
      options.traits.value_or(name.starts_with("exec:") ? rl::WorldTraits::for_robot() : rl::WorldTraits());
  if (name == "pillar" || name == "pillar-unseen") {
    const std::string actions = options.actions.empty() ? "buttons" : options.actions;
    PillarOptions pillar = {.controls = VISOR_TRY(Controls::named(actions)), .size = detail::get_camera_size(options)};
    if (name == "pillar-unseen") pillar.look = [](Rng&) { return Look::unseen(); };
    return rl::World{rl::maker_of<PillarTask>(pillar), name, actions, Channels::green, traits};
  }
  const auto make = [own = VISOR_TRY(detail::maker_named(name, options)),
                     actions = options.actions]() -> Result<rl::EnvPointer> {
    rl::EnvPointer env = VISOR_TRY(own());
    if (actions.empty()) return env;
    const std::vector<rl::Action> listed = VISOR_TRY(detail::listed_actions(actions, env->action_space()));
    return rl::EnvPointer(std::make_unique<rl::RemapActions>(std::move(env), listed));
  };
  const Channels channels = name.starts_with("office") ? Channels::all : Channels::grey;
  return rl::World{make, name, options.actions, channels, traits};
}

}  // namespace visor::sim
#endif
