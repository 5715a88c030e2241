// What DQN, PPO and A3C share as tasks of the training loop.
#pragma once

#include "visor/core/host.hpp"

#include <string>
#include <vector>

#include "visor/core/schema.hpp"
#include "visor/optim/optimizers.hpp"
#include "visor/optim/schedules.hpp"
#include "visor/rl/normalization/input_statistics.hpp"
#include "visor/rl/policy_file.hpp"
#include "visor/rl/recipe.hpp"
#include "visor/rl/runner.hpp"
#include "visor/train/group.hpp"
#include "visor/train/task.hpp"

namespace visor::rl {

/// The names in a run folder.
inline constexpr const char* policy_file_name = "policy.safetensors";
inline constexpr const char* episodes_file_name = "episodes.csv";

struct Training {
  const Policy& policy;  ///< its parameters that are not frozen are trained in place
  Recipe recipe;
  std::uint64_t seed = 0;
  train::Settings settings = {};  ///< whatever else tells this run from another
  const Policy* whole = &policy;  ///< what to save, if `policy` is only its heads
  /// [batch, ...] observations -> [batch, 1]: an estimate of their value for DQN to lean on; see Recipe::guide.
  std::function<Tensor(const Tensor&)> guide = {};
  std::function<bool()> should_stop = {};  ///< for A3C, whose steps are long; once true, it must stay so
  train::Group group = {};                 ///< PPO alone can use several ranks; they split the recipe's envs and batch
  Index replay_capacity = 0;               ///< for DQN, in frames; 0 is the recipe's
};

/// Refuses a policy whose actions training cannot change.
VISOR_API Status check_is_trainable(const Policy& policy);

class Learner : public train::Task {
 public:
  /// The environments must give the policy's observations and take its actions.
  Learner(const Training& training, std::vector<EnvPointer> environments);

  const std::vector<Episode>& episodes() const { return episodes_; }

  train::Settings settings() const override;
  Index steps() const override { return recipe.steps; }
  Index stride() const override { return envs.size() * group.size; }

  StateDict state() const override;
  void archive(train::Archive& archive) override;
  Status start() override;

  Result<Tensor> step(Index done) final;

  /// Over the last 100 episodes.
  std::vector<io::Scalar> get_metrics() const override {
    const Summary recent(std::span<const Episode>(episodes_).last(std::min<std::size_t>(100, episodes_.size())));
    return {{"return", static_cast<float>(recent.mean_return)},
            {"success", static_cast<float>(recent.success_rate)},
            {"length", static_cast<float>(recent.mean_length)}};
  }

  Status save_model(const Path& folder) const override;

 protected:
  /// Takes stride() steps in the environments, or as many as remain, and whatever updates are due.
  virtual Status learn(Index done, Rng& rng) = 0;
  /// True if a stop request has interrupted learn(). Its next call takes the steps that are missing.
  virtual bool has_pending_steps() const { return false; }

  /// Returns whether the policy's statistics changed. They are constant in the last quarter of the run, where the
  /// learning rate is too low for the weights to follow them.
  bool update_input_statistics(Index done);

  void schedule_learning_rate(Index done);

  const Policy& policy;
  const Recipe recipe;
  const Device device;
  const train::Group group;
  VectorEnv envs;
  optim::Adam adam;
  Tensor losses;                                    ///< those of the latest update
  std::optional<InputStatistics> input_statistics;  ///< for an MLP, with Recipe::scale_inputs

 private:
  enum Stream { episode_stream = 1, step_stream };

  Training training_;
  std::vector<Episode> episodes_;
};

}  // namespace visor::rl

#ifdef VISOR_TRAINER_DEFINITIONS
#include <ranges>

#include "visor/train/run_log.hpp"

namespace visor::rl {

namespace detail {

/// The stored description of a space. Space::string() is for messages, and may change.
inline std::string format_space_setting(const Space& space) {
  if (space.is_discrete()) return text(space.size(), schema::setting_text::discrete_space);
  if (space.is_pixels())
    return text(train::format_setting(Size2(space.shape[0], space.shape[1])), schema::setting_text::pixel_space,
                space.shape[2], schema::setting_text::pixel_space_channels);
  std::string description = text(space.size(), schema::setting_text::box_space);
  for (const auto [low, high] : std::views::zip(space.low, space.high) | std::views::take(4))
    description += text(" [", train::format_setting(low), ", ", train::format_setting(high), "]");
  return description;
}

}  // namespace detail

VISOR_API train::Settings Learner::settings() const {
  train::Settings all = training_.settings;
  const PolicySpec& spec = training_.whole->spec();
  all.insert({{schema::setting::trainer, name_of(spec.algorithm)},
              {schema::setting::seed, text(training_.seed)},
              {schema::setting::observations, detail::format_space_setting(spec.observations)},
              {schema::setting::channels, channel_names[static_cast<int>(spec.preprocessing.channels)]},
              {schema::setting::actions, text(detail::format_space_setting(spec.actions), " ", spec.actions_name)}});
  recipe.fields(spec.algorithm,
                [&all](const char* name, auto value, double, double) { all[name] = train::format_setting(value); });
  // DQN and A3C store this setting only where it has an effect.
  if (spec.algorithm != Algorithm::ppo && !input_statistics) all.erase(schema::setting::scale_inputs);
  return all;
}

VISOR_API Status Learner::save_model(const Path& folder) const {
  std::string rows = "step,length,return,success\n";
  for (const Episode& e : episodes_)
    rows += text(e.last_step, ",", e.length, ",", train::csv_number(static_cast<float>(e.total_reward)), ",",
                 train::csv_number(static_cast<float>(e.success)), "\n");
  VISOR_TRY(io::write_file(folder / episodes_file_name, rows));
  return save_policy(*training_.whole, folder / policy_file_name, train::as_metadata(settings()));
}

VISOR_API Status check_is_trainable(const Policy& policy) {
  const Space& actions = policy.spec().actions;
  if (actions.is_discrete() ? actions.size() < 2 : actions.low == actions.high)
    return error(ErrorCode::invalid_argument, "the action space (", actions,
                 ") has only one action, so there is nothing to learn");
  if (std::ranges::none_of(policy.parameters(), [](const Tensor& parameter) { return parameter.requires_grad(); }))
    return error(ErrorCode::invalid_argument, "every parameter of the policy is frozen, so there is nothing to learn");
  return {};
}

VISOR_API Learner::Learner(const Training& training, std::vector<EnvPointer> environments)
    : policy(training.policy),
      recipe(training.recipe),
      device(policy.device()),
      group(training.group),
      envs(std::move(environments), Rng(training.seed).fork(episode_stream), group.rank * recipe.envs / group.size),
      adam(policy.parameters(), {.lr = recipe.lr, .eps = recipe.adam_eps, .weight_decay = recipe.weight_decay}),
      training_(training) {
  if (policy.input_mean.defined() && recipe.scale_inputs) input_statistics.emplace(policy.input_mean.numel());
}

VISOR_API StateDict Learner::state() const {
  StateDict state = {{schema::agent::losses, losses}};
  add_state(state, schema::agent::policy, policy.state_dict());
  add_state(state, schema::agent::adam, adam.state_dict());
  return state;
}

VISOR_API void Learner::archive(train::Archive& archive) {
  archive(schema::agent::episodes, episodes_);
  for (Index i = 0; i < envs.size(); ++i) envs[i].archive(archive, text(schema::agent::env_prefix, i));
  if (input_statistics && archive.contains(schema::agent::input_samples))
    input_statistics->archive(archive, schema::agent::input_samples);
}

VISOR_API Status Learner::start() {
  VISOR_TRY(recipe.check(policy.spec().algorithm));
  VISOR_TRY(check_is_trainable(policy));
  return envs.start();
}

VISOR_API Result<Tensor> Learner::step(Index done) {
  Rng rng = Rng(training_.seed).fork(step_stream).fork(done);
  const Status status = learn(done, rng);
  for (Index i = 0; i < envs.size(); ++i) {
    for (Episode episode : std::exchange(envs[i].finished, {})) {
      episode.last_step = std::min(done + stride(), steps());
      episodes_.push_back(episode);
    }
  }
  VISOR_TRY(status);
  return done + stride() >= steps() && has_pending_steps() ? Tensor() : losses;
}

VISOR_API bool Learner::update_input_statistics(Index done) {
  if (!input_statistics || !input_statistics->is_stale()) return false;
  if (input_statistics->has_estimate() && done > steps() / 4 * 3) return false;
  input_statistics->update_policy(policy);
  return true;
}

VISOR_API void Learner::schedule_learning_rate(Index done) {
  adam.set_lr(recipe.lr * (recipe.final_lr + (1 - recipe.final_lr) * optim::linear_decay(done, steps())));
}

}  // namespace visor::rl
#endif
