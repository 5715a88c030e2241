// A frozen network: a list of ops that belongs to no device, with named inputs, outputs and state.
#pragma once

#include "visor/graph/op.hpp"

#include <string>
#include <vector>

namespace visor::graph {

/// Node i gives value i. Its inputs are earlier values.
struct Node {
  static constexpr Index absent = -1;

  Op op;
  std::vector<Index> inputs = {};
  backend::Interval range = {};  ///< of a layer's input, for int8

  Index get_input(std::size_t k) const { return k < inputs.size() ? inputs[k] : absent; }
};

struct Output {
  std::string name;
  Index value;
};

/// The image sizes at which a graph of free size is right.
struct SizeRange {
  static constexpr Index no_limit = Index{1} << 30;
  Index min_side = 1, min_pixels = 1, max_pixels = no_limit;

  bool operator==(const SizeRange&) const = default;
  bool contains(Size2 size) const {
    const double pixels = static_cast<double>(size.height) * static_cast<double>(size.width);
    return std::min(size.height, size.width) >= min_side && pixels >= static_cast<double>(min_pixels) &&
           pixels <= static_cast<double>(max_pixels);
  }
  std::string string() const {
    return text(min_pixels, " to ", max_pixels, " pixels, with sides of at least ", min_side);
  }
};

struct Graph {
  static constexpr Index max_node_count = 10'000;

  std::vector<Node> nodes;  ///< node 0 is the first input
  std::vector<Output> outputs = {};
  bool has_free_size = false;  ///< its first input may be images of another size than it states
  Precision precision = Precision::fp32;
  SizeRange sizes = {};

  /// Returns the new value.
  VISOR_API Index add_node(Op op, std::vector<Index> inputs = {});
  /// Null if the value is absent, or comes from another kind of op.
  template <class T>
  const T* find_op(Index value) const {
    return value == Node::absent ? nullptr : std::get_if<T>(&nodes[value].op);
  }
  /// Node::absent if there is no such output.
  VISOR_API Index find_output(std::string_view name) const;
  /// How many node inputs and outputs each value is.
  VISOR_API std::vector<Index> count_readers() const;
};

/// Checks a graph, trusting nothing that a file says, and gives the dense layout of each value. `size` is that of the
/// first input's images, or 0 for the stated one.
VISOR_API Result<std::vector<Layout>> infer_layouts(const Graph& graph, Size2 size = 0);

/// Whether a value of this shape is neither empty nor too large.
inline bool is_valid_shape(const Shape& shape) {
  double count = 1;
  for (const Index size : shape) count *= size > 0 ? static_cast<double>(size) : INFINITY;
  return count <= max_elements;
}

/// A node's operands among the layouts of all values.
VISOR_API std::vector<const Layout*> collect_operands(const Node& node, const std::vector<Layout>& layouts);

#ifdef VISOR_DEFINITIONS
VISOR_API Index Graph::add_node(Op op, std::vector<Index> inputs) {
  nodes.push_back({std::move(op), std::move(inputs)});
  return std::ssize(nodes) - 1;
}

VISOR_API Index Graph::find_output(std::string_view name) const {
  const auto output = std::ranges::find(outputs, name, &Output::name);
  return output == outputs.end() ? Node::absent : output->value;
}

VISOR_API std::vector<Index> Graph::count_readers() const {
  std::vector<Index> counts(nodes.size());
  for (const Node& node : nodes) {
    for (const Index input : node.inputs) {
      if (input != Node::absent) ++counts[input];
    }
  }
  for (const Output& output : outputs) ++counts[output.value];
  return counts;
}

VISOR_API std::vector<const Layout*> collect_operands(const Node& node, const std::vector<Layout>& layouts) {
  std::vector<const Layout*> operands;
  for (const Index input : node.inputs) operands.push_back(input == Node::absent ? nullptr : &layouts[input]);
  return operands;
}
#endif

}  // namespace visor::graph

#ifdef VISOR_DEFINITIONS
namespace visor::graph {
namespace detail {

/// Bounds the attributes, so that no shape rule can overflow.
class RangeChecker final : public AttributeVisitor {
 public:
  const char* invalid_name = nullptr;

  void visit(const char* name, Index& value, Index max) override { check(name, value >= 0 && value <= max); }
  void visit(const char* name, Size2& value, Index max) override {
    visit(name, value.height, max);
    visit(name, value.width, max);
  }
  void visit(const char* name, Shape& value) override {
    Shape sizes = value;
    for (Index axis = 0; axis < sizes.rank(); ++axis) sizes[axis] += sizes[axis] == 0 ? 1 : 0;  // a list of axes has 0
    check(name, is_valid_shape(sizes));
  }
  void visit(const char* name, float& value) override { check(name, !std::isnan(value)); }
  void visit(const char* /*name*/, bool& /*value*/) override {}
  void visit(const char* name, std::string& value) override { check(name, !value.empty()); }
  void visit_choice(const char* name, int& index, std::span<const char* const> choices) override {
    check(name, index >= 0 && index < std::ssize(choices));
  }

 private:
  void check(const char* name, bool is_valid) {
    if (!is_valid) invalid_name = name;
  }
};

inline Result<TensorType> infer_node_type(Node node, const std::vector<Layout>& layouts) {
  RangeChecker checker;
  visit_attributes(node.op, checker);
  if (checker.invalid_name != nullptr)
    return make_operand_error("attribute '", checker.invalid_name, "' is out of range");
  const Traits traits = get_traits(node.op);
  if (node.inputs.size() > traits.max_inputs) return make_operand_error("too many inputs: ", node.inputs.size());
  for (std::size_t k = 0; k < std::max(traits.required_inputs, node.inputs.size()); ++k) {
    const Index input = node.get_input(k);
    if (input == Node::absent && k >= traits.required_inputs) continue;
    if (input < 0 || input >= std::ssize(layouts)) return make_operand_error("input ", k, " is not an earlier value");
    if (layouts[input].dtype != DType::float32 && !traits.takes_any_dtype && !(traits.has_size_input && k == 1))
      return make_operand_error("input ", k, " must be float32, found ", layouts[input]);
  }
  const std::vector<const Layout*> operands = collect_operands(node, layouts);
  const TensorType type =
      VISOR_TRY(std::visit([&](const auto& op) { return op.infer_type(Inputs(operands)); }, node.op));
  if (!is_valid_shape(type.shape))
    return make_operand_error("the shape ", type.shape, " is empty, or has over ", max_elements, " elements");
  return type;
}

inline Result<Node> resize_first_input(const Graph& graph, Size2 size) {
  Input input = *graph.find_op<Input>(0);
  if (size == 0 || (input.shape.rank() == 4 && size == get_image_size(input.shape))) return graph.nodes[0];
  if (!graph.has_free_size || input.shape.rank() != 4)
    return make_operand_error("this network takes only inputs of ", input.shape);
  if (!graph.sizes.contains(size))
    return make_operand_error("this network takes images of ", graph.sizes, ", found ", size,
                              "; freeze it at that size");
  input.shape[1] = size.height;
  input.shape[2] = size.width;
  return Node{input};
}

inline Status check_interface(const Graph& graph, const std::vector<Layout>& layouts) {
  for (const Output& output : graph.outputs) {
    if (output.value < 0 || output.value >= std::ssize(layouts) || output.name.empty() ||
        std::ranges::count(graph.outputs, output.name, &Output::name) > 1)
      return make_operand_error("output '", output.name, "' is repeated, or has no name or no value");
  }
  std::vector<std::string_view> names;
  for (Index value = 0; value < std::ssize(layouts); ++value) {
    const auto* input = graph.find_op<Input>(value);
    if (input == nullptr) continue;
    if (std::ranges::count(names, input->input_name) > 0)
      return make_operand_error("input '", input->input_name, "' is repeated");
    names.emplace_back(input->input_name);
    const Index next = graph.find_output(input->input_name);
    if (input->is_state && (next == Node::absent || layouts[next] != layouts[value]))
      return make_operand_error("state '", input->input_name, "' needs an output of that name and of ", layouts[value]);
  }
  return {};
}

}  // namespace detail

VISOR_API Result<std::vector<Layout>> infer_layouts(const Graph& graph, Size2 size) {
  const Input* first = graph.nodes.empty() ? nullptr : graph.find_op<Input>(0);
  if (first == nullptr || first->is_state || graph.outputs.empty())
    return make_operand_error("a graph must start with an input, and have an output");
  if (std::ssize(graph.nodes) > Graph::max_node_count || std::ssize(graph.outputs) > Graph::max_node_count)
    return error(ErrorCode::limit_exceeded, "the graph has ", graph.nodes.size(), " ops, and the limit is ",
                 Graph::max_node_count);
  const Node first_node = VISOR_TRY(detail::resize_first_input(graph, size));
  std::vector<Layout> layouts;
  for (const Node& node : graph.nodes) {
    Result<TensorType> type = detail::infer_node_type(layouts.empty() ? first_node : node, layouts);
    if (!type) return error("node ", layouts.size(), " (", get_name(node.op), "): ", type.error());
    layouts.push_back(Layout::make_dense(*type));
  }
  VISOR_TRY(detail::check_interface(graph, layouts));
  return layouts;
}

}  // namespace visor::graph
#endif
