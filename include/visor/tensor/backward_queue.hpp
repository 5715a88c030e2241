// One backward pass. If the tape is on while it runs, the gradients that it makes are on the tape too.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <utility>

#include "visor/tensor/tape.hpp"

namespace visor::detail {

/// total += part. A tensor that several ops read gets the sum of their gradients.
inline void accumulate(Tensor& total, Tensor part) {
  if (!total.defined()) {
    total = std::move(part);
    return;
  }
  const OpScope scope("fan-out", Pass::backward);
  common_device("backward", total, part);
  const Tensor& spare = total.is_sole_owner() ? total : part;
  const bool overwrites = spare.is_sole_owner() && !scope.is_observed() && !tape_is_on;
  Tensor sum = overwrites ? spare : empty(total.shape(), total.device());
  map_into(sum, {Function::add}, total, part);
  if (scope.is_observed()) scope.report({sum}, {total, part});
  if (tape_is_on) {
    const auto rule = [](const Tensor& dy, const Needs&) { return Gradients{dy, dy}; };
    sum = record("add", {total, part}, sum, rule, Derivatives::all);
  }
  total = std::move(sum);
}

/// The gradients of an op that has only a first derivative. They depend on its inputs and on dy, by a rule that fails.
inline Gradients run_first_order_rule(const Node& node, const GradientRule& rule, const Tensor& dy,
                                      const Needs& needs) {
  std::vector<Node::Input> inputs = node.inputs;
  if (is_tracked(dy)) inputs.push_back({dy.impl().node, dy.shape()});
  const auto failing_rule = [op = node.op](const Tensor&, const Needs&) -> Gradients {
    fail(op,
         ": this op has no second derivative; write its rule with differentiable ops, and give record() "
         "Derivatives::all");
  };
  const NoGrad no_grad;
  Gradients gradients = rule(dy.detach(), needs);
  for (Tensor& gradient : gradients) {
    if (!gradient.defined()) continue;
    const auto gradient_node = std::make_shared<Node>();
    gradient_node->op = node.op;
    gradient_node->inputs = inputs;
    gradient_node->rule = failing_rule;
    gradient = gradient.detach();
    gradient.impl().node = gradient_node;
  }
  return gradients;
}

/// Holds the nodes that a gradient has reached but that have not passed it on yet.
class BackwardQueue {
 public:
  explicit BackwardQueue(bool retain_graph) : retain_graph_(retain_graph) {}

  /// Collects the targets' gradients in place of the leaves' grad(), and skips the ops that lead to no target.
  void restrict_to_targets(const std::vector<Tensor>& roots, const std::vector<Tensor>& targets) {
    std::uint64_t oldest = Node::next_order;
    for (const Tensor& target : targets) {
      target_gradients_[target.impl().node.get()] = {};
      oldest = std::min(oldest, target.impl().node->order);
      has_inner_target_ = has_inner_target_ || !target.is_leaf();
    }
    std::map<std::uint64_t, const Node*> reached;
    std::vector<const Node*> unvisited;
    for (const Tensor& root : roots) unvisited.push_back(root.impl().node.get());
    while (!unvisited.empty()) {
      const Node* node = unvisited.back();
      unvisited.pop_back();
      if (node == nullptr || node->order < oldest || !reached.emplace(node->order, node).second) continue;
      for (const Node::Input& input : node->inputs) unvisited.push_back(input.node.get());
    }
    needed_nodes_.emplace();
    for (const auto& [order, node] : reached) {  // inputs come first
      if (target_gradients_.contains(node) || has_needed_input(*node)) needed_nodes_->insert(node);
    }
  }
  Tensor get_target_gradient(const Tensor& target) const { return target_gradients_.at(target.impl().node.get()); }

  void accumulate_gradient(const std::shared_ptr<Node>& node, Tensor gradient) {
    if (!is_needed(node)) return;
    const std::scoped_lock lock(node->mutex);
    Tensor& total = get_total(node);
    accumulate(total, std::move(gradient));
    if (node->op == nullptr && !tape_is_on && !total.is_sole_owner())
      total = copy_of(total);  // clipping scales it in place
  }

  /// Takes the newest node each time. Every op that read its result is newer still, so its gradient is complete.
  void run() {
    while (!pending_.empty()) {
      auto [node, dy] = std::move(pending_.extract(std::prev(pending_.end())).mapped());
      if (const auto target = target_gradients_.find(node.get()); target != target_gradients_.end())
        target->second = tape_is_on ? dy : copy_of(dy);
      if (has_needed_input(*node)) run_node(*node, std::move(dy));
    }
  }

 private:
  struct Pending {
    std::shared_ptr<Node> node;
    Tensor gradient;
  };
  struct Rules {
    GradientRule rule;
    ScatterRule scatter_rule, base_scatter_rule;
  };

  bool is_needed(const std::shared_ptr<Node>& node) const {
    return node != nullptr && (!needed_nodes_ || needed_nodes_->contains(node.get()));
  }
  bool has_needed_input(const Node& node) const {
    return std::ranges::any_of(node.inputs, [this](const Node::Input& input) { return is_needed(input.node); });
  }

  /// The node's gradient so far. The caller holds its mutex.
  Tensor& get_total(const std::shared_ptr<Node>& node) {
    if (node->op == nullptr) return needed_nodes_ ? target_gradients_[node.get()] : node->grad;
    Pending& pending = pending_[node->order];
    pending.node = node;
    return pending.gradient;
  }

  Rules take_rules(Node& node) const {
    const std::scoped_lock lock(node.mutex);
    require(node.rule != nullptr, "backward: the tape through ", node.op,
            " has been used and freed; pass retain_graph to the first call");
    if (retain_graph_) return {node.rule, node.scatter_rule, node.base_scatter_rule};
    return {std::exchange(node.rule, nullptr), std::exchange(node.scatter_rule, nullptr),
            std::exchange(node.base_scatter_rule, nullptr)};
  }

  void run_node(Node& node, Tensor dy) {
    Rules rules = take_rules(node);
    if (!tape_is_on && rules.base_scatter_rule && !has_inner_target_)  // it would bypass a target that is a view
      return scatter_gradient(node.op, node.view_base->input, rules.base_scatter_rule, dy);
    if (!tape_is_on && rules.scatter_rule) return scatter_gradient(node.op, node.inputs[0], rules.scatter_rule, dy);

    Needs needs;
    for (const Node::Input& input : node.inputs) needs.push_back(is_needed(input.node));
    Gradients gradients = run_rule(node, rules.rule, dy, needs);
    dy = {};
    rules = {};  // frees what they saved

    require(gradients.size() == needs.size(), node.op, ": its gradient rule returned ", gradients.size(),
            " tensors for ", needs.size(), " inputs");
    for (std::size_t i = 0; i < needs.size(); ++i) {
      if (!needs[i]) continue;
      const Node::Input& input = node.inputs[i];
      require(gradients[i].defined() && gradients[i].shape() == input.shape && gradients[i].dtype() == DType::float32,
              node.op, ": the gradient of input ", i, " must have shape ", input.shape, " and be float32");
      accumulate_gradient(input.node, std::move(gradients[i]));
    }
  }

  static Gradients run_rule(const Node& node, const GradientRule& rule, const Tensor& dy, const Needs& needs) {
    const OpScope scope(node.op, Pass::backward);
    const bool is_blocked = tape_is_on && node.derivatives == Derivatives::first;
    Gradients gradients = is_blocked ? run_first_order_rule(node, rule, dy, needs) : rule(dy, needs);
    if (scope.is_observed()) scope.report(gradients, {dy});
    return gradients;
  }

  void scatter_gradient(const char* op, const Node::Input& input, const ScatterRule& rule, const Tensor& dy) {
    const OpScope scope(op, Pass::backward);
    const std::scoped_lock lock(input.node->mutex);
    Tensor& total = get_total(input.node);
    if (!total.defined()) total = zeros(input.shape, dy.device());
    if (!total.is_sole_owner()) total = copy_of(total);
    common_device("backward", total, dy);
    rule(dy, total);
    if (scope.is_observed()) scope.report({total}, {dy});
  }

  bool retain_graph_;
  std::map<std::uint64_t, Pending> pending_;
  std::optional<std::set<const Node*>> needed_nodes_;  ///< unset if all are
  std::map<const Node*, Tensor> target_gradients_;
  bool has_inner_target_ = false;
};

}  // namespace visor::detail
