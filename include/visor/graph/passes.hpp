// A pass turns a valid graph into another that computes the same outputs.
#pragma once

#include "visor/core/host.hpp"

#include "visor/graph/graph.hpp"

#include <functional>

namespace visor::graph {

/// Copies a graph node by node, and lets a rule replace each one.
class Rewriter {
 public:
  /// A rule gets a node whose inputs are values of the new graph. It returns the value that replaces the node's, after
  /// adding any nodes to `graph`; or nothing, to keep the node.
  using Rule = std::function<std::optional<Index>(Rewriter&, const Node&)>;

  /// Nodes that no output needs any more are removed.
  VISOR_API static Graph apply_rule(const Graph& source, const Rule& rule);

  /// Whether one node alone reads a value of the new graph.
  bool has_one_reader(Index value) const { return value < std::ssize(reader_counts_) && reader_counts_[value] == 1; }

  Graph graph;

 private:
  std::vector<Index> reader_counts_;
};

/// Inputs always stay.
VISOR_API Graph remove_dead_nodes(const Graph& graph);
/// Every value of a graph is contiguous and immutable, so a copy changes nothing.
VISOR_API Graph remove_copies(const Graph& graph);
/// Moves a constant scale or shift of each channel, such as batch norm's after eval(), into the layer before it.
VISOR_API Graph fold_channel_affine(const Graph& graph);
/// Lets a layer or a norm apply the activation that follows it.
VISOR_API Graph fuse_activations(const Graph& graph);

/// The passes that freezing runs.
inline Graph optimize_graph(const Graph& graph) {
  return fuse_activations(fold_channel_affine(remove_copies(remove_dead_nodes(graph))));
}

}  // namespace visor::graph

#ifdef VISOR_DEFINITIONS
namespace visor::graph {
namespace detail {

inline Node renumber_inputs(Node node, const std::vector<Index>& new_values) {
  for (Index& input : node.inputs) input = input == Node::absent ? input : new_values[input];
  return node;
}

/// The graph's settings and outputs, around other nodes.
inline Graph replace_nodes(const Graph& source, std::vector<Node> nodes, const std::vector<Index>& new_values) {
  Graph graph{std::move(nodes), source.outputs, source.has_free_size, source.precision, source.sizes};
  for (Output& output : graph.outputs) output.value = new_values[output.value];
  return graph;
}

/// Null if the op has no fused activation.
inline Activation* find_activation(Op& any_op) {
  const auto find = [](auto& op) -> Activation* {
    if constexpr (requires { op.activation; }) return &op.activation;
    return nullptr;
  };
  return std::visit(find, any_op);
}

/// A copy of a constant's floats; empty if the value is something else.
inline std::vector<float> read_floats(const Graph& graph, Index value) {
  const auto* constant = graph.find_op<Constant>(value);
  if (constant == nullptr || constant->dtype != DType::float32) return {};
  std::vector<float> floats(constant->shape.numel());
  constant->copy_to(floats.data());
  return floats;
}

inline Index add_floats(Graph& graph, const Shape& shape, std::vector<float> floats) {
  const auto owner = std::make_shared<const std::vector<float>>(std::move(floats));
  return graph.add_node(Constant{shape, DType::float32, owner->data(), owner});
}

/// (x w + b) s = x (w s) + b s, and (x w + b) + s = x w + (b + s).
inline std::optional<Index> fold_affine_node(Rewriter& rewriter, const Node& node) {
  Graph& graph = rewriter.graph;
  const auto* op = std::get_if<Elementwise>(&node.op);
  const bool is_scale = op != nullptr && op->formula.function == backend::Function::multiply;
  if (!is_scale && (op == nullptr || op->formula.function != backend::Function::add)) return {};
  Node layer = graph.nodes[node.inputs[0]];
  const bool has_outputs_first = std::holds_alternative<Conv2d>(layer.op) || std::holds_alternative<Linear>(layer.op);
  const auto* operand = graph.find_op<Constant>(node.inputs[1]);
  if (!has_outputs_first || operand == nullptr || !rewriter.has_one_reader(node.inputs[0]) ||
      find_activation(layer.op)->kind != Activation::none || graph.find_op<Constant>(layer.inputs[1]) == nullptr)
    return {};

  const Shape weight_shape = graph.find_op<Constant>(layer.inputs[1])->shape;
  const Index channels = weight_shape[0];
  const std::vector<float> values = read_floats(graph, node.inputs[1]);
  const bool has_bias = layer.get_input(2) != Node::absent;
  std::vector<float> bias = has_bias ? read_floats(graph, layer.inputs[2]) : std::vector<float>(channels);
  if (operand->shape != Shape{channels} || bias.empty() ||
      !std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
    return {};

  for (Index c = 0; c < channels; ++c) bias[c] = is_scale ? bias[c] * values[c] : bias[c] + values[c];
  layer.inputs = {layer.inputs[0], layer.inputs[1], add_floats(graph, {channels}, std::move(bias))};
  if (is_scale) {
    std::vector<float> weight = read_floats(graph, layer.inputs[1]);
    for (Index i = 0; i < std::ssize(weight); ++i) weight[i] *= values[i / (std::ssize(weight) / channels)];
    layer.inputs[1] = add_floats(graph, weight_shape, std::move(weight));
  }
  return graph.add_node(layer.op, layer.inputs);
}

inline std::optional<Index> fuse_activation_node(Rewriter& rewriter, const Node& node) {
  const auto* op = std::get_if<Elementwise>(&node.op);
  if (op == nullptr || op->formula.function != backend::Function::activation) return {};
  Node producer = rewriter.graph.nodes[node.inputs[0]];
  Activation* activation = find_activation(producer.op);
  const bool has_residual = producer.get_input(3) != Node::absent;  // a norm adds that after its activation
  if (activation == nullptr || activation->kind != Activation::none || has_residual ||
      !rewriter.has_one_reader(node.inputs[0]))
    return {};
  *activation = op->formula.activation;
  return rewriter.graph.add_node(producer.op, producer.inputs);
}

}  // namespace detail

VISOR_API Graph Rewriter::apply_rule(const Graph& source, const Rule& rule) {
  const std::vector<Index> source_reader_counts = source.count_readers();
  Rewriter rewriter;
  std::vector<Index> new_values;
  for (const Node& source_node : source.nodes) {
    const Node node = detail::renumber_inputs(source_node, new_values);
    const Index earlier_count = std::ssize(rewriter.graph.nodes);
    const std::optional<Index> replacement = rule(rewriter, node);
    if (!replacement) rewriter.graph.nodes.push_back(node);
    const Index value = replacement.value_or(std::ssize(rewriter.graph.nodes) - 1);
    rewriter.reader_counts_.resize(rewriter.graph.nodes.size());
    // An earlier value that replaces a node gains that node's readers, in place of the node itself.
    const bool replaces_reader = value < earlier_count && std::ranges::count(node.inputs, value) > 0;
    rewriter.reader_counts_[value] += source_reader_counts[new_values.size()] - (replaces_reader ? 1 : 0);
    new_values.push_back(value);
  }
  return remove_dead_nodes(detail::replace_nodes(source, std::move(rewriter.graph.nodes), new_values));
}

VISOR_API Graph remove_dead_nodes(const Graph& graph) {
  std::vector<bool> is_live(graph.nodes.size());
  for (const Output& output : graph.outputs) is_live[output.value] = true;
  for (Index value = std::ssize(graph.nodes) - 1; value >= 0; --value) {
    if (graph.find_op<Input>(value) != nullptr) is_live[value] = true;
    for (const Index input : graph.nodes[value].inputs) {
      if (is_live[value] && input != Node::absent) is_live[input] = true;
    }
  }
  std::vector<Node> nodes;
  std::vector<Index> new_values;
  for (const Node& node : graph.nodes) {
    if (is_live[new_values.size()]) nodes.push_back(detail::renumber_inputs(node, new_values));
    new_values.push_back(std::ssize(nodes) - 1);
  }
  return detail::replace_nodes(graph, std::move(nodes), new_values);
}

VISOR_API Graph remove_copies(const Graph& graph) {
  return Rewriter::apply_rule(graph, [](Rewriter&, const Node& node) -> std::optional<Index> {
    const auto* op = std::get_if<Elementwise>(&node.op);
    if (op == nullptr) return {};
    const bool is_identity =
        op->formula.function == backend::Function::copy ||
        (op->formula.function == backend::Function::activation && op->formula.activation.kind == Activation::none);
    return is_identity ? std::optional(node.inputs[0]) : std::nullopt;
  });
}

VISOR_API Graph fold_channel_affine(const Graph& graph) {
  return Rewriter::apply_rule(graph, detail::fold_affine_node);
}
VISOR_API Graph fuse_activations(const Graph& graph) {
  return Rewriter::apply_rule(graph, detail::fuse_activation_node);
}

}  // namespace visor::graph
#endif
