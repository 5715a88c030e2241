#pragma once

#include <atomic>
#include <visor/agents.hpp>

#include "support/files.hpp"

/// Every pixel of frame t is t, counted from 1 over all episodes. Episodes last 5 steps, and alternate between being
/// terminated and truncated. The reward is the frame's number.
class CountingEnv : public rl::Env {
 public:
  explicit CountingEnv(Size2 size = 4, Index channels = 1) : space_(rl::Space::pixels(size, channels)) {}
  rl::Space observation_space() const override { return space_; }
  rl::Space action_space() const override { return rl::Space::discrete(3); }
  Result<rl::Observation> reset(std::uint64_t /*seed*/) override { return next(); }
  Result<rl::Step> step(const rl::Action& /*action*/) override {
    return rl::Step{next(), static_cast<float>(frame_), frame_ % 12 == 6, frame_ % 12 == 0};
  }

 private:
  rl::Observation next() { return {.pixels = std::vector<std::uint8_t>(space_.size(), ++frame_)}; }

  rl::Space space_;
  Index frame_ = 0;
};

struct SignOptions {
  Index input_count = 1;
  float offset = 0, scale = 1;  ///< applied to every input
  Index outlier_index = -1;     ///< the episode of each copy that has the outliers below
  std::optional<float> outlier_observation = {}, outlier_reward = {};
  std::shared_ptr<std::atomic<Index>> step_count = std::make_shared<std::atomic<Index>>(0);  ///< over all copies
};

/// One-step episodes with a reward of 1 for the action that matches the sign of the inputs. Chance is 0.5.
class SignEnv : public rl::Env {
 public:
  explicit SignEnv(SignOptions options) : options_(std::move(options)) {}
  rl::Space observation_space() const override { return rl::Space::values(options_.input_count); }
  rl::Space action_space() const override { return rl::Space::discrete(2); }
  Result<rl::Observation> reset(std::uint64_t seed) override {
    Rng rng(seed);
    label_ = rng.below(2);
    is_outlier_ = episode_index_++ == options_.outlier_index;
    observation_.values.resize(options_.input_count);
    for (float& value : observation_.values)
      value = options_.offset + options_.scale * (label_ == 1 ? 1.F : -1.F) * rng.uniform(0.5F, 1);
    if (is_outlier_ && options_.outlier_observation) observation_.values[0] = *options_.outlier_observation;
    return observation_;
  }
  Result<rl::Step> step(const rl::Action& action) override {
    ++*options_.step_count;
    const bool is_correct = rl::choice_of(action, 2) == label_;
    const float reward = is_correct ? 1 : 0;
    return rl::Step{observation_, is_outlier_ ? options_.outlier_reward.value_or(reward) : reward, true, false,
                    is_correct};
  }

 private:
  SignOptions options_;
  rl::Observation observation_;
  Index label_ = 0, episode_index_ = 0;
  bool is_outlier_ = false;
};

inline rl::World make_sign_world(const SignOptions& options = {}) { return {rl::maker_of<SignEnv>(options)}; }

inline constexpr std::array all_algorithms = {rl::Algorithm::dqn, rl::Algorithm::ppo, rl::Algorithm::a3c};

inline rl::World world(const std::string& name, const std::string& actions = "") {
  return sim::world_named(name, {actions}).value();
}
inline rl::Policy policy_in(const Path& run) { return rl::load_policy(run / rl::policy_file_name).value(); }
