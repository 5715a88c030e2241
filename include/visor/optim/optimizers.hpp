// SGD, RMSProp, Adam and AdamW, with PyTorch's defaults. backend/portable/update.inc has the update rules.
#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "visor/core/arguments.hpp"
#include "visor/nn/module.hpp"

namespace visor::optim {

/// Parameters with settings of their own. What is not set is the optimiser's.
struct ParameterGroup {
  std::vector<Tensor> params;
  std::optional<double> lr = {}, weight_decay = {};
};

/// What an optimiser takes: a list of tensors, or a list of groups.
struct Parameters {
  std::vector<ParameterGroup> groups;

  Parameters(const std::vector<Tensor>& tensors) : groups{{tensors}} {}
  Parameters(std::initializer_list<Tensor> tensors) : groups{{tensors}} {}
  template <std::input_iterator Iterator>
  Parameters(Iterator first, Iterator last) : groups{{{first, last}}} {}
  Parameters(const std::vector<ParameterGroup>& list) : groups(list) {}
  Parameters(std::initializer_list<ParameterGroup> list) : groups(list) {}
};

class Optimizer {
 public:
  /// Updates every parameter that has a gradient and is not frozen, in one pass for each group.
  VISOR_API void step();

  void zero_grad() const {
    for (const Tensor& parameter : parameters_) parameter.set_grad({});
  }

  /// A parameter may be in one group only.
  VISOR_API void add_param_group(const ParameterGroup& group);

  double lr() const { return rate_; }
  double lr(Index group) const { return groups_[check_group(group)].rate; }
  /// A group with a rate of its own keeps its ratio to the optimiser's, so that a schedule applies to every group.
  VISOR_API void set_lr(double rate);
  VISOR_API void set_lr(Index group, double rate);

  const std::vector<Tensor>& parameters() const { return parameters_; }

  /// The running averages and step counts, by parameter index. The learning rates are not among them.
  VISOR_API StateDict state_dict() const;
  Status load_state_dict(const StateDict& state) const { return copy_state(state, state_dict()); }

 protected:
  VISOR_API Optimizer(const Parameters& parameters, double rate, const backend::UpdateRule& rule);

 private:
  struct Group {
    Index end;  ///< its parameters follow the previous group's, up to this index
    backend::UpdateRule rule;
    double rate;
    std::optional<double> rate_ratio;  ///< unset if its own rate was given while the optimiser's was 0
    Tensor rate_on_device;
  };

  Index check_group(Index group) const {
    require(group >= 0 && group < std::ssize(groups_), "there is no parameter group ", group, " among ",
            groups_.size());
    return group;
  }
  VISOR_API void move_state_to(Device device);

  std::vector<Tensor> parameters_, averages_, square_averages_;
  std::vector<Group> groups_;
  backend::UpdateRule rule_;
  double rate_;
  Tensor steps_;
};

struct SGDOptions {
  double lr = 1e-3, momentum = 0, weight_decay = 0;
  bool nesterov = false;
};

struct SGD : Optimizer {
  explicit SGD(const Parameters& parameters, const SGDOptions& o = {})
      : Optimizer(parameters, o.lr,
                  {backend::UpdateRule::sgd, o.momentum, 0, 0, static_cast<float>(o.weight_decay), o.nesterov}) {}
};

struct RMSPropOptions {
  double lr = 1e-2, alpha = 0.99, eps = 1e-8, weight_decay = 0, momentum = 0;
};

struct RMSProp : Optimizer {
  explicit RMSProp(const Parameters& parameters, const RMSPropOptions& o = {})
      : Optimizer(parameters, o.lr,
                  {backend::UpdateRule::rmsprop, o.momentum, o.alpha, static_cast<float>(o.eps),
                   static_cast<float>(o.weight_decay)}) {}
};

struct AdamOptions {
  double lr = 1e-3, beta1 = 0.9, beta2 = 0.999, eps = 1e-8, weight_decay = 0;
};

struct Adam : Optimizer {
  explicit Adam(const Parameters& parameters, const AdamOptions& o = {})
      : Optimizer(parameters, o.lr,
                  {backend::UpdateRule::adam, o.beta1, o.beta2, static_cast<float>(o.eps),
                   static_cast<float>(o.weight_decay)}) {}
};

struct AdamWOptions {
  double lr = 1e-3, beta1 = 0.9, beta2 = 0.999, eps = 1e-8, weight_decay = 1e-2;
};

/// Adam whose weight decay shrinks the weights directly, and is not added to the gradient.
struct AdamW : Optimizer {
  explicit AdamW(const Parameters& parameters, const AdamWOptions& o = {})
      : Optimizer(parameters, o.lr,
                  {.kind = backend::UpdateRule::adam,
                   .momentum = o.beta1,
                   .square_decay = o.beta2,
                   .epsilon = static_cast<float>(o.eps),
                   .weight_decay = static_cast<float>(o.weight_decay),
                   .has_decoupled_decay = true}) {}
};

}  // namespace visor::optim

#ifdef VISOR_DEFINITIONS
#include "visor/core/schema.hpp"
#include "visor/ops/indexing.hpp"
#include "visor/optim/parameter_list.hpp"

namespace visor::detail {
inline void check_learning_rate(double rate) {
  require(rate >= 0 && std::isfinite(rate), "the learning rate must be zero or more, found ", rate);
}
}  // namespace visor::detail

namespace visor::optim {

VISOR_API Optimizer::Optimizer(const Parameters& parameters, double rate, const backend::UpdateRule& rule)
    : rule_(rule), rate_(rate) {
  require(rule.momentum >= 0 && rule.momentum < 1 && rule.square_decay >= 0 && rule.square_decay < 1,
          "an optimiser's momentum, alpha and betas must be at least 0 and below 1");
  detail::check_not_negative("optimiser", "eps", rule.epsilon);
  detail::check_learning_rate(rate);
  require(!rule.nesterov || rule.momentum > 0, "SGD: nesterov needs a positive momentum");
  for (const ParameterGroup& group : parameters.groups) add_param_group(group);
  require(!parameters_.empty(), "an optimiser needs at least one parameter");
}

VISOR_API void Optimizer::add_param_group(const ParameterGroup& group) {
  backend::UpdateRule rule = rule_;
  rule.weight_decay = static_cast<float>(group.weight_decay.value_or(rule_.weight_decay));
  detail::check_not_negative("optimiser", "weight_decay", rule.weight_decay);
  detail::check_learning_rate(group.lr.value_or(0));
  const std::vector<Tensor> added = detail::remove_duplicates(group.params);
  std::vector<Tensor> all = parameters_;
  all.append_range(added);
  require(detail::remove_duplicates(all).size() == all.size(), "a parameter is in more than one group");
  for (const Tensor& p : added) {
    require(p.is_contiguous() && p.is_leaf() && p.dtype() == DType::float32,
            "an optimiser's parameters must be contiguous leaves of float32, not the results of ops");
  }

  parameters_ = std::move(all);
  for (const Tensor& p : added) {
    if (p.impl().node) p.impl().node->has_optimizer = true;
    const bool has_average = rule.kind == backend::UpdateRule::adam || rule.momentum > 0;
    averages_.push_back(has_average ? zeros_like(p) : Tensor());
    square_averages_.push_back(rule.kind != backend::UpdateRule::sgd ? zeros_like(p) : Tensor());
  }
  const Device device = parameters_.empty() ? Device::cpu : parameters_[0].device();
  const Tensor new_steps = zeros({std::ssize(added)}, device);
  steps_ = steps_.defined() ? cat({steps_.to(device), new_steps}) : new_steps;
  groups_.push_back({std::ssize(parameters_), rule, rate_, 1, full({}, static_cast<float>(rate_), device)});
  if (group.lr) set_lr(std::ssize(groups_) - 1, *group.lr);
}

VISOR_API void Optimizer::set_lr(double rate) {
  detail::check_learning_rate(rate);
  if (rate == rate_) return;
  rate_ = rate;
  for (Group& group : groups_) {
    if (!group.rate_ratio) continue;
    group.rate = rate * *group.rate_ratio;
    fill_(group.rate_on_device, static_cast<float>(group.rate));
  }
}

VISOR_API void Optimizer::set_lr(Index group_index, double rate) {
  detail::check_learning_rate(rate);
  Group& group = groups_[check_group(group_index)];
  group.rate = rate;
  group.rate_ratio = rate_ > 0 ? std::optional(rate / rate_) : std::nullopt;
  fill_(group.rate_on_device, static_cast<float>(rate));
}

VISOR_API StateDict Optimizer::state_dict() const {
  StateDict state = {{schema::optimizer::steps, steps_}};
  for (std::size_t k = 0; k < parameters_.size(); ++k) {
    if (averages_[k].defined()) state[text(k, schema::optimizer::average)] = averages_[k];
    if (square_averages_[k].defined()) state[text(k, schema::optimizer::square_average)] = square_averages_[k];
  }
  return state;
}

VISOR_API void Optimizer::move_state_to(Device device) {
  for (Group& group : groups_) group.rate_on_device = group.rate_on_device.to(device);
  if (steps_.device() == device) return;
  steps_ = steps_.to(device);
  for (std::vector<Tensor>* list : {&averages_, &square_averages_}) {
    for (Tensor& average : *list) average = average.defined() ? average.to(device) : average;
  }
}

VISOR_API void Optimizer::step() {
  const detail::OpScope scope("optimiser step");
  const Device device = parameters_[0].device();
  for (const Tensor& parameter : parameters_) detail::common_device("step", parameters_[0], parameter);
  move_state_to(device);
  Index k = 0;
  for (const Group& group : groups_) {
    std::vector<backend::UpdateSlot> slots;
    for (; k < group.end; ++k) {
      const Tensor &parameter = parameters_[k], gradient = parameter.grad();
      if (!parameter.requires_grad() || !gradient.defined()) continue;
      slots.push_back({parameter.numel(), parameter.write(), gradient.read(), averages_[k].write(),
                       square_averages_[k].write(), steps_.write() + k});
    }
    if (!slots.empty()) backend::kernels_of(device).update(group.rule, slots, group.rate_on_device.read());
  }
  if (!scope.is_observed()) return;
  std::vector<Tensor> gradients(parameters_.size());
  std::ranges::transform(parameters_, gradients.begin(), &Tensor::grad);
  scope.report(parameters_, gradients);
}

}  // namespace visor::optim
#endif
