// Deep Q-learning (Mnih et al. 2015), with double Q, a dueling head and n-step returns.
#pragma once

#include "visor/core/host.hpp"

#include "visor/core/schema.hpp"
#include "visor/ops/losses.hpp"
#include "visor/optim/clipping.hpp"
#include "visor/rl/learner.hpp"
#include "visor/rl/normalization/reward_bound.hpp"
#include "visor/rl/replay_buffer.hpp"
#include "visor/tensor/replay.hpp"

namespace visor::rl {

struct DqnBatch {
  Tensor now, then;                    ///< observations, n steps apart
  Tensor actions, rewards, discounts;  ///< [batch, 1]; see ReplayBuffer::Transition
};

/// Huber(Q(s, a) - y), with y = r + discount Q_target(s', argmax_a' Q(s', a')). Choosing a' with one network and
/// valuing it with the other keeps noise from inflating the maximum. A guide's value of s' takes a share of the
/// target's.
inline Tensor dqn_loss(const nn::Module& online, const nn::Module& target, const DqnBatch& b,
                       const std::function<Tensor(const Tensor&)>& guide = {}, float guide_share = 0) {
  Tensor td_target;
  {
    const InferenceMode inference;
    Tensor next = gather(target(b.then), 1, argmax(online(b.then), 1, true));
    if (guide_share > 0) next = (1 - guide_share) * next + guide_share * guide(b.then);
    td_target = b.rewards + b.discounts * next;
  }
  return huber_loss(gather(online(b.now), 1, b.actions), td_target);
}

class Dqn : public Learner {
 public:
  Dqn(const Training& training, std::vector<EnvPointer> environments);

  const Policy& target() const { return target_; }
  std::vector<std::string> loss_names() const override { return {"td"}; }
  StateDict state() const override;
  void archive(train::Archive& archive) override;
  Status start() override;

  /// Draws a batch from the replay, and sends it to the device.
  void draw_batch(Rng& rng);

  DqnBatch batch() const;

  /// One gradient step on the batch drawn last. Returns the loss.
  Tensor update();

 private:
  Status learn(Index done, Rng& rng) override;

  /// Epsilon-greedy.
  Status act(Index done, Rng& rng);

  Action choose_greedy_action(const Observation& observation) const;

  Policy target_;
  std::function<Tensor(const Tensor&)> guide_;
  Index replay_capacity_;
  ReplayBuffer replay_buffer_;
  ObservationBatch single_observation_, observations_, next_observations_;
  Tensor batch_scalars_;  ///< actions, rewards and discounts
  Replay graph_replay_;
  RewardBound reward_bound_;
  std::int32_t episode_is_open_ = 0;
};

}  // namespace visor::rl

#ifdef VISOR_TRAINER_DEFINITIONS

#include "visor/rl/planning/training_memory.hpp"

namespace visor::rl {

VISOR_API Dqn::Dqn(const Training& training, std::vector<EnvPointer> environments)
    : Learner(training, std::move(environments)),
      target_(policy.clone()),
      guide_(training.guide),
      replay_capacity_(training.replay_capacity > 0 ? training.replay_capacity : get_max_replay_capacity(recipe)),
      replay_buffer_(policy.spec().observations, replay_capacity_),
      single_observation_(policy.spec().observations, 1, device),
      observations_(policy.spec().observations, recipe.batch, device),
      next_observations_(policy.spec().observations, recipe.batch, device),
      batch_scalars_(empty({3, recipe.batch, 1}, device)) {
  require(recipe.guide == 0 || guide_, "Dqn: the recipe has a guide share, but there is no guide");
  losses = zeros({1}, device);
}

VISOR_API Status Dqn::start() {
  if (replay_buffer_.bytes() == 0)
    VISOR_TRY(check_replay_memory(policy.spec().observations, replay_capacity_, train::get_available_memory()));
  VISOR_TRY(Learner::start());
  if (!envs[0].env().is_repeatable() || replay_buffer_.bytes() == 0) episode_is_open_ = 0;
  return {};
}

VISOR_API StateDict Dqn::state() const {
  StateDict state = Learner::state();
  add_state(state, schema::agent::target, target_.state_dict());
  if (!input_statistics && policy.input_mean.defined()) {  // constants
    for (const char* network : {schema::agent::policy, schema::agent::target}) {
      state.erase(text(network, ".", schema::policy::input_mean));
      state.erase(text(network, ".", schema::policy::input_scale));
    }
  }
  return state;
}

VISOR_API void Dqn::archive(train::Archive& archive) {
  Learner::archive(archive);
  replay_buffer_.archive(archive, policy.spec().actions.size());
  float largest_reward = 0;  // a checkpoint has either this or the magnitudes
  if (!archive.contains(schema::agent::reward_magnitudes)) archive(schema::agent::largest_reward, largest_reward);
  reward_bound_.archive(archive, schema::agent::reward_magnitudes, largest_reward);
  archive(schema::agent::episode_is_open, episode_is_open_);
}

VISOR_API void Dqn::draw_batch(Rng& rng) {
  std::vector<ReplayBuffer::Transition> drawn(recipe.batch);
  std::vector<float> scalars(3 * recipe.batch);
  const float bound = recipe.scale_rewards ? reward_bound_.get_bound() : 0;
  const float scale = bound > 0 ? 1 / bound : 1;
  const float reward_limit = bound > 0 ? reward_bound_.get_clip_limit() : INFINITY;
  for (Index i = 0; i < recipe.batch; ++i) {
    drawn[i] = replay_buffer_.sample(recipe.n_step, static_cast<float>(recipe.gamma), rng, reward_limit);
    scalars[i] = static_cast<float>(drawn[i].action);
    scalars[recipe.batch + i] = scale * drawn[i].reward;
    scalars[2 * recipe.batch + i] = drawn[i].discount;
  }
  parallel_for(recipe.batch, workers_for(recipe.batch * policy.spec().observations.bytes() / 8), [&](Index i, Index) {
    replay_buffer_.read(drawn[i].first, observations_.slot(i));
    replay_buffer_.read(drawn[i].last, next_observations_.slot(i));
  });
  observations_.upload();
  next_observations_.upload();
  copy_(batch_scalars_, tensor(scalars, batch_scalars_.shape()));
}

VISOR_API DqnBatch Dqn::batch() const {
  return {observations_.tensor(), next_observations_.tensor(), select(batch_scalars_, 0, 0),
          select(batch_scalars_, 0, 1), select(batch_scalars_, 0, 2)};
}

VISOR_API Tensor Dqn::update() {
  graph_replay_.run(device, [&] {
    const Tensor loss = dqn_loss(policy, target_, batch(), guide_, static_cast<float>(recipe.guide));
    loss.backward();
    const auto limit = static_cast<float>(recipe.max_grad_norm);
    if (recipe.clip_each_tensor) {
      for (const Tensor& parameter : adam.parameters()) optim::clip_grad_norm_({parameter}, limit);
    } else {
      optim::clip_grad_norm_(adam.parameters(), limit);
    }
    adam.step();
    adam.zero_grad();
    copy_(losses, loss.detach());
  });
  return losses;
}

VISOR_API Status Dqn::learn(Index done, Rng& rng) {
  VISOR_TRY(act(done, rng));
  if (update_input_statistics(done)) copy_input_statistics(target_, policy);
  const Index taken = done + 1;
  if (taken > recipe.learning_starts && taken % recipe.update_every == 0) {
    schedule_learning_rate(done);
    for (Index k = 0; k < recipe.updates; ++k) {
      draw_batch(rng);
      update();
    }
  }
  if (taken % recipe.target_sync == 0) target_.load_state_dict(policy.state_dict()).value();
  if (taken == steps()) replay_buffer_.clear();  // a finished run's checkpoint has no use for it
  return {};
}

VISOR_API Status Dqn::act(Index done, Rng& rng) {
  Runner& env = envs[0];
  if (std::exchange(episode_is_open_, 1) == 0) replay_buffer_.start_episode(env.observation());
  const double left = optim::linear_decay(done, static_cast<Index>(recipe.exploration * static_cast<double>(steps())));
  const bool explores = rng.uniform() < recipe.final_epsilon + (1 - recipe.final_epsilon) * left;
  const Action action = explores ? policy.spec().actions.sample(rng) : choose_greedy_action(env.observation());
  if (input_statistics) input_statistics->add(env.observation().bytes());
  const Step step = VISOR_TRY(env.step(action));
  replay_buffer_.add(static_cast<Index>(action[0]), step);
  reward_bound_.add(step.reward);
  if (step.ends()) episode_is_open_ = 0;
  return {};
}

VISOR_API Action Dqn::choose_greedy_action(const Observation& observation) const {
  const InferenceMode inference;
  return argmax(policy(single_observation_.of(observation))).to_vector();
}

}  // namespace visor::rl
#endif
