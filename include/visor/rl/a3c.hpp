// Asynchronous advantage actor-critic (Mnih et al. 2016). Each worker thread has its own environment and its own copy
// of the network. The shared one is touched only under a lock, so gradients may be stale but there is no data race.
#pragma once

#include "visor/core/host.hpp"

#include <deque>
#include <mutex>

#include "visor/core/schema.hpp"
#include "visor/rl/ppo.hpp"

namespace visor::rl {

/// policy = -sum ln pi(a | s) A,  value = sum (V(s) - return)^2, with return = A + V held fixed. Summed over a rollout.
inline ActorCriticLoss a3c_loss(const Policy::Output& output, const Tensor& actions, const Tensor& advantages) {
  return {-sum(output.actions.log_prob(actions) * advantages),
          mse_loss(output.values, advantages + output.values.detach(), Reduce::sum),
          output.actions.entropy() * static_cast<float>(advantages.numel())};
}

class A3c : public Learner {
 public:
  A3c(const Training& training, std::vector<EnvPointer> environments);

  /// The workers meet after a few rollouts each, so that the run can be logged and saved.
  Index stride() const override { return envs.size() * recipe.rollout * rollouts_between_meetings; }
  std::vector<std::string> loss_names() const override { return ActorCriticLoss::names(); }
  void archive(train::Archive& archive) override;

 private:
  static constexpr Index rollouts_between_meetings = 5;

  struct Worker {
    Policy network;  ///< built from the spec, so its layers have the modes that make_trunk gave them
    Rollout rollout;
    ObservationBatch batch;
    Index pending_steps = 0;  ///< assigned and not yet taken; a stop request or an error leaves some

    Worker(const Policy& shared, Runner* runner, const Recipe& recipe)
        : network(make_trainable_copy(shared)),
          rollout(network, {runner}, static_cast<float>(recipe.gamma)),
          batch(shared.spec().observations, std::min(recipe.rollout, recipe.steps), shared.device()) {}
  };

  /// Its values are copied before each rollout.
  static Policy make_trainable_copy(const Policy& shared);

  bool has_pending_steps() const override;

  /// Divides this stride's steps among the workers, once, even if the stride is interrupted and resumed.
  void assign_steps(Index done);

  Status learn(Index done, Rng& rng) override;

  /// One rollout and its update.
  Status work(Worker& w, Index done, Rng& rng);

  ActorCriticLoss compute_gradients(Worker& w) const;

  bool is_asked_to_stop();

  std::function<bool()> should_stop_;
  std::deque<Worker> workers_;
  Index assigned_steps_ = 0;  ///< the run's step count once no worker has pending steps
  std::mutex mutex_, asking_;
};

}  // namespace visor::rl

#ifdef VISOR_TRAINER_DEFINITIONS
#include <future>
#include <ranges>

namespace visor::rl {

VISOR_API A3c::A3c(const Training& training, std::vector<EnvPointer> environments)
    : Learner(training, std::move(environments)), should_stop_(training.should_stop) {
  for (Runner* runner : envs.runners()) workers_.emplace_back(policy, runner, recipe);
  losses = zeros({3}, device);
}

VISOR_API void A3c::archive(train::Archive& archive) {
  Learner::archive(archive);
  for (std::size_t k = 0; k < workers_.size(); ++k) {
    workers_[k].rollout.archive(archive, text(schema::agent::worker_rollout_prefix, k));
    const std::string name = text(schema::agent::worker_prefix, k, schema::agent::pending_steps);
    if (archive.contains(name)) archive.count(name, workers_[k].pending_steps);
    archive.check(name, workers_[k].pending_steps <= steps());
  }
  if (archive.contains(schema::agent::assigned_steps)) archive.count(schema::agent::assigned_steps, assigned_steps_);
}

VISOR_API Policy A3c::make_trainable_copy(const Policy& shared) {
  const nn::init::Skip skip_initialisation;
  Policy copy(shared.spec());
  copy.to(shared.device());
  if (!shared.is_training()) copy.eval();
  for (const auto& [own, original] : std::views::zip(copy.parameters(), shared.parameters()))
    own.requires_grad_(original.requires_grad());
  return copy;
}

VISOR_API bool A3c::has_pending_steps() const {
  return std::ranges::any_of(workers_, [](const Worker& worker) { return worker.pending_steps > 0; });
}

VISOR_API void A3c::assign_steps(Index done) {
  if (assigned_steps_ > done) return;
  const Index count = std::min(stride(), steps() - done);
  for (Index k = 0; k < envs.size(); ++k)
    workers_[k].pending_steps += count / envs.size() + (k < count % envs.size() ? 1 : 0);
  assigned_steps_ = done + count;
}

VISOR_API Status A3c::learn(Index done, Rng& rng) {
  schedule_learning_rate(done);
  assign_steps(done);
  std::vector<std::future<Status>> threads;
  for (Worker& worker : workers_) {
    const auto run_worker = [this, &worker, done, own = Rng(rng.bits())]() mutable -> Status {
      const OneThread alone;
      while (worker.pending_steps > 0 && !is_asked_to_stop()) VISOR_TRY(work(worker, done, own));
      return {};
    };
    threads.push_back(std::async(std::launch::async, run_worker));
  }
  for (std::future<Status>& thread : threads) VISOR_TRY(thread.get());
  return {};
}

VISOR_API Status A3c::work(Worker& w, Index done, Rng& rng) {
  std::unique_lock lock(mutex_);
  const std::vector<nn::NamedParameter> own = w.network.named_parameters(), shared = policy.named_parameters();
  for (const auto& [local, global] : std::views::zip(own, shared)) copy_(local.value.detach(), global.value.detach());
  const bool is_parallel = device == Device::cpu;  // a GPU has one queue, for one thread at a time
  if (is_parallel) lock.unlock();

  w.rollout.clear();
  for (; w.rollout.size() < recipe.rollout && w.pending_steps > 0; --w.pending_steps) {
    if (is_asked_to_stop()) return {};
    VISOR_TRY(w.rollout.step(rng));
  }
  if (input_statistics) {
    if (is_parallel) lock.lock();
    for (Index t = 0; t < w.rollout.size(); ++t) input_statistics->add(w.rollout.observation(t));
    update_input_statistics(done);
    copy_input_statistics(w.network, policy);
    if (is_parallel) lock.unlock();
  }
  const ActorCriticLoss loss = compute_gradients(w);

  if (is_parallel) lock.lock();
  for (const auto& [local, global] : std::views::zip(own, shared)) {
    if (local.is_buffer)
      copy_(global.value.detach(), local.value.detach());  // such as batch norm's running statistics
    else
      global.value.set_grad(local.value.grad());
  }
  adam.step();
  copy_(losses, loss.parts());
  return {};
}

VISOR_API ActorCriticLoss A3c::compute_gradients(Worker& w) const {
  const Index count = w.rollout.size();
  for (Index t = 0; t < count; ++t) w.batch.set(t, w.rollout.observation(t));
  w.batch.upload();
  std::optional<nn::EvalMode> eval_mode;
  if (count == 1) eval_mode.emplace();  // one sample has no batch statistics
  const Policy::Output output = w.network.evaluate(slice(w.batch.tensor(), 0, 0, count));
  const std::vector<float> advantages =
      w.rollout.advantages(output.values.to_vector(), static_cast<float>(recipe.lambda), recipe.scale_rewards);
  const ActorCriticLoss loss =
      a3c_loss(output, tensor(w.rollout.actions(), {count, policy.spec().actions.action_size()}, device),
               tensor(advantages, {count}, device));
  w.network.zero_grad();
  loss.total(recipe).backward();
  optim::clip_grad_norm_(w.network.parameters(), static_cast<float>(recipe.max_grad_norm));
  return loss;
}

VISOR_API bool A3c::is_asked_to_stop() {
  const std::scoped_lock lock(asking_);
  return should_stop_ && should_stop_();
}

}  // namespace visor::rl
#endif
