// Writes a graph's ops into an ONNX model. A value of four axes is transposed only where an op needs the other order.
#pragma once

#include "visor/core/host.hpp"

#include <charconv>
#include <map>

#include "visor/graph/graph.hpp"
#include "visor/io/onnx.hpp"
#include "visor/ops/views.hpp"

namespace visor::runtime::detail {

inline Shape to_channels_first(const Shape& s) { return s.rank() == 4 ? Shape{s[0], s[3], s[1], s[2]} : s; }

class OnnxGraphWriter final : public graph::OnnxWriter {
 public:
  /// ONNX values, by the name of a graph's input or output. Images are channels first.
  using Values = std::map<std::string, std::string>;

  /// Adds the graph to the model, and returns its outputs.
  static Result<Values> add_graph(io::OnnxModel& model, const graph::Graph& graph, const Values& inputs) {
    OnnxGraphWriter writer(model, graph, VISOR_TRY(infer_layouts(graph)));
    for (Index value = 0; value < std::ssize(graph.nodes); ++value) writer.write_node(value, inputs);
    Values outputs;
    for (const graph::Output& output : graph.outputs)
      outputs[output.name] = writer.get_value(output.value, writer.is_image(output.value));
    return outputs;
  }

  static bool has_free_size(const graph::Graph& graph) {
    const auto is_fixed = [](const graph::Node& node) {
      const auto* resize = std::get_if<graph::Resize>(&node.op);
      return resize != nullptr && !resize->has_free_size_in_onnx();
    };
    return graph.has_free_size && std::ranges::none_of(graph.nodes, is_fixed);
  }

  std::string add_node(std::string_view op, const std::vector<std::string>& inputs,
                       const graph::OnnxAttributes& attributes, std::string name) override {
    return model_.add_node(op, inputs, attributes, std::move(name));
  }
  std::string add_constant(const graph::TensorType& type, const void* data) override {
    return model_.add_constant(type, data);
  }

  const graph::Inputs& get_inputs() const override { return *inputs_; }
  const Shape& get_output_shape() const override { return layouts_[node_].shape; }
  bool has_free_size() const override { return graph_.has_free_size; }

  void use_channels_first() override { is_channels_first_ = true; }
  void use_any_axis_order() override {
    const auto can_follow = [this](Index value) {
      return value == graph::Node::absent || is_image(value) || graph_.find_op<graph::Constant>(value) != nullptr;
    };
    is_channels_first_ = is_image(node_) && std::ranges::all_of(graph_.nodes[node_].inputs, can_follow);
  }
  std::string get_input(std::size_t k) override {
    return get_value(graph_.nodes[node_].get_input(k), is_channels_first_);
  }
  std::string get_native_input(std::size_t k) override { return get_value(graph_.nodes[node_].get_input(k), false); }
  Index map_axis(Index axis) const override { return is_channels_first_ ? Shape{0, 2, 3, 1}[axis] : axis; }

  std::string add_expression(std::string_view expression, float p, float q) override {
    return consume_expression(expression, p, q);
  }

 private:
  OnnxGraphWriter(io::OnnxModel& model, const graph::Graph& graph, std::vector<graph::Layout> layouts)
      : model_(model), graph_(graph), layouts_(std::move(layouts)), names_(layouts_.size()) {}

  bool is_image(Index value) const { return layouts_[value].shape.rank() == 4; }

  void write_node(Index value, const Values& graph_inputs) {
    node_ = value;
    is_channels_first_ = false;
    const std::vector<const graph::Layout*> operands = collect_operands(graph_.nodes[value], layouts_);
    inputs_.emplace(operands);
    const auto write = [&]<class Op>(const Op& op) {
      if constexpr (std::is_same_v<Op, graph::Input>) {
        names_[value][is_image(value)] = graph_inputs.at(op.input_name);
      } else if constexpr (!std::is_same_v<Op, graph::Constant>) {  // a constant is written when it is read
        const std::string result = op.to_onnx(*this);
        names_[value][is_channels_first_] = result;
      }
    };
    std::visit(write, graph_.nodes[value].op);
  }

  std::string get_value(Index value, bool is_channels_first) {
    if (value == graph::Node::absent) return "";
    std::string& name = names_[value][is_channels_first];
    if (!name.empty()) return name;
    if (const auto* constant = graph_.find_op<graph::Constant>(value)) {
      name = write_constant(*constant, is_channels_first);
    } else {
      const graph::OnnxIntegers order =
          is_channels_first ? graph::OnnxIntegers{0, 3, 1, 2} : graph::OnnxIntegers{0, 2, 3, 1};
      name = node("Transpose", {names_[value][!is_channels_first]}, {{"perm", order}});
    }
    return name;
  }

  std::string write_constant(const graph::Constant& constant, bool is_channels_first) {
    Tensor x = empty(constant.shape, constant.dtype);
    constant.copy_to(x.write_bytes());
    while (is_channels_first && x.dim() < 4) x = unsqueeze(x, 0);
    if (is_channels_first) x = contiguous(permute(x, {0, 3, 1, 2}));
    x = x.to(graph::get_carried_dtype(x.dtype()));
    return add_constant(x.impl().layout, x.read_bytes());
  }

  /// expression = a | b | p | q | NUMBER | OP(expression, ...). Removes what it reads from `rest`.
  std::string consume_expression(std::string_view& rest, float p, float q) {
    const std::string_view word = rest.substr(0, rest.find_first_of("(,)"));
    rest.remove_prefix(word.size());
    if (word == "a" || word == "b") return get_input(word == "a" ? 0 : 1);
    if (word == "p" || word == "q") return scalar(word == "p" ? p : q);
    if (float number = 0; std::from_chars(word.begin(), word.end(), number).ptr == word.end()) return scalar(number);
    std::vector<std::string> arguments;
    while (!rest.starts_with(')')) {
      rest.remove_prefix(1);  // '(' or ','
      arguments.push_back(consume_expression(rest, p, q));
    }
    rest.remove_prefix(1);
    return node(word, arguments);
  }

  io::OnnxModel& model_;
  const graph::Graph& graph_;
  std::vector<graph::Layout> layouts_;
  std::vector<std::array<std::string, 2>> names_;  ///< channels last, and first
  Index node_ = 0;                                 ///< the one being written
  std::optional<graph::Inputs> inputs_;
  bool is_channels_first_ = false;
};

}  // namespace visor::runtime::detail
