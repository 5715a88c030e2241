// The last few steps of some environments, and their advantages: what PPO and A3C learn from.
#pragma once

#include "visor/core/host.hpp"

#include <vector>

#include "visor/core/schema.hpp"
#include "visor/rl/normalization/reward_bound.hpp"
#include "visor/rl/normalization/running_moments.hpp"
#include "visor/rl/policy.hpp"
#include "visor/rl/runner.hpp"

namespace visor::rl {

struct Outcome {
  enum End : std::int32_t { goes_on, terminated, truncated };
  float reward = 0;
  End end = goes_on;
  float final_value = 0;  ///< V of the final observation, if truncated
};

/// Generalised advantage estimation (Schulman et al. 2016), for steps in [time][env] order:
///   delta_t = r_t + gamma V(s_t+1) - V(s_t),   A_t = delta_t + gamma lambda A_t+1,   never across an episode's end.
/// `values` has one more row than `outcomes`.
inline std::vector<float> advantages(std::span<const Outcome> outcomes, std::span<const float> values, float gamma,
                                     float lambda, float reward_scale = 1) {
  const Index envs = std::ssize(values) - std::ssize(outcomes);
  std::vector<float> result(values.size());
  for (Index i = std::ssize(outcomes) - 1; i >= 0; --i) {
    const auto& [reward, end, final_value] = outcomes[i];
    const float next = end == Outcome::goes_on     ? values[i + envs] + lambda * result[i + envs]
                       : end == Outcome::truncated ? final_value
                                                   : 0;
    result[i] = reward_scale * reward + gamma * next - values[i];
  }
  result.resize(outcomes.size());
  return result;
}

class Rollout {
 public:
  Rollout(const Policy& policy, std::vector<Runner*> runners, float gamma);

  /// Steps so far, over all the environments.
  Index size() const { return std::ssize(outcomes_); }
  std::span<const std::uint8_t> observation(Index i) const {
    return std::span(observations_).subspan(i * bytes_, bytes_);
  }
  /// [size(), action size], as they were drawn: a log-probability is of the action before it is clipped.
  const std::vector<float>& actions() const { return actions_; }

  /// One step of each environment. After an error nothing of it is kept.
  Status step(Rng& rng);

  /// One step of the first `env_count` environments, which is not stored: for the remainder of a run's step count.
  Status step_without_storing(Index env_count, Rng& rng);

  /// From V of each stored observation. Scaling divides the rewards by the spread of the discounted return, so that
  /// values are near 1 whatever the task's units. Outliers are clipped, and do not count; see RewardBound.
  std::vector<float> advantages(std::vector<float> values, float lambda, bool scale_rewards,
                                const train::Group& group = {}) const {
    const InferenceMode inference;
    const std::vector<float> last = policy_.evaluate(current()).values.to_vector();
    values.insert(values.end(), last.begin(), last.end());
    if (!scale_rewards) return rl::advantages(outcomes_, values, gamma_, lambda);

    const RewardBound rewards = reward_bound_.merge_ranks(group);
    const float limit = rewards.get_clip_limit();
    std::vector<Outcome> clipped = outcomes_;
    for (Outcome& outcome : clipped) outcome.reward = std::clamp(outcome.reward, -limit, limit);
    const double spread = accumulate_returns(rewards.get_bound()).spread.merge_ranks(group).deviation();
    const double min_spread = rewards.get_bound() / 4.0;  // a rare reward must not be scaled up without limit
    return rl::advantages(clipped, values, gamma_, lambda,
                          spread > 0 ? static_cast<float>(1 / std::max(spread, min_spread)) : 1);
  }

  /// Truncates the episodes, which cannot go on. Their final observations are gone, so the ones before stand in.
  void cut_episodes();

  void clear();

  void archive(train::Archive& archive, const std::string& name);

 private:
  struct ReturnStatistics {
    std::vector<double> discounted;  ///< each environment's running return
    RunningMoments spread = {};
    float max_reward = 0;  ///< the largest magnitude that they include
  };

  /// Adds the stored rewards, clipped to +-bound. That is deferred to the end of a rollout, when more is known about
  /// which are outliers. The statistics restart if they include a reward that has since proved to be one.
  ReturnStatistics accumulate_returns(float bound) const;

  Tensor current() const;

  Outcome outcome_of(const Step& step);

  float value_of(std::span<const std::uint8_t> observation) const;

  const Policy& policy_;
  std::vector<Runner*> runners_;
  float gamma_;
  Index bytes_;
  ObservationBatch current_;
  std::vector<std::uint8_t> observations_;
  std::vector<float> actions_;
  std::vector<Outcome> outcomes_;
  RewardBound reward_bound_;
  ReturnStatistics returns_;
  Index accumulated_count_ = 0;  ///< the stored outcomes that returns_ already includes
};

}  // namespace visor::rl

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::rl {

VISOR_API Rollout::Rollout(const Policy& policy, std::vector<Runner*> runners, float gamma)
    : policy_(policy),
      runners_(std::move(runners)),
      gamma_(gamma),
      bytes_(policy.spec().observations.bytes()),
      current_(policy.spec().observations, std::ssize(runners_), policy.device()),
      returns_{std::vector<double>(runners_.size())} {}

VISOR_API Status Rollout::step(Rng& rng) {
  const std::vector<Action> drawn = VISOR_TRY(policy_.sample(current(), rng));
  const std::size_t before = outcomes_.size();
  for (std::size_t k = 0; k < runners_.size(); ++k) {
    Result<Step> step = runners_[k]->step(within_limits(drawn[k], policy_.spec().actions));
    if (!step) {
      outcomes_.resize(before);
      return step.error();
    }
    outcomes_.push_back(outcome_of(*step));
  }
  observations_.insert(observations_.end(), current_.slot(0), current_.slot(current_.size()));
  for (const Action& action : drawn) actions_.insert(actions_.end(), action.begin(), action.end());
  return {};
}

VISOR_API Status Rollout::step_without_storing(Index env_count, Rng& rng) {
  const std::vector<Action> drawn = VISOR_TRY(policy_.sample(current(), rng));
  for (Index k = 0; k < env_count; ++k) VISOR_TRY(runners_[k]->step(within_limits(drawn[k], policy_.spec().actions)));
  return {};
}

VISOR_API void Rollout::cut_episodes() {
  for (Index i = std::max<Index>(0, size() - current_.size()); i < size(); ++i) {
    if (outcomes_[i].end == Outcome::goes_on)
      outcomes_[i] = {outcomes_[i].reward, Outcome::truncated, value_of(observation(i))};
  }
}

VISOR_API void Rollout::clear() {
  returns_ = accumulate_returns(reward_bound_.get_bound());
  accumulated_count_ = 0;
  observations_.clear();
  actions_.clear();
  outcomes_.clear();
}

VISOR_API void Rollout::archive(train::Archive& archive, const std::string& name) {
  archive(name + schema::agent::observations, observations_);
  archive(name + schema::agent::actions, actions_);
  archive(name + schema::agent::outcomes, outcomes_);
  archive(name + schema::agent::returns, returns_.discounted);
  archive(name + schema::agent::return_moments, returns_.spread);
  archive(name + schema::agent::max_reward, returns_.max_reward);
  reward_bound_.archive(archive, name + schema::agent::rollout_reward_magnitudes, returns_.max_reward);
  if (archive.contains(name + schema::agent::accumulated_count))
    archive.count(name + schema::agent::accumulated_count, accumulated_count_);
  else
    accumulated_count_ = size();
  archive.check(name, std::ssize(observations_) == size() * bytes_ && returns_.discounted.size() == runners_.size() &&
                          size() % current_.size() == 0 &&
                          std::ssize(actions_) == size() * policy_.spec().actions.action_size() &&
                          policy_.spec().actions.are_valid_actions(actions_));
}

VISOR_API Rollout::ReturnStatistics Rollout::accumulate_returns(float bound) const {
  ReturnStatistics result =
      returns_.max_reward <= bound ? returns_ : ReturnStatistics{std::vector<double>(runners_.size())};
  for (Index i = accumulated_count_; i < size(); ++i) {
    const float reward = std::clamp(outcomes_[i].reward, -bound, bound);
    double& discounted = result.discounted[i % current_.size()];
    discounted = gamma_ * discounted + reward;
    result.spread.add(discounted);
    result.max_reward = std::max(result.max_reward, std::abs(reward));
    if (outcomes_[i].end != Outcome::goes_on) discounted = 0;
  }
  return result;
}

VISOR_API Tensor Rollout::current() const {
  for (Index k = 0; k < current_.size(); ++k) current_.set(k, runners_[k]->observation().bytes());
  current_.upload();
  return current_.tensor();
}

VISOR_API Outcome Rollout::outcome_of(const Step& step) {
  reward_bound_.add(step.reward);
  if (!step.truncated || step.terminated)
    return {step.reward, step.terminated ? Outcome::terminated : Outcome::goes_on};
  return {step.reward, Outcome::truncated, value_of(step.observation.bytes())};
}

VISOR_API float Rollout::value_of(std::span<const std::uint8_t> observation) const {
  const ObservationBatch one(policy_.spec().observations, 1, policy_.device());
  const InferenceMode inference;
  return policy_.evaluate(one.of(observation)).values.item();
}

}  // namespace visor::rl
#endif
