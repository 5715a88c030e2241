// From a caller's options to the recipe of one run. Defaults adapt to the run; an explicit setting is used or refused.
#pragma once

#include "visor/core/host.hpp"

#include <algorithm>

#include "visor/rl/learning_options.hpp"
#include "visor/rl/world.hpp"
#include "visor/train/loop.hpp"

namespace visor::rl::detail {

/// Keeps the defaults with which the run in `directory` was started, so that its settings compare equal.
inline Status keep_stored_defaults(Recipe& recipe, Algorithm algorithm, const LearningOptions& options,
                                   const Path& directory) {
  const Path path = directory / train::checkpoint_file_name;
  if (directory.empty() || !io::path_exists(path)) return {};
  io::Metadata stored = VISOR_TRY(io::read_safetensors_header(path)).metadata;
  if (algorithm != Algorithm::ppo && !options.is_explicit(schema::setting::scale_inputs) &&
      !stored.contains(train::make_setting_key(schema::setting::scale_inputs)))
    recipe.scale_inputs = false;
  if (options.is_explicit(schema::setting::steps) && !options.is_explicit(schema::setting::learning_starts) &&
      stored.contains(train::make_setting_key(schema::setting::learning_starts)))
    recipe.learning_starts = VISOR_TRY(io::add_path_context(
        path, io::metadata_number(stored, train::make_setting_key(schema::setting::learning_starts))));
  return {};
}

/// Shrinks the default settings that would leave a short run without an update.
inline void adapt_defaults(Recipe& recipe, Algorithm algorithm, const LearningOptions& options, Index rank_count) {
  if (algorithm == Algorithm::dqn) {
    if (!options.is_explicit(schema::setting::learning_starts))
      recipe.learning_starts = std::min(recipe.learning_starts, recipe.steps / 2);
    if (!options.is_explicit(schema::setting::update_every) && recipe.learning_starts < recipe.steps &&
        !recipe.has_dqn_update())
      recipe.update_every = 1;
    return;
  }
  const Index max_envs = recipe.steps / (options.is_explicit(schema::setting::rollout) ? recipe.rollout : 1);
  if (!options.is_explicit(schema::setting::envs) && recipe.envs > max_envs)
    recipe.envs = std::max(rank_count, max_envs / rank_count * rank_count);
}

inline Status check_explicit_sizes(const Recipe& recipe, const LearningOptions& options) {
  if (options.steps != 0 && options.steps != recipe.steps)
    return error(ErrorCode::invalid_argument, "steps is given twice, as ", options.steps, " and as ", recipe.steps);
  if (options.is_explicit(schema::setting::rollout) && recipe.rollout * recipe.envs > recipe.steps) {
    return error(ErrorCode::invalid_argument, "rollout=", recipe.rollout, " with envs=", recipe.envs, " needs ",
                 recipe.rollout * recipe.envs, " steps for one update, but steps=", recipe.steps);
  }
  if (options.is_explicit(schema::setting::batch) && recipe.batch > recipe.steps)
    return error(ErrorCode::invalid_argument, "batch=", recipe.batch,
                 " exceeds the samples of the whole run, steps=", recipe.steps);
  return {};
}

inline Result<Recipe> resolve_recipe(Recipe recipe, Algorithm algorithm, const LearningOptions& options,
                                     const World& world, const train::RunOptions& run) {
  if (options.steps != 0) recipe.steps = options.steps;
  if (world.traits.is_single_instance) {
    if (algorithm == Algorithm::ppo) recipe.rollout *= recipe.envs;
    recipe.envs = 1;
  }
  for (const std::string& change : options.changes) VISOR_TRY(recipe.set(algorithm, change));
  VISOR_TRY(recipe.check_ranges(algorithm));
  adapt_defaults(recipe, algorithm, options, run.group.size);
  VISOR_TRY(keep_stored_defaults(recipe, algorithm, options, run.folder));
  VISOR_TRY(recipe.check(algorithm));
  VISOR_TRY(check_explicit_sizes(recipe, options));
  VISOR_TRY(check_device(options.device));
  return recipe;
}

/// Refuses an explicit setting that would have no effect on this policy.
inline Status check_settings_apply(const Recipe& recipe, const LearningOptions& options, const PolicySpec& spec) {
  if (options.is_explicit(schema::setting::initial_std) && spec.actions.is_discrete())
    return error(ErrorCode::invalid_argument, "initial_std applies to continuous actions, but the environment has ",
                 spec.actions);
  if (options.is_explicit(schema::setting::scale_inputs) && recipe.scale_inputs && !spec.is_mlp())
    return error(ErrorCode::invalid_argument,
                 "scale_inputs applies to the built-in MLP, not to pixels or to a custom trunk");
  return {};
}

}  // namespace visor::rl::detail
