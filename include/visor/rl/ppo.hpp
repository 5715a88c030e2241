// Proximal policy optimisation (Schulman et al. 2017).
#pragma once

#include "visor/core/host.hpp"

#include "visor/core/schema.hpp"
#include "visor/ops/losses.hpp"
#include "visor/optim/clipping.hpp"
#include "visor/rl/learner.hpp"
#include "visor/rl/rollout.hpp"
#include "visor/tensor/replay.hpp"

namespace visor::rl {

struct PpoBatch {
  Tensor observations, actions;
  Tensor old_log_probs, old_values, advantages, returns;  ///< [batch]; the advantages are standardised
};

struct ActorCriticLoss {
  Tensor policy, value, entropy;

  Tensor total(const Recipe& r) const {
    return policy + static_cast<float>(r.value_weight) * value - static_cast<float>(r.entropy_weight) * entropy;
  }
  Tensor parts() const { return stack({policy.detach(), value.detach(), entropy.detach()}); }
  static std::vector<std::string> names() { return {"policy", "value", "entropy"}; }
};

/// policy = -mean min(rho A, clamp(rho, 1 - clip, 1 + clip) A), with rho = pi(a | s) / pi_old(a | s): nothing is gained
/// by moving far from the policy that gathered the data.   value = mean (V(s) - return)^2
inline ActorCriticLoss ppo_loss(const Policy& policy, const PpoBatch& b, const Recipe& r) {
  const auto [actions, values] = policy.evaluate(b.observations);
  const auto clip = static_cast<float>(r.clip);
  const Tensor ratio = exp(actions.log_prob(b.actions) - b.old_log_probs);
  const Tensor gain = minimum(ratio * b.advantages, clamp(ratio, 1 - clip, 1 + clip) * b.advantages);
  Tensor errors = mse_loss(values, b.returns, Reduce::none);
  if (r.clip_value)
    errors = maximum(errors, square(b.old_values + clamp(values - b.old_values, -clip, clip) - b.returns));
  return {-mean(gain), mean(errors), actions.entropy()};
}

class Ppo : public Learner {
 public:
  Ppo(const Training& training, std::vector<EnvPointer> environments);

  std::vector<std::string> loss_names() const override { return ActorCriticLoss::names(); }
  void archive(train::Archive& archive) override;
  Status start() override;

 private:
  /// Equal minibatches of about recipe.batch samples over all ranks, and never fewer than 2.
  Index count_minibatches() const;

  /// For a checkpoint that has running moments in place of samples of the inputs.
  void load_input_moments(train::Archive& archive);

  Status learn(Index done, Rng& rng) override;

  /// Sends the observations and actions of some samples to the device.
  void load(const Index* samples) const;

  /// ln pi_old and V_old in batches, which is cheaper than while acting; then the advantages.
  void score_rollout();

  void update(const Index* samples);

  /// Every rank adds all ranks' observations in [time][env] order, so the statistics do not depend on the rank count.
  void add_input_samples();

  Rollout rollout_;
  Index samples_;
  ObservationBatch minibatch_;
  Tensor actions_, batch_scalars_;
  std::vector<float> old_log_probs_, old_values_, advantages_;
  Replay graph_replay_;
};

}  // namespace visor::rl

#ifdef VISOR_TRAINER_DEFINITIONS
#include <numeric>

namespace visor::rl {

VISOR_API Ppo::Ppo(const Training& training, std::vector<EnvPointer> environments)
    : Learner(training, std::move(environments)),
      rollout_(policy, envs.runners(), static_cast<float>(recipe.gamma)),
      samples_(std::clamp<Index>(recipe.steps / recipe.envs, 1, recipe.rollout) * envs.size()),
      minibatch_(policy.spec().observations, samples_ / count_minibatches(), device),
      actions_(empty({minibatch_.size(), policy.spec().actions.action_size()}, device)),
      batch_scalars_(empty({4, minibatch_.size()}, device)),
      graph_replay_(group.size == 1) {
  losses = zeros({3}, device);
}

VISOR_API void Ppo::archive(train::Archive& archive) {
  Learner::archive(archive);
  rollout_.archive(archive, schema::agent::rollout);
  archive.check(schema::agent::rollout, rollout_.size() < samples_);
  if (input_statistics && !archive.contains(schema::agent::input_samples)) load_input_moments(archive);
}

VISOR_API Status Ppo::start() {
  if (!envs[0].env().is_repeatable()) rollout_.cut_episodes();
  return Learner::start();
}

VISOR_API Index Ppo::count_minibatches() const {
  const Index total = samples_ * group.size;
  const Index max_count = std::clamp<Index>(total / 2, 1, samples_);
  return std::clamp<Index>((total + recipe.batch / 2) / recipe.batch, 1, max_count);
}

VISOR_API void Ppo::load_input_moments(train::Archive& archive) {
  std::vector<RunningMoments> moments;
  archive(schema::agent::input_moments, moments);
  const bool is_valid = !moments.empty() && moments[0].count >= 0 && moments[0].count < 1e13;
  archive.check(schema::agent::input_moments, is_valid);
  if (is_valid) input_statistics->initialise_from_policy(policy, static_cast<Index>(moments[0].count) * group.size);
}

VISOR_API Status Ppo::learn(Index done, Rng& rng) {
  rng.skip(group.rank * envs.size() * draws_per_action(policy.spec().actions));  // those of the ranks before
  if (const Index remaining = steps() - done; remaining < stride())
    return rollout_.step_without_storing(std::clamp<Index>(remaining - group.rank * envs.size(), 0, envs.size()), rng);
  VISOR_TRY(rollout_.step(rng));
  if (rollout_.size() < samples_) return {};
  // The only update of a short run comes at its end, where the schedule is near 0.
  schedule_learning_rate(steps() < 2 * samples_ * group.size ? 0 : done);
  if (input_statistics) {
    add_input_samples();
    if (!input_statistics->has_estimate()) update_input_statistics(done);  // no update sees unscaled inputs
  }
  score_rollout();
  std::vector<Index> order(samples_);
  std::ranges::iota(order, 0);
  for (Index epoch = 0; epoch < recipe.epochs; ++epoch) {
    for (Index i = 1; i < samples_; ++i) std::swap(order[i], order[rng.below(i + 1)]);
    for (Index first = 0; first + minibatch_.size() <= samples_; first += minibatch_.size()) update(&order[first]);
  }
  update_input_statistics(done);  // between rollouts, so that one policy gathers and scores each
  rollout_.clear();
  return {};
}

VISOR_API void Ppo::load(const Index* samples) const {
  const Index size = actions_.size(1);
  std::vector<float> actions(actions_.numel());
  for (Index k = 0; k < minibatch_.size(); ++k) {
    minibatch_.set(k, rollout_.observation(samples[k]));
    std::copy_n(&rollout_.actions()[samples[k] * size], size, &actions[k * size]);
  }
  minibatch_.upload();
  copy_(actions_, tensor(actions, actions_.shape()));
}

VISOR_API void Ppo::score_rollout() {
  const InferenceMode inference;
  std::vector<Tensor> log_probs, values;
  std::vector<Index> samples(minibatch_.size());
  for (Index first = 0; first < samples_; first += minibatch_.size()) {
    for (Index k = 0; k < minibatch_.size(); ++k) samples[k] = std::min(first + k, samples_ - 1);
    load(samples.data());
    const Policy::Output output = policy.evaluate(minibatch_.tensor());
    log_probs.push_back(output.actions.log_prob(actions_));
    values.push_back(output.values);
  }
  old_log_probs_ = cat(log_probs).to_vector();
  old_values_ = slice(cat(values), 0, 0, samples_).to_vector();
  advantages_ = rollout_.advantages(old_values_, static_cast<float>(recipe.lambda), recipe.scale_rewards, group);
}

VISOR_API void Ppo::update(const Index* samples) {
  load(samples);
  const Index n = minibatch_.size();
  RunningMoments moments;
  for (Index k = 0; k < n; ++k) moments.add(advantages_[samples[k]]);
  moments = moments.merge_ranks(group);
  std::vector<float> scalars(4 * n);
  for (Index k = 0; k < n; ++k) {
    const Index i = samples[k];
    scalars[k] = old_log_probs_[i];
    scalars[n + k] = old_values_[i];
    scalars[2 * n + k] = static_cast<float>((advantages_[i] - moments.mean) / (moments.deviation() + 1e-8));
    scalars[3 * n + k] = advantages_[i] + old_values_[i];
  }
  copy_(batch_scalars_, tensor(scalars, batch_scalars_.shape()));

  graph_replay_.run(device, [&] {
    const auto row = [&](Index k) { return batch_scalars_.view({n}, {1}, k * n); };
    const ActorCriticLoss loss =
        ppo_loss(policy, {minibatch_.tensor(), actions_, row(0), row(1), row(2), row(3)}, recipe);
    loss.total(recipe).backward();
    group.average_gradients(adam.parameters());
    optim::clip_grad_norm_(adam.parameters(), static_cast<float>(recipe.max_grad_norm));
    adam.step();
    adam.zero_grad();
    copy_(losses, group.mean(loss.parts()));
  });
}

VISOR_API void Ppo::add_input_samples() {
  const Index input_count = policy.input_mean.numel();
  const Index byte_count = policy.spec().observations.bytes();
  std::vector<float> gathered(samples_ * group.size * input_count);
  for (Index i = 0; i < samples_; ++i) {
    const Index row = (i / envs.size() * group.size + group.rank) * envs.size() + i % envs.size();
    std::memcpy(&gathered[row * input_count], rollout_.observation(i).data(), byte_count);
  }
  group.sum_floats(gathered);
  for (Index row = 0; row < samples_ * group.size; ++row) {
    input_statistics->add(std::span(reinterpret_cast<const std::uint8_t*>(&gathered[row * input_count]), byte_count));
  }
}

}  // namespace visor::rl
#endif
