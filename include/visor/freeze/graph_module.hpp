// A frozen graph as a module, for a network whose C++ is not in this program. It gives no gradients.
#pragma once

#include "visor/core/host.hpp"

#include "visor/graph/graph.hpp"
#include "visor/nn/module.hpp"
#include "visor/ops/indexing.hpp"
#include "visor/ops/views.hpp"
#include "visor/tensor/op_call.hpp"

namespace visor::runtime {

class GraphModule : public nn::Module {
 public:
  /// The graph is valid, and has one input, with a batch of 1.
  explicit GraphModule(graph::Graph graph) : graph_(std::move(graph)), constants_(graph_.nodes.size()) {
    for (Index value = 0; value < std::ssize(graph_.nodes); ++value) {
      const auto* constant = graph_.find_op<graph::Constant>(value);
      if (constant == nullptr) continue;
      const Tensor x = empty(constant->shape, constant->dtype);
      constant->copy_to(x.write_bytes());
      constants_[value] = add_buffer(text(value), x);
    }
  }

  Tensor forward(const Tensor& x) const override {
    const NoGrad no_grad;
    if (x.size(0) == 1) return run_graph(x);
    std::vector<Tensor> rows;
    for (const Tensor& row : split(x, 1)) rows.push_back(run_graph(row));
    return cat(rows, 0);
  }

 private:
  Tensor run_graph(const Tensor& x) const {
    std::vector<Tensor> values = constants_;
    values[0] = x;
    const Tensor absent;
    for (std::size_t index = 1; index < values.size(); ++index) {
      const graph::Node& node = graph_.nodes[index];
      std::vector<visor::detail::TensorRef> inputs;
      for (const Index input : node.inputs) inputs.emplace_back(input == graph::Node::absent ? absent : values[input]);
      if (!inputs.empty()) values[index] = std::visit([&](const auto& op) { return apply_op(op, inputs); }, node.op);
    }
    return values[graph_.outputs[0].value];
  }

  using Inputs = std::span<const visor::detail::TensorRef>;

  template <class Op>
  static Tensor apply_op(const Op& op, Inputs inputs) {
    if constexpr (graph::IsSource<Op>) {
      return {};
    } else {
      if constexpr (Op::traits.has_size_input) {  // a tracer finds that input again itself
        if (inputs.size() > 1 && inputs[1].get().defined())
          return apply_op(fix_size(op, inputs[1].get().shape()), inputs.first(1));
      }
      if constexpr (graph::IsView<Op>) {
        return contiguous(visor::detail::apply_view(op.name, op, inputs[0], inputs[0]));
      } else {
        return visor::detail::OpCall(op.name, op, inputs, {.has_gradient = false}).output;
      }
    }
  }

  static graph::Slice fix_size(const graph::Slice& op, const Shape& shape) {
    return {op.axis, op.first, shape[op.axis], op.step};
  }
  static graph::Resize fix_size(const graph::Resize& op, const Shape& shape) {
    return {op.filter, graph::get_image_size(shape)};
  }

  graph::Graph graph_;
  std::vector<Tensor> constants_;  ///< by value; undefined for the rest
};

}  // namespace visor::runtime
