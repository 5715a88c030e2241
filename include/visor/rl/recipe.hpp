// The numbers that decide how an agent learns, and the sets of them that visor offers.
#pragma once

#include "visor/core/host.hpp"

#include <string>

#include "visor/core/schema.hpp"
#include "visor/optim/schedules.hpp"
#include "visor/rl/policy.hpp"

namespace visor::rl {

/// docs/agents.md says what each does.
struct Recipe {
  Index steps = 100'000, envs = 1, batch = 64;
  double lr = 3e-4, final_lr = 0, adam_eps = 1e-8, weight_decay = 0;  ///< final_lr is a fraction of lr
  double gamma = 0.99, max_grad_norm = 10;
  bool scale_rewards = true;

  // DQN
  Index replay = 50'000, learning_starts = 1000, update_every = 4, updates = 1, target_sync = 1000, n_step = 3;
  double exploration = 0.1, final_epsilon = 0.02;  ///< epsilon falls from 1 over this fraction of the run
  double guide = 0;
  bool clip_each_tensor = false;

  // PPO and A3C
  Index rollout = 128, epochs = 4;
  double lambda = 0.95, clip = 0.2, entropy_weight = 0.01, value_weight = 0.5, initial_std = 1;
  bool clip_value = false, scale_inputs = true;

  /// Calls visit(name, field, min_value, max_value) for each field that the algorithm reads.
  void fields(this auto& self, Algorithm algorithm, const auto& visit) {
    visit(schema::setting::steps, self.steps, 1, 1e12);
    visit(schema::setting::envs, self.envs, 1, algorithm == Algorithm::dqn ? 1 : 1024);
    visit(schema::setting::lr, self.lr, 1e-8, 1e3);  // a smaller step is lost in the rounding of a float weight
    visit(schema::setting::final_lr, self.final_lr, 0, 1);
    visit(schema::setting::adam_eps, self.adam_eps, 1e-12, 1);
    visit(schema::setting::weight_decay, self.weight_decay, 0, 1);
    visit(schema::setting::gamma, self.gamma, 0, 1);
    visit(schema::setting::max_grad_norm, self.max_grad_norm, 1e-6, 1e9);
    visit(schema::setting::scale_rewards, self.scale_rewards, 0, 1);
    visit(schema::setting::scale_inputs, self.scale_inputs, 0, 1);
    if (algorithm != Algorithm::a3c) visit(schema::setting::batch, self.batch, 1, 65536);
    if (algorithm == Algorithm::dqn) {
      visit(schema::setting::replay, self.replay, 256, 1e8);
      visit(schema::setting::learning_starts, self.learning_starts, 0, 1e12);
      visit(schema::setting::update_every, self.update_every, 1, 1e6);
      visit(schema::setting::updates, self.updates, 1, 1e6);
      visit(schema::setting::target_sync, self.target_sync, 1, 1e12);
      visit(schema::setting::n_step, self.n_step, 1, 64);
      visit(schema::setting::exploration, self.exploration, 0, 1e6);
      visit(schema::setting::final_epsilon, self.final_epsilon, 0, 1);
      visit(schema::setting::guide, self.guide, 0, 1);
      visit(schema::setting::clip_each_tensor, self.clip_each_tensor, 0, 1);
      return;
    }
    visit(schema::setting::rollout, self.rollout, 1, 1e6);
    visit(schema::setting::lambda, self.lambda, 0, 1);
    visit(schema::setting::entropy_weight, self.entropy_weight, 0, 1e3);
    visit(schema::setting::value_weight, self.value_weight, 0, 1e3);
    visit(schema::setting::initial_std, self.initial_std, 1e-6, 1e6);
    if (algorithm == Algorithm::ppo) {
      visit(schema::setting::epochs, self.epochs, 1, 1000);
      visit(schema::setting::clip, self.clip, 1e-6, 1e3);
      visit(schema::setting::clip_value, self.clip_value, 0, 1);
    }
  }

  Status check_ranges(Algorithm algorithm) const;

  /// DQN updates at the multiples of update_every that are above learning_starts.
  bool has_dqn_update() const { return steps / update_every * update_every > learning_starts; }

  /// The fraction of lr at DQN's first update, which is the largest of the run.
  double get_first_dqn_lr_fraction() const {
    const Index first_update = (learning_starts / update_every + 1) * update_every;
    return final_lr + (1 - final_lr) * optim::linear_decay(first_update - 1, steps);
  }

  /// Refuses values out of range, and combinations with which nothing can be learnt.
  Status check(Algorithm algorithm) const;

  /// Applies "name=number".
  Status set(Algorithm algorithm, const std::string& assignment);
};

/// What a learner reads: pixels, a vector of values, or a frozen trunk's features.
enum class Input { pixels, values, features };

inline Recipe default_recipe(Algorithm algorithm, Input input) {
  if (algorithm == Algorithm::dqn) {
    if (input == Input::values)
      return {.steps = 50'000, .batch = 128, .lr = 1e-3, .update_every = 2, .target_sync = 250};
    if (input == Input::features) return {.lr = 5e-4, .gamma = 0.95, .target_sync = 500};
    return {.steps = 80'000, .batch = 32, .lr = 3e-4, .adam_eps = 1e-5, .gamma = 0.95};
  }
  if (algorithm == Algorithm::a3c) {
    return {.steps = input == Input::values ? 300'000 : 1'000'000,
            .envs = 8,
            .lr = input == Input::values ? 1e-3 : 3e-4,
            .adam_eps = 1e-5,
            .gamma = input == Input::values ? 0.98 : 0.95,
            .max_grad_norm = 40,
            .rollout = 20,
            .lambda = 1};
  }
  Recipe recipe = {.steps = 100'000,
                   .envs = 8,
                   .batch = 128,
                   .lr = 5e-4,
                   .adam_eps = 1e-5,
                   .gamma = 0.95,
                   .max_grad_norm = 0.5,
                   .rollout = 64,
                   .epochs = 3};
  if (input != Input::values)
    recipe.initial_std = 0.2;  // wild moves give pictures that have nothing to do with each other
  if (input == Input::features) recipe.entropy_weight = 1e-3;
  if (input == Input::values) {
    recipe.steps = 150'000;
    recipe.lr = 1e-3;
    recipe.gamma = 0.98;
    recipe.rollout = 128;
    recipe.epochs = 10;
    recipe.entropy_weight = 0;
  }
  return recipe;
}

/// The settings of the action-space paper's code for DQN and PPO, and of the goggles' authors' library for A3C.
inline Recipe paper_recipe(Algorithm algorithm) {
  Recipe recipe = {.steps = 1'000'000, .final_lr = 1, .scale_rewards = false, .scale_inputs = false};
  if (algorithm == Algorithm::dqn) {
    recipe.batch = 128;
    recipe.lr = 5e-4;
    recipe.target_sync = 5000;
    recipe.n_step = 1;
    recipe.clip_each_tensor = true;
  }
  if (algorithm == Algorithm::ppo) {
    recipe.batch = 32;
    recipe.lr = 2.5e-4;
    recipe.adam_eps = 1e-5;
    recipe.max_grad_norm = 0.5;
    recipe.entropy_weight = 1e-3;
    recipe.value_weight = 0.25;
    recipe.clip_value = true;
  }
  if (algorithm == Algorithm::a3c) {
    recipe.envs = 8;
    recipe.lr = 1e-4;
    recipe.max_grad_norm = 40;
    recipe.rollout = 20;
    recipe.lambda = 1;
    recipe.value_weight = 0.25;
  }
  return recipe;
}

}  // namespace visor::rl

#ifdef VISOR_TRAINER_DEFINITIONS
#include <charconv>

namespace visor::rl {

VISOR_API Status Recipe::check_ranges(Algorithm algorithm) const {
  Status status;
  fields(algorithm, [&](const char* name, auto field, double min_value, double max_value) {
    const auto value = static_cast<double>(field);
    if (!(value >= min_value && value <= max_value))
      status = error(ErrorCode::invalid_argument, name, " must be ", min_value, " to ", max_value, ", found ", value);
  });
  return status;
}

VISOR_API Status Recipe::check(Algorithm algorithm) const {
  VISOR_TRY(check_ranges(algorithm));
  if (algorithm == Algorithm::dqn && !has_dqn_update()) {
    return error(ErrorCode::invalid_argument, "DQN would make no update in steps=", steps,
                 " with learning_starts=", learning_starts, " and update_every=", update_every);
  }
  if (algorithm == Algorithm::dqn && get_first_dqn_lr_fraction() < 0.01) {
    return error(ErrorCode::invalid_argument,
                 "DQN would make every update at under 1% of lr, at the end of its decay over steps=", steps,
                 "; lower learning_starts=", learning_starts, " or update_every=", update_every,
                 ", or raise final_lr=", final_lr);
  }
  if (envs > steps)
    return error(ErrorCode::invalid_argument, "envs=", envs, " exceeds steps=", steps,
                 "; each copy needs at least one step");
  if (algorithm == Algorithm::ppo && std::min({batch, rollout * envs, steps}) < 2) {
    return error(ErrorCode::invalid_argument,
                 "PPO standardises advantages, so an update needs at least 2 samples; found batch=", batch,
                 ", rollout=", rollout, ", envs=", envs, " and steps=", steps);
  }
  return {};
}

VISOR_API Status Recipe::set(Algorithm algorithm, const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  const char* end = assignment.data() + assignment.size();
  double value = NAN;
  if (equals == std::string::npos || std::from_chars(&assignment[equals + 1], end, value).ptr != end ||
      !(std::abs(value) < 1e15)) {
    return error(ErrorCode::invalid_argument, "expected NAME=NUMBER, found '", assignment, "'");
  }
  std::string names;
  std::optional<Status> status;
  fields(algorithm, [&]<class T>(const char* name, T& field, double, double) {
    names += text(" ", name);
    if (assignment.substr(0, equals) != name) return;
    field = static_cast<T>(value);
    status =
        static_cast<double>(field) == value ? Status() : error(ErrorCode::invalid_argument, name, " cannot be ", value);
  });
  return status.value_or(error(ErrorCode::invalid_argument, name_of(algorithm), " has no setting '",
                               assignment.substr(0, equals), "'; it has", names));
}

}  // namespace visor::rl
#endif
