// Trains an agent in a run folder, or goes on from the checkpoint there.
#pragma once

#include "visor/core/host.hpp"

#include <optional>

#include "visor/core/schema.hpp"
#include "visor/rl/learner.hpp"
#include "visor/rl/learning_options.hpp"
#include "visor/rl/world.hpp"
#include "visor/train/loop.hpp"

namespace visor::rl {

struct AgentOptions {
  Algorithm algorithm = Algorithm::ppo;
  LearningOptions learning = {};
  std::optional<Preprocessing> preprocessing = {};  ///< by default for_pixels(), or none for values
  MakeTrunk make_trunk = {};
  std::optional<Channels> channels = {};  ///< what the default preprocessing keeps, in place of World::channel
  Size2 size = 0;                         ///< what it resizes frames to, in place of 80x60
  /// The channels of the first convolution, which the other layers follow, or the units of an MLP's two hidden layers.
  std::optional<Index> width = {};
};

/// The training episodes of a run so far.
VISOR_API Result<std::vector<Episode>> read_episodes(const Path& run_folder);

/// Writes run.folder / policy_file_name.
VISOR_API Result<train::Outcome> train_agent(const World& world, const AgentOptions& options,
                                             const train::RunOptions& run);

}  // namespace visor::rl

#ifdef VISOR_TRAINER_DEFINITIONS

#include "visor/rl/a3c.hpp"
#include "visor/rl/dqn.hpp"
#include "visor/rl/planning/recipe_resolution.hpp"
#include "visor/rl/planning/training_memory.hpp"
#include "visor/rl/ppo.hpp"

namespace visor::rl {

namespace detail {

inline Result<Preprocessing> choose_preprocessing(const Space& space, const World& world, const AgentOptions& options) {
  if (options.channels) {
    const char* name = channel_names[static_cast<int>(*options.channels)];
    if (options.preprocessing)
      return error(ErrorCode::invalid_argument, "AgentOptions takes either channels or preprocessing, not both");
    if (!space.is_pixels())
      return error(ErrorCode::invalid_argument, "channels=", name, " applies to pixels, but the environment gives ",
                   space);
    if (space.shape[2] == 1 && *options.channels != Channels::grey && *options.channels != Channels::all)
      return error(ErrorCode::invalid_argument, "channels=", name, " applies to RGB pixels, but the environment gives ",
                   space);
  }
  if (options.size != 0 && options.preprocessing)
    return error(ErrorCode::invalid_argument, "AgentOptions takes either size or preprocessing, not both");
  if (options.size != 0 && !space.is_pixels())
    return error(ErrorCode::invalid_argument, "size=", options.size, " applies to pixels, but the environment gives ",
                 space);
  if (options.preprocessing) return *options.preprocessing;
  if (!space.is_pixels()) return Preprocessing();
  Preprocessing preprocessing =
      Preprocessing::for_pixels(options.channels.value_or(space.is_multichannel() ? Channels::all : world.channel));
  if (space.shape[2] > max_resized_channels && space.shape[0] >= MnihTrunk::min_size) preprocessing.size = 0;
  if (options.size != 0) preprocessing.size = options.size;
  return preprocessing;
}

inline Status set_width(PolicySpec& spec, Index width) {
  if (spec.make_trunk)
    return error(ErrorCode::invalid_argument, "AgentOptions takes either width or make_trunk, not both");
  if (width < 1 || width > PolicySpec::max_width)
    return error(ErrorCode::invalid_argument, "width must be 1 to ", PolicySpec::max_width, ", found ", width);
  if (spec.is_mlp()) {
    spec.hidden = {{width, width}, spec.hidden_layers().activation};
  } else {
    spec.conv_width = width;
  }
  return {};
}

/// Checks the memory that a learner of `spec` needs. Returns DQN's replay capacity, or else 0.
inline Result<Index> plan_memory(const PolicySpec& spec, const Recipe& recipe, const LearningOptions& options,
                                 const train::RunOptions& run) {
  const Index free_bytes =
      VISOR_TRY(subtract_batch_memory(spec, recipe, run.group.size, train::get_available_memory()));
  if (spec.algorithm != Algorithm::dqn) return 0;
  return choose_replay_capacity(spec.observations, recipe, options.is_explicit(schema::setting::replay), run.folder,
                                free_bytes);
}

/// `first` is one copy that has been made already.
inline Result<train::Outcome> run_learner(Training training, EnvPointer first, const MakeEnv& make,
                                          train::RunOptions run) {
  const PolicySpec& spec = training.policy.spec();
  training.group = run.group;
  const Index ranks = run.group.size;
  training.should_stop = run.should_stop;
  run.introduction = text("the policy sees ", training.whole->spec().observations, ", and has ", spec.actions);
  if (ranks > 1 && spec.algorithm != Algorithm::ppo)
    return error(ErrorCode::unsupported, "only PPO can train on several ranks");
  if (training.recipe.envs % ranks != 0)
    return error(ErrorCode::invalid_argument, "envs must be a multiple of the ", ranks, " ranks, found ",
                 training.recipe.envs);
  VISOR_TRY(check_is_trainable(training.policy));
  if (spec.algorithm == Algorithm::dqn)
    run.introduction += "\n" + describe_replay(spec.observations, training.recipe, training.replay_capacity);

  std::vector<EnvPointer> envs;
  envs.push_back(std::move(first));
  while (std::ssize(envs) < training.recipe.envs / ranks) envs.push_back(VISOR_TRY(make()));
  if (const Tensor log_std = training.policy.heads().log_std; log_std.defined())
    nn::init::constant_(log_std, static_cast<float>(std::log(training.recipe.initial_std)));
  const Algorithm algorithm = spec.algorithm;
  std::unique_ptr<Learner> learner;
  if (algorithm == Algorithm::dqn)
    learner = std::make_unique<Dqn>(training, std::move(envs));
  else if (algorithm == Algorithm::ppo)
    learner = std::make_unique<Ppo>(training, std::move(envs));
  else
    learner = std::make_unique<A3c>(training, std::move(envs));
  return train::run(*learner, run);
}

}  // namespace detail

VISOR_API Result<std::vector<Episode>> read_episodes(const Path& run_folder) {
  const train::CheckpointFile checkpoint =
      VISOR_TRY(train::CheckpointFile::open(run_folder / train::checkpoint_file_name));
  train::Archive archive(checkpoint);
  std::vector<Episode> episodes;
  archive(schema::agent::episodes, episodes);
  VISOR_TRY(io::add_path_context(run_folder, archive.status()));
  return episodes;
}

VISOR_API Result<train::Outcome> train_agent(const World& world, const AgentOptions& options,
                                             const train::RunOptions& run) {
  EnvPointer env = VISOR_TRY(world.make());
  VISOR_TRY(check_spaces(env->observation_space(), env->action_space()));
  const bool is_pixels = env->observation_space().is_pixels();
  const Preprocessing preprocessing = VISOR_TRY(detail::choose_preprocessing(env->observation_space(), world, options));
  env = VISOR_TRY(preprocessing.wrap(std::move(env)));
  PolicySpec spec = {.algorithm = options.algorithm,
                     .observations = env->observation_space(),
                     .actions = env->action_space(),
                     .preprocessing = preprocessing,
                     .make_trunk = options.make_trunk,
                     .actions_name = world.actions_name,
                     .step_time = env->get_step_time()};
  train::Settings settings = {{schema::setting::env, world.name}};
  if (options.width) {
    const Index default_width = spec.is_mlp() ? spec.hidden_layers().widths[0] : spec.conv_width;
    VISOR_TRY(detail::set_width(spec, *options.width));
    if (*options.width != default_width) settings[schema::setting::width] = text(*options.width);
  }
  VISOR_TRY(spec.check());

  const LearningOptions& learning = options.learning;
  const Recipe base = learning.paper ? paper_recipe(spec.algorithm)
                                     : default_recipe(spec.algorithm, is_pixels ? Input::pixels : Input::values);
  const Recipe recipe = VISOR_TRY(detail::resolve_recipe(base, spec.algorithm, learning, world, run));
  if (recipe.guide > 0)
    return error(ErrorCode::invalid_argument, "a guide is for transfers, which have a source agent");
  if (spec.is_mlp() && recipe.scale_inputs) spec.input_clip = default_input_clip;
  VISOR_TRY(detail::check_settings_apply(recipe, learning, spec));
  const Index replay_capacity = VISOR_TRY(detail::plan_memory(spec, recipe, learning, run));
  const Policy policy = seeded_policy(spec, learning.seed);
  policy.to(learning.device);
  const MakeEnv make = [&]() -> Result<EnvPointer> { return preprocessing.wrap(VISOR_TRY(world.make())); };
  const Training training = {.policy = policy,
                             .recipe = recipe,
                             .seed = learning.seed,
                             .settings = settings,
                             .replay_capacity = replay_capacity};
  return detail::run_learner(training, std::move(env), make, run);
}

}  // namespace visor::rl
#endif
