// Stepping environments through one episode after another.
#pragma once

#include "visor/core/host.hpp"

#include <string>
#include <vector>

#include "visor/core/schema.hpp"
#include "visor/rl/env.hpp"
#include "visor/train/archive.hpp"

namespace visor::rl {

struct Episode {
  Index last_step = 0;  ///< the run's step count when it ended
  Index length = 0;
  double total_reward = 0;
  double success = NAN;  ///< 1, 0, or NaN if the task has no such notion

  void add(const Step& step) {
    ++length;
    total_reward += step.reward;
    if (step.ends() && step.success) success = *step.success ? 1 : 0;
  }
};

/// Means over some episodes; NaN if there are none.
struct Summary {
  Index episodes;
  Index cut_off = 0;     ///< by an evaluation's own limit on steps
  Index stop_count = 0;  ///< ended by a pilot's watchdog
  double mean_return = 0, success_rate = 0, mean_length = 0;

  explicit Summary(std::span<const Episode> all) : episodes(std::ssize(all)) {
    bool has_success = false;  // a task may mention success only when it happens
    for (const Episode& episode : all) {
      mean_return += episode.total_reward;
      mean_length += static_cast<double>(episode.length);
      success_rate += episode.success == 1 ? 1 : 0;
      has_success = has_success || !std::isnan(episode.success);
    }
    for (double* total : {&mean_return, &success_rate, &mean_length}) *total /= static_cast<double>(episodes);
    if (!has_success) success_rate = NAN;
  }
};

/// One environment, checked at each step and reset whenever an episode ends.
class Runner {
 public:
  /// Episode k gets the seed seeds.fork(k).bits().
  Runner(EnvPointer env, Rng seeds);

  Env& env() const { return *env_; }
  /// What the next action should be chosen from.
  const Observation& observation() const { return observation_; }
  /// Those that have ended. The owner may take them away.
  std::vector<Episode> finished;

  /// Begins. After loading a checkpoint, it plays the unfinished episode again if it may, and else starts a new one.
  Status start();

  /// The result keeps an episode's final observation, while observation() is then the next episode's first.
  Result<Step> step(const Action& action);

  void archive(train::Archive& archive, const std::string& name);

 private:
  Status reset();

  EnvPointer env_;
  Space space_;
  Index action_size_;
  Rng seeds_;
  Index number_ = 0;
  Episode episode_;
  std::vector<float> actions_;  ///< this episode's so far
  Observation observation_;
  Status latest_reset_;
};

/// Copies of an environment that step together.
class VectorEnv {
 public:
  /// Copy i takes its episodes from seeds.fork(first + i).
  VectorEnv(std::vector<EnvPointer> envs, Rng seeds, Index first = 0);

  Index size() const { return std::ssize(runners_); }
  Runner& operator[](Index i) { return runners_[i]; }
  std::vector<Runner*> runners();

  Status start();
  /// One action for each.
  Result<std::vector<Step>> step(const std::vector<Action>& actions);

 private:
  std::vector<Runner> runners_;
};

}  // namespace visor::rl

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::rl {

VISOR_API Runner::Runner(EnvPointer env, Rng seeds)
    : env_(std::move(env)),
      space_(env_->observation_space()),
      action_size_(env_->action_space().action_size()),
      seeds_(seeds) {}

VISOR_API Status Runner::start() {
  if (!env_->is_repeatable() && episode_.length > 0) ++number_;
  const std::vector<float> taken = std::exchange(actions_, {});
  VISOR_TRY(reset());
  for (Index at = 0; at + action_size_ <= std::ssize(taken); at += action_size_)
    VISOR_TRY(step({&taken[at], &taken[at] + action_size_}));
  return {};
}

VISOR_API Result<Step> Runner::step(const Action& action) {
  VISOR_TRY(latest_reset_);
  Step step = VISOR_TRY(env_->step(action));
  VISOR_TRY(check_step(step, space_));
  episode_.add(step);
  if (!step.ends()) {
    if (env_->is_repeatable()) actions_.insert(actions_.end(), action.begin(), action.end());
    observation_ = step.observation;
    return step;
  }
  finished.push_back(episode_);
  ++number_;
  latest_reset_ = reset();  // a failure waits for the next call, so that this step is not lost
  return step;
}

VISOR_API void Runner::archive(train::Archive& archive, const std::string& name) {
  archive.count(name + schema::agent::episode_index, number_);
  archive(name + schema::agent::episode, episode_);
  archive(name + schema::agent::actions, actions_);
  archive.check(name + schema::agent::actions, env_->action_space().are_valid_actions(actions_));
}

VISOR_API Status Runner::reset() {
  episode_ = {};
  actions_.clear();
  Observation first = VISOR_TRY(env_->reset(seeds_.fork(number_).bits()));
  VISOR_TRY(check_fits(first, space_));
  observation_ = std::move(first);
  return {};
}

VISOR_API VectorEnv::VectorEnv(std::vector<EnvPointer> envs, Rng seeds, Index first) {
  for (EnvPointer& env : envs) runners_.emplace_back(std::move(env), seeds.fork(first + size()));
}

VISOR_API std::vector<Runner*> VectorEnv::runners() {
  std::vector<Runner*> all(runners_.size());
  for (Index i = 0; i < size(); ++i) all[i] = &runners_[i];
  return all;
}

VISOR_API Status VectorEnv::start() {
  for (Runner& runner : runners_) VISOR_TRY(runner.start());
  return {};
}

VISOR_API Result<std::vector<Step>> VectorEnv::step(const std::vector<Action>& actions) {
  require(std::ssize(actions) == size(), "VectorEnv: expected ", size(), " actions, found ", actions.size());
  std::vector<Step> steps;
  steps.reserve(actions.size());
  for (Index i = 0; i < size(); ++i) steps.push_back(VISOR_TRY(runners_[i].step(actions[i])));
  return steps;
}

}  // namespace visor::rl
#endif
