// Checks that a traced graph does what its module does, on inputs that it was not recorded with.
#pragma once

#include <functional>

#include "visor/nn/module.hpp"
#include "visor/ops/reductions.hpp"
#include "visor/runtime/network.hpp"

namespace visor::runtime::detail {

using ForwardByName = std::function<StateDict(const StateDict&)>;

inline Tensor make_random_input(const graph::TensorType& type, Rng& rng) {
  Tensor x = empty(type.shape, type.dtype);
  write_random_elements(type, x.write_bytes(), rng);
  return x;
}

inline bool agrees_with(const Port& output, const Tensor& expected) {
  if (output.type != expected.impl().layout) return false;
  const Tensor actual = empty(expected.shape(), expected.dtype());
  std::memcpy(actual.write_bytes(), output.data, output.type.get_byte_count());
  const float tolerance = expected.dtype() == DType::float32 ? 1e-3F : 1e-2F;  // a coarser type may round the other way
  return amax(abs(actual - expected)).item() <= tolerance * std::max(1e-3F, amax(abs(expected)).item());
}

inline Status check_agreement(const Graph& graph, const ForwardByName& forward, Size2 size = 0) {
  const Network network = VISOR_TRY(Network::of(graph, {.threads = threads(), .size = size}));
  Rng rng(1);
  StateDict inputs;
  for (const Port& port : network.get_inputs()) {
    const Tensor& x = inputs[port.name] = make_random_input(port.type, rng);
    std::memcpy(port.data, x.read_bytes(), port.type.get_byte_count());
  }
  const StateDict expected = forward(inputs);
  network.run();
  const auto agrees = [&](const Port& output) {
    return expected.contains(output.name) && agrees_with(output, expected.at(output.name));
  };
  if (std::ranges::all_of(network.get_outputs(), agrees)) return {};
  return error(ErrorCode::unsupported,
               "the frozen ops do not give what the module does. It may give NaN, draw random numbers, keep state, "
               "or be in training mode");
}

/// Unless the caller knows the range of sizes, one of about a million elements is tried too, and a half and a double:
/// a module may choose its ops by the size.
inline bool agrees_at_other_sizes(const Graph& graph, const ForwardByName& forward, bool is_range_known) {
  const auto agrees = [&](Size2 size, bool if_refused) {
    try {
      return static_cast<bool>(check_agreement(graph, forward, size));
    } catch (const Exception&) {  // the module itself does not take this size
      return if_refused;
    }
  };
  const Shape& shape = graph.find_op<graph::Input>(0)->shape;
  const Size2 size = graph::get_image_size(shape);
  const Size2 larger(size.height + 5, size.width + 7), smaller(size.height - 1, size.width - 3);
  if (is_range_known)
    return graph.sizes.contains(size) && agrees(graph.sizes.contains(larger) ? larger : smaller, false);
  if (!agrees(larger, false)) return false;
  const Size2 half(divide_up(size.height, 2), divide_up(size.width, 2));
  if (infer_layouts(graph, half) && !agrees(half, true)) return false;
  const auto max_scale = static_cast<Index>(std::sqrt(0x1p20 / static_cast<double>(shape.numel())));
  if (!agrees({2 * size.height, 2 * size.width}, false)) return false;
  return max_scale <= 2 || agrees({max_scale * size.height, max_scale * size.width}, false);
}

/// A NaN weight can be hidden by a ReLU or by rounding to int8. Other constants may be infinite, as masks are.
inline Status check_constants(const Graph& graph) {
  std::vector<bool> is_weight(graph.nodes.size());
  for (const graph::Node& node : graph.nodes) {
    if (!is_layer(node.op) && !std::holds_alternative<graph::InstanceNorm>(node.op)) continue;
    for (const Index input : {node.get_input(1), node.get_input(2)}) {
      if (input != graph::Node::absent) is_weight[input] = true;
    }
  }
  for (Index value = 0; value < std::ssize(graph.nodes); ++value) {
    const auto* constant = graph.find_op<graph::Constant>(value);
    for (Index i = 0, count = constant != nullptr ? constant->shape.numel() : 0; i < count; ++i) {
      const double element = backend::load_element(constant->dtype, constant->data, i);
      if (std::isnan(element) || (is_weight[value] && std::isinf(element)))
        return error(ErrorCode::numerical_error, "freeze: a weight of shape ", constant->shape, " (node ", value,
                     ") has NaN or infinity");
    }
  }
  return {};
}

}  // namespace visor::runtime::detail
