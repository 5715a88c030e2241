// Frozen networks, policies and pilots as ONNX files. docs/ecosystem.md names their inputs and outputs.
#pragma once

#include "visor/runtime/freeze.hpp"
#include "visor/runtime/pilot.hpp"

namespace visor::runtime {

VISOR_API Result<std::string> network_as_onnx(const Graph& graph);
/// `low` and `high` are the limits of continuous actions, and empty for discrete ones.
VISOR_API Result<std::string> policy_as_onnx(const Graph& graph, const std::vector<float>& low,
                                             const std::vector<float>& high);
VISOR_API Result<std::string> pilot_as_onnx(std::span<const std::uint8_t> file);

}  // namespace visor::runtime

#ifdef VISOR_DEFINITIONS
#include "visor/deploy/onnx_pilot.hpp"

namespace visor::runtime {

VISOR_API Result<std::string> network_as_onnx(const Graph& graph) {
  const std::vector<graph::Layout> layouts = VISOR_TRY(infer_layouts(graph));
  const bool is_free = detail::OnnxGraphWriter::has_free_size(graph);
  const auto get_onnx_type = [&](Index value) {
    return graph::TensorType{detail::to_channels_first(layouts[value].shape), layouts[value].dtype};
  };
  io::OnnxModel m;
  const auto convert = [&m](const std::string& x, DType from, DType to) { return from == to ? x : m.cast(x, to); };

  detail::OnnxGraphWriter::Values inputs;
  std::set<std::string> states;
  for (Index value = 0; value < std::ssize(graph.nodes); ++value) {
    const auto* input = graph.find_op<graph::Input>(value);
    if (input == nullptr) continue;
    std::string x = m.add_input(input->input_name, get_onnx_type(value), is_free && value == 0 ? "" : nullptr);
    x = convert(x, input->dtype, graph::get_carried_dtype(input->dtype));
    if (is_free && value == 0 && graph.sizes != graph::SizeRange())
      x = detail::OnnxGuards(m).add_size_check(x, graph.sizes);
    inputs[input->input_name] = x;
    if (input->is_state) states.insert(input->input_name);
  }
  const detail::OnnxGraphWriter::Values outputs = VISOR_TRY(detail::OnnxGraphWriter::add_graph(m, graph, inputs));
  // An axis that differs at another image size is free.
  const Size2 size = graph::get_image_size(layouts[0].shape), larger(size.height + 5, size.width + 7);
  Result<std::vector<graph::Layout>> other_layouts =
      infer_layouts(graph, !is_free                       ? 0
                           : graph.sizes.contains(larger) ? larger
                                                          : Size2(size.height - 1, size.width - 3));
  for (const auto& [name, value] : graph.outputs) {
    graph::TensorType type = get_onnx_type(value);
    for (Index axis = 0; other_layouts && type.shape.rank() != 4 && axis < type.shape.rank(); ++axis) {
      if ((*other_layouts)[value].shape[axis] != type.shape[axis]) type.shape[axis] = -1;
    }
    const std::string free_prefix = name + "_";
    m.add_output(text(states.contains(name) ? "next_" : "", name),
                 convert(outputs.at(name), graph::get_carried_dtype(type.dtype), type.dtype), type,
                 is_free && type.shape.rank() == 4 ? free_prefix.c_str() : nullptr);
  }
  return m.serialize();
}

VISOR_API Result<std::string> policy_as_onnx(const Graph& graph, const std::vector<float>& low,
                                             const std::vector<float>& high) {
  const std::vector<graph::Layout> layouts = VISOR_TRY(infer_layouts(graph));
  const auto is_input = [](const graph::Node& node) { return std::holds_alternative<graph::Input>(node.op); };
  if (std::ranges::count_if(graph.nodes, is_input) != 1 || graph.outputs.size() != 1)
    return error(ErrorCode::unsupported,
                 "expected a policy with one input and one output; export others as a network or a pilot");
  io::OnnxModel m;
  const std::string observation = m.add_input("observation", {detail::to_channels_first(layouts[0].shape)});
  const auto outputs = VISOR_TRY(
      detail::OnnxGraphWriter::add_graph(m, graph, {{graph.find_op<graph::Input>(0)->input_name, observation}}));
  const std::string& scores = outputs.begin()->second;
  const Shape& shape = layouts[graph.outputs[0].value].shape;
  m.add_output(schema::frozen::scores, scores, {shape});
  m.add_output("action", detail::add_action(m, scores, shape, low, high), detail::get_action_type(std::ssize(low)));
  return m.serialize();
}

VISOR_API Result<std::string> pilot_as_onnx(std::span<const std::uint8_t> file) {
  return detail::OnnxPilot::write(file);
}

}  // namespace visor::runtime
#endif
