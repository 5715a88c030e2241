// An agent's network: a trunk, and heads for the actions and the value.
#pragma once

#include "visor/core/host.hpp"

#include <optional>
#include <string>

#include "visor/core/schema.hpp"
#include "visor/rl/distribution.hpp"
#include "visor/rl/observation_batch.hpp"
#include "visor/rl/trunks.hpp"
#include "visor/rl/wrappers.hpp"

namespace visor::rl {

enum class Algorithm { dqn, ppo, a3c };
inline constexpr std::array algorithm_names = schema::policy::algorithms;

inline const char* name_of(Algorithm algorithm) { return algorithm_names[static_cast<int>(algorithm)]; }

struct PolicySpec {
  static constexpr Index max_width = 1024;

  Algorithm algorithm = Algorithm::ppo;
  Space observations, actions;  ///< the observations are those after preprocessing
  Preprocessing preprocessing = {};
  MakeTrunk make_trunk = {};                ///< if empty, Mnih's network for pixels and an MLP for values
  std::optional<Space> adapted = {};        ///< the source's actions, if an adapter layer maps them to `actions`
  std::string actions_name = {};            ///< the environment's name for these actions, if it has several sets
  std::optional<HiddenLayers> hidden = {};  ///< an MLP's, if not the usual
  double step_time = 0;                     ///< Env::get_step_time() of the training environment; 0 is unstated
  float input_clip = 0;                     ///< bounds an MLP's standardised inputs; 0 disables the clamp
  bool squashes_actions = false;            ///< the action head ends in tanh, as Stable-Baselines3's squashed gSDE does
  Index conv_width = MnihTrunk::default_width;  ///< the first layer's channels, in Mnih's network

  bool is_mlp() const { return !make_trunk && !observations.is_pixels(); }
  HiddenLayers hidden_layers() const {
    return hidden.value_or(algorithm == Algorithm::dqn ? HiddenLayers{{128, 128}, Activation::relu()}
                                                       : HiddenLayers{{64, 64}, Activation::tanh()});
  }
  /// An MLP is cheap, and learns better when the value and the policy do not pull at the same features.
  bool value_has_own_trunk() const { return is_mlp() && algorithm != Algorithm::dqn; }

  Status check() const;
};

/// Q = V + A - mean(A), with V [batch, 1] and A [batch, actions] (Wang et al. 2016).
inline Tensor dueling_q(const Tensor& value, const Tensor& advantage) {
  return advantage + (value - mean(advantage, 1, true));
}

struct Heads {
  nn::Sequential value;
  nn::Linear action;  ///< advantages, logits or means
  std::optional<nn::Linear> adapter;
  Tensor log_std;  ///< for continuous actions

  Heads(const PolicySpec& spec, Index features);
};

/// Until the end of the scope, this thread records no gradients and runs every module in evaluation mode: batch norm
/// reads its running statistics and does not modify them. Learners run all but an update's forward pass in it.
struct InferenceMode {
  NoGrad no_grad;
  nn::EvalMode eval_mode;
};

/// sample() and act() always run in evaluation mode. forward() and evaluate() follow the module's own mode.
class Policy : public nn::Module {
 public:
  /// The weights are drawn from default_rng().
  explicit Policy(const PolicySpec& spec);

  const PolicySpec& spec() const { return spec_; }
  const nn::Module& trunk() const { return *trunk_; }
  const Heads& heads() const { return *heads_; }
  Device device() const { return heads_->action.weight.device(); }

  /// Scores [batch, n]: Q values for DQN, and otherwise logits or means.
  Tensor forward(const Tensor& observations) const override { return scores((*trunk_)(standardised(observations))); }

  struct Output {
    Distribution actions;
    Tensor values;  ///< [batch]
  };
  /// For PPO and A3C.
  Output evaluate(const Tensor& observations) const {
    const Tensor x = standardised(observations), features = (*trunk_)(x);
    return {{scores(features), heads_->log_std}, squeeze(heads_->value(spec_.value_has_own_trunk() ? x : features), 1)};
  }

  /// One draw per row, before within_limits().
  Result<std::vector<Action>> sample(const Tensor& observations, Rng& rng) const;

  /// The best action for one preprocessed observation, within the limits.
  Action act(const Observation& observation) const;

  /// A frozen copy, in evaluation mode, that shares no storage with this one.
  Policy clone() const;

  /// These same heads, as a policy whose observations are the trunk's features.
  Policy on_features() const;

  /// An MLP's inputs are clamp((x - input_mean) input_scale, -input_clip, input_clip). Undefined for other trunks.
  Tensor input_mean, input_scale;

 private:
  Policy(PolicySpec spec, std::shared_ptr<Heads> heads);

  Index count_features() const;

  void add_parts();

  Tensor standardised(const Tensor& x) const {
    if (!input_mean.defined()) return x;
    const Tensor scaled = (x - input_mean.detach()) * input_scale.detach();
    return spec_.input_clip > 0 ? clamp(scaled, -spec_.input_clip, spec_.input_clip) : scaled;
  }

  Tensor scores(const Tensor& features) const {
    const bool is_dqn = spec_.algorithm == Algorithm::dqn;
    Tensor own = is_dqn ? dueling_q(heads_->value(features), heads_->action(features)) : heads_->action(features);
    if (!heads_->adapter) return own;
    return heads_->adapter->forward(!is_dqn && spec_.adapted->is_discrete() ? softmax(own) : own);
  }

  PolicySpec spec_;
  std::shared_ptr<nn::Module> trunk_;
  std::shared_ptr<Heads> heads_;
};

/// The same weights for a seed, whatever the program has drawn before.
inline Policy seeded_policy(const PolicySpec& spec, std::uint64_t seed) {
  const Rng before = std::exchange(default_rng(), Rng(seed).fork(0));
  Policy policy(spec);
  default_rng() = before;
  return policy;
}

}  // namespace visor::rl

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::rl {

VISOR_API Status PolicySpec::check() const {
  VISOR_TRY(check_spaces(observations, actions));
  if (!std::isfinite(step_time) || step_time < 0)
    return error(ErrorCode::invalid_argument, "step_time must be finite and at least 0 seconds, found ", step_time);
  if (!std::isfinite(input_clip) || input_clip < 0)
    return error(ErrorCode::invalid_argument, "input_clip must be finite and at least 0, found ", input_clip);
  if (!observations.is_pixels() && observations.shape.rank() != 1) {
    return error(ErrorCode::invalid_argument, "observations of shape ", observations.shape,
                 " are neither a vector nor pixels; ",
                 "use Space::pixels for an image, with bytes as its samples, or else Space::values");
  }
  if (squashes_actions && adapted.value_or(actions).is_discrete())
    return error(ErrorCode::invalid_argument, "output_activation=tanh requires continuous actions, found ",
                 adapted.value_or(actions));
  if (conv_width < 1 || conv_width > max_width)
    return error(ErrorCode::invalid_argument, "conv_width must be 1 to ", max_width, ", found ", conv_width);
  if (input_clip > 0 && !is_mlp())
    return error(ErrorCode::invalid_argument, "input_clip=", input_clip, " requires an MLP policy");
  if (hidden && hidden->activation != Activation::relu() && hidden->activation != Activation::tanh())
    return error(ErrorCode::invalid_argument, "an MLP's activation must be ReLU or tanh");
  if (algorithm == Algorithm::dqn && !actions.is_discrete())
    return error(ErrorCode::invalid_argument, "DQN needs discrete actions, found ", actions, "; use PPO");
  if (!make_trunk && observations.is_pixels() &&
      std::min(observations.shape[0], observations.shape[1]) < MnihTrunk::min_size) {
    return error(ErrorCode::invalid_argument, "the convolutional network needs at least ", Size2(MnihTrunk::min_size),
                 " pixels, found ", observations);
  }
  return {};
}

VISOR_API Heads::Heads(const PolicySpec& spec, Index features)
    : value(spec.algorithm == Algorithm::dqn ? mlp(features, {{64, 64}, Activation::relu()})
            : spec.value_has_own_trunk()     ? mlp(spec.observations.size(), spec.hidden_layers())
                                             : nn::Sequential()),
      action(orthogonal(nn::Linear(features, spec.adapted.value_or(spec.actions).size(),
                                   {.activation = spec.squashes_actions ? Activation::tanh() : Activation()}),
                        0.01F)) {
  value.push_back(orthogonal(nn::Linear(spec.algorithm == Algorithm::dqn ? 64 : features, 1),
                             spec.algorithm == Algorithm::dqn ? 0.1F : 1));
  if (spec.adapted) adapter.emplace(orthogonal(nn::Linear(spec.adapted->size(), spec.actions.size()), 0.01F));
  if (!spec.actions.is_discrete()) log_std = zeros({spec.actions.size()});
}

VISOR_API Policy::Policy(const PolicySpec& spec) : spec_(spec) {
  spec.check().value();
  if (spec.make_trunk) {
    trunk_ = spec.make_trunk(spec.observations);
  } else if (spec.observations.is_pixels()) {
    trunk_ = std::make_shared<MnihTrunk>(spec.observations, spec.conv_width);
  } else {
    trunk_ = std::make_shared<nn::Sequential>(mlp(spec.observations.size(), spec.hidden_layers()));
  }
  heads_ = std::make_shared<Heads>(spec, count_features());
  add_parts();
}

VISOR_API Result<std::vector<Action>> Policy::sample(const Tensor& observations, Rng& rng) const {
  const InferenceMode inference;
  const std::vector<float> all = forward(observations).to_vector();
  const std::vector<float> log_std = heads_->log_std.defined() ? heads_->log_std.to_vector() : std::vector<float>();
  std::vector<Action> actions(observations.size(0));
  const std::size_t n = spec_.actions.size();
  for (std::size_t i = 0; i < actions.size(); ++i)
    actions[i] = sample_action(std::span(all).subspan(i * n, n), log_std, rng);
  if (!all_finite(all) || !std::ranges::all_of(actions, all_finite))
    return error(ErrorCode::numerical_error, "the policy gave NaN or infinity; no such action was taken");
  return actions;
}

VISOR_API Action Policy::act(const Observation& observation) const {
  check_fits(observation, spec_.observations).value();
  const InferenceMode inference;
  const Action scores = forward(ObservationBatch(spec_.observations, 1, device()).of(observation)).to_vector();
  require(all_finite(scores), "Policy: the network gave NaN or infinity");
  if (!spec_.actions.is_discrete()) return within_limits(scores, spec_.actions);
  return {static_cast<float>(std::ranges::max_element(scores) - scores.begin())};
}

VISOR_API Policy Policy::clone() const {
  const nn::init::Skip skip_initialization;
  Policy copy(spec_);
  copy.to(device());
  copy.load_state_dict(state_dict()).value();
  copy.requires_grad_(false);
  copy.eval();
  return copy;
}

VISOR_API Policy Policy::on_features() const {
  require(!spec_.is_mlp(), "on_features: an MLP's features are not worth caching");
  PolicySpec spec = spec_;
  spec.observations = Space::values(heads_->action.weight.size(1));
  spec.make_trunk = [](const Space&) { return std::make_shared<nn::Sequential>(); };
  return {spec, heads_};
}

VISOR_API Policy::Policy(PolicySpec spec, std::shared_ptr<Heads> heads)
    : spec_(std::move(spec)), trunk_(spec_.make_trunk(spec_.observations)), heads_(std::move(heads)) {
  add_parts();
}

VISOR_API Index Policy::count_features() const {
  const InferenceMode inference;
  const Tensor features = (*trunk_)(ObservationBatch(spec_.observations, 1, Device::cpu).tensor());
  require(features.dim() == 2, "Policy: the trunk must give [batch, features], found ", features.shape());
  return features.size(1);
}

VISOR_API void Policy::add_parts() {
  add<const Module&>(spec_.make_trunk || spec_.is_mlp() ? schema::policy::trunk : "", *trunk_);
  add<const Module&>(schema::policy::value_head, heads_->value);
  add<const Module&>(spec_.algorithm == Algorithm::dqn ? schema::policy::advantage_head : schema::policy::policy_head,
                     heads_->action);
  if (heads_->adapter) add<const Module&>(schema::policy::adapter, *heads_->adapter);
  if (heads_->log_std.defined()) add_parameter(schema::policy::log_std, heads_->log_std);
  if (!spec_.is_mlp()) return;
  if (spec_.algorithm == Algorithm::dqn) {
    input_mean = add_buffer(schema::policy::input_mean, zeros(spec_.observations.shape));
    input_scale = add_buffer(schema::policy::input_scale, ones(spec_.observations.shape));
    return;
  }
  // Frozen parameters, because PPO's and A3C's checkpoints have optimiser state for them.
  input_mean = add_parameter(schema::policy::input_mean, zeros(spec_.observations.shape)).requires_grad_(false);
  input_scale = add_parameter(schema::policy::input_scale, ones(spec_.observations.shape)).requires_grad_(false);
}

}  // namespace visor::rl
#endif
