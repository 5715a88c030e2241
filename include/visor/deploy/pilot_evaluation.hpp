// Running a pilot in an environment, so that the file that ships is the file that is scored.
#pragma once

#include "visor/core/host.hpp"

#include "visor/rl/evaluation.hpp"
#include "visor/runtime/pilot.hpp"

namespace visor::rl {

/// An episode in which the pilot stops the robot ends there, and counts in Summary::stop_count.
inline Result<Summary> evaluate(Pilot& pilot, const World& world, const EvaluationOptions& options = {}) {
  const runtime::PilotSpec& spec = pilot.spec();
  if (options.sample) return error(ErrorCode::invalid_argument, "a pilot has no distribution to sample");
  if (pilot.has_extra_inputs())
    return error(ErrorCode::unsupported, "an environment gives one observation, and this pilot has further inputs");
  const EnvPointer env = VISOR_TRY(world.make());
  const Space observations = env->observation_space(), actions = env->action_space();
  if (actions.size() != std::ssize(spec.velocities) || actions.is_discrete() == spec.is_continuous())
    return error(ErrorCode::invalid_argument, "the pilot has ", spec.velocities.size(),
                 spec.is_continuous() ? " continuous values" : " discrete actions", ", but the environment has ",
                 actions);
  const Index value_count = pilot.get_inputs()[0].type.shape.numel() / spec.frames;
  if (pilot.takes_frames() ? !observations.is_pixels() || (observations.shape[2] != 1 && observations.shape[2] != 3)
                           : observations.is_pixels() || observations.size() != value_count)
    return error(ErrorCode::invalid_argument, "the pilot takes ",
                 pilot.takes_frames() ? "grey or RGB frames" : text(value_count, " values"),
                 ", but the environment gives ", observations);

  const auto choose_action = [&](const Observation& observation, bool is_first, Rng&) -> std::optional<Action> {
    if (is_first) pilot.reset();
    const Shape& shape = observations.shape;
    const Decision decision = pilot.takes_frames() ? pilot.act(Frame{observation.pixels.data(), shape[1], shape[0], 0,
                                                                     shape[2] == 1 ? Encoding::mono : Encoding::rgb})
                                                   : pilot.act(observation.values);
    if (decision.fault != nullptr) return {};
    if (!spec.is_continuous()) return Action{static_cast<float>(decision.action)};
    Action action(std::from_range, pilot.scores());
    for (std::size_t k = 0; k < action.size(); ++k)
      action[k] = visor::within_limits(action[k], spec.low[k], spec.high[k]);
    return action;
  };
  return run_episodes(*env, choose_action, options);
}

}  // namespace visor::rl
