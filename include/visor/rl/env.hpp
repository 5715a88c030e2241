// An environment, with Gymnasium's meaning.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "visor/image/flow.hpp"
#include "visor/image/image.hpp"
#include "visor/rl/observation.hpp"

namespace visor::rl {

struct Step {
  Observation observation;  ///< after the action; at an episode's end, its final one
  float reward = 0;
  bool terminated = false;           ///< the task itself has ended, so no reward can follow
  bool truncated = false;            ///< it was cut short, as by a time limit, and its final state still has a value
  std::optional<bool> success = {};  ///< at an episode's end, if the task has such a notion

  bool ends() const { return terminated || truncated; }
};

inline Status check_step(const Step& step, const Space& observations) {
  if (!std::isfinite(step.reward))
    return error(ErrorCode::numerical_error, "the environment gave a reward of ", step.reward);
  return check_fits(step.observation, observations);
}

class Env {
 public:
  virtual ~Env() = default;

  virtual Space observation_space() const = 0;
  virtual Space action_space() const = 0;
  /// Starts an episode.
  virtual Result<Observation> reset(std::uint64_t seed) = 0;
  virtual Result<Step> step(const Action& action) = 0;
  /// A picture for people.
  virtual Result<Image> render() { return error(ErrorCode::unsupported, "this environment has no picture to show"); }
  /// The class of each pixel of the latest observation, as its grey level.
  virtual Result<Image> labels() const { return error(ErrorCode::unsupported, "this environment has no labels"); }
  /// From the observation before to the latest.
  virtual Result<Flow> flow() const { return error(ErrorCode::unsupported, "this environment has no optical flow"); }
  /// True if a seed and the actions decide an episode, and it does no harm to play them again. A run then resumes in
  /// the middle of its episode, bit for bit. Never true of a real robot.
  virtual bool is_repeatable() const { return false; }
  /// The duration of one step in seconds of the task's own time, or 0 if unstated. Policies and pilots store it.
  virtual double get_step_time() const { return 0; }
};

using EnvPointer = std::unique_ptr<Env>;
/// Makes one more copy of an environment.
using MakeEnv = std::function<Result<EnvPointer>()>;

/// Makes E(arguments...).
template <class E, class... Arguments>
MakeEnv maker_of(const Arguments&... arguments) {
  return [=]() -> Result<EnvPointer> { return EnvPointer(std::make_unique<E>(arguments...)); };
}

}  // namespace visor::rl
