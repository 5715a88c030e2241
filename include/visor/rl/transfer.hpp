// Moves an agent to a new action space, as in "From Video Game to Real Robot" (Karttunen et al.), section 2.
#pragma once

#include "visor/core/host.hpp"

#include "visor/core/schema.hpp"
#include "visor/rl/agent_training.hpp"
#include "visor/rl/evaluation.hpp"

namespace visor::rl {

// clang-format off
enum class Method {
  //                 trunk            value head       action head
  guided,         // frozen           loaded           new       (DQN; the source's value also guides the targets)
  replace,        // frozen           new              new
  replace_value,  // frozen           loaded           new
  fine_tune,      // loaded           loaded           new
  adapter,        // frozen           loaded           frozen, with a new layer after it
  scratch         // new              new              new
};
// clang-format on
inline constexpr std::array method_names = schema::setting_text::transfer_methods;

struct TransferOptions {
  std::optional<Method> method = {};  ///< see default_method()
  LearningOptions learning = {};
};

/// A frozen trunk always gives the same features for a frame, so it can be part of the environment. The learner then
/// stores those features in place of pixels, and its updates run no convolution.
class TrunkFeatures : public Wrapper {
 public:
  /// The policy must outlive this.
  TrunkFeatures(EnvPointer env, const Policy& policy)
      : Wrapper(std::move(env)), policy_(policy), one_(inner_space, 1, policy.device()) {}
  Space observation_space() const override { return Space::values(policy_.heads().action.weight.size(1)); }

 private:
  Observation observe(Observation observation) override {
    const InferenceMode inference;
    return {policy_.trunk()(one_.of(observation)).to_vector()};
  }

  const Policy& policy_;
  ObservationBatch one_;
};

inline bool freezes_trunk(Method method) { return method != Method::fine_tune && method != Method::scratch; }

/// The network that a transfer starts from, on the CPU. What is not to be trained is frozen.
VISOR_API Policy transferred(const Policy& source, const Space& actions, Method method, std::uint64_t seed = 0,
                             const std::string& actions_name = {});

/// On a robot the steps are the cost, and updates on stored features are nearly free.
inline Recipe guided_recipe() {
  return {.steps = 4000,
          .lr = 1e-3,
          .gamma = 0.95,
          .learning_starts = 100,
          .update_every = 1,
          .updates = 4,
          .target_sync = 50,
          .n_step = 1,
          .exploration = 0.3,
          .final_epsilon = 0.05,
          .guide = 0.5,
          .scale_inputs = false};
}

/// The source's values guide well only where a step does as much as the source's did, and a robot's seldom does.
inline Method default_method(Algorithm algorithm, const World& world, bool paper) {
  return algorithm == Algorithm::dqn && !world.traits.has_different_dynamics && !paper ? Method::guided
                                                                                       : Method::replace;
}

inline Recipe transfer_recipe(const PolicySpec& source, const World& world, Method method, bool paper) {
  const Input input = !source.observations.is_pixels() ? Input::values
                      : freezes_trunk(method)          ? Input::features
                                                       : Input::pixels;
  if (method == Method::guided) return guided_recipe();
  Recipe recipe = paper ? paper_recipe(source.algorithm) : default_recipe(source.algorithm, input);
  if (input != Input::values)
    recipe.steps = source.algorithm != Algorithm::dqn ? 200'000 : world.traits.has_costly_steps ? 20'000 : 40'000;
  if (freezes_trunk(method)) recipe.scale_inputs = false;
  return recipe;
}

/// Learns the world's actions, and writes run.folder / policy_file_name. The source is left as it is.
VISOR_API Result<train::Outcome> transfer_agent(const Policy& source, const World& world,
                                                const TransferOptions& options, const train::RunOptions& run);

}  // namespace visor::rl

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::rl {

namespace detail {

inline PolicySpec make_target_spec(const PolicySpec& source, const Space& actions, const std::string& actions_name,
                                   Method method) {
  require(!source.adapted || method != Method::adapter, "transferred: this policy has an adapter already");
  PolicySpec spec = source;
  spec.actions = actions;
  spec.actions_name = actions_name;
  spec.adapted = method == Method::adapter ? std::optional(source.actions) : std::nullopt;
  spec.squashes_actions = source.squashes_actions && method == Method::adapter;  // any other action head is new
  return spec;
}

inline Policy initialise_transfer(const Policy& source, const PolicySpec& spec, Method method, std::uint64_t seed) {
  Policy policy = seeded_policy(spec, seed);
  if (method == Method::scratch) return policy;

  const auto take = [](const nn::Module& from, const nn::Module& to, bool trained) {
    to.load_state_dict(from.state_dict()).value();
    to.requires_grad_(trained);
  };
  take(source.trunk(), policy.trunk(), !freezes_trunk(method));
  if (freezes_trunk(method)) policy.trunk().eval();
  copy_input_statistics(policy, source);
  // DQN's value is part of the Q values that an adapter reads, so it stays fixed there.
  if (method != Method::replace)
    take(source.heads().value, policy.heads().value, method != Method::adapter || spec.algorithm != Algorithm::dqn);
  if (method == Method::adapter) take(source.heads().action, policy.heads().action, false);
  return policy;
}

}  // namespace detail

VISOR_API Policy transferred(const Policy& source, const Space& actions, Method method, std::uint64_t seed,
                             const std::string& actions_name) {
  const PolicySpec spec = detail::make_target_spec(source.spec(), actions, actions_name, method);
  return detail::initialise_transfer(source, spec, method, seed);
}

VISOR_API Result<train::Outcome> transfer_agent(const Policy& source, const World& world,
                                                const TransferOptions& options, const train::RunOptions& run) {
  const LearningOptions& learning = options.learning;
  PolicySpec spec = source.spec();
  const bool is_dqn = spec.algorithm == Algorithm::dqn;
  const Method method = options.method.value_or(default_method(spec.algorithm, world, learning.paper));
  if (method == Method::guided && (!is_dqn || learning.paper))
    return error(ErrorCode::invalid_argument, "the guided method is for DQN, and is not the paper's");
  if (method == Method::adapter && spec.adapted)
    return error(ErrorCode::invalid_argument, "this policy has an adapter already; transfer its source");
  Recipe recipe = VISOR_TRY(detail::resolve_recipe(transfer_recipe(spec, world, method, learning.paper), spec.algorithm,
                                                   learning, world, run));
  if (is_dqn && learning.paper && recipe.exploration == paper_recipe(spec.algorithm).exploration)
    recipe.exploration = 7500.0 / static_cast<double>(recipe.steps);
  EnvPointer first = VISOR_TRY(preprocessed_for(spec, world));
  spec = detail::make_target_spec(spec, first->action_space(), world.actions_name, method);
  spec.step_time = first->get_step_time();
  if (spec.is_mlp() && (recipe.scale_inputs || method == Method::scratch))
    spec.input_clip = recipe.scale_inputs ? default_input_clip : 0;
  VISOR_TRY(spec.check());
  VISOR_TRY(detail::check_settings_apply(recipe, learning, spec));

  const Policy whole = detail::initialise_transfer(source, spec, method, learning.seed);
  const Policy teacher = source.clone();
  whole.to(learning.device);
  teacher.to(learning.device);
  const bool caches = freezes_trunk(method) && !spec.is_mlp();
  const std::optional<Policy> heads = caches ? std::optional(whole.on_features()) : std::nullopt;
  const std::optional<Policy> teacher_heads = caches ? std::optional(teacher.on_features()) : std::nullopt;
  const auto wrap = [&](EnvPointer env) {
    return caches ? std::make_unique<TrunkFeatures>(std::move(env), whole) : std::move(env);
  };

  const train::Settings settings = {
      {schema::setting::env, world.name},
      {schema::setting::method, method_names[static_cast<int>(method)]},
      {schema::setting::source, schema::setting_text::weights_prefix + io::checksum(source.parameters())}};
  const auto guide = [&](const Tensor& x) { return amax((caches ? *teacher_heads : teacher)(x), 1, true); };
  Training training = {caches ? *heads : whole, recipe, learning.seed, settings, &whole, guide};
  training.replay_capacity = VISOR_TRY(detail::plan_memory(training.policy.spec(), recipe, learning, run));
  const MakeEnv make = [&]() -> Result<EnvPointer> { return wrap(VISOR_TRY(preprocessed_for(spec, world))); };
  return detail::run_learner(training, wrap(std::move(first)), make, run);
}

}  // namespace visor::rl
#endif
