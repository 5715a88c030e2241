#pragma once

#include "visor/core/host.hpp"

#include <string>

#include "visor/image/frame.hpp"
#include "visor/rl/env.hpp"

namespace visor::rl {

/// Facts about an environment that change the trainers' defaults. An explicit setting always wins.
struct WorldTraits {
  bool is_single_instance = false;  ///< envs defaults to 1, and PPO's rollout grows to keep its samples per update
  bool has_costly_steps = false;    ///< a DQN transfer on pixels defaults to 20,000 steps, not 40,000
  bool has_costly_resets = false;   ///< record_frames resets only at an episode's end, not every 10 frames
  /// A step has a different effect than in the source's simulator, so a DQN transfer defaults to Method::replace.
  bool has_different_dynamics = false;

  static WorldTraits for_robot() { return {true, true, true, true}; }
};

/// An environment to train or test in.
struct World {
  MakeEnv make;
  std::string name = {};              ///< tells runs in different environments apart
  std::string actions_name = {};      ///< which of its action sets this is, if it has several
  Channels channel = Channels::grey;  ///< what default preprocessing keeps of its pixels
  WorldTraits traits = {};
};

}  // namespace visor::rl
