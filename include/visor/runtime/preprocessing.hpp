// What lies between a pilot's input and its policy, as a graph. The pilot runs it, and the export translates it.
#pragma once

#include "visor/graph/graph.hpp"
#include "visor/runtime/pilot_spec.hpp"

namespace visor::runtime {

inline constexpr const char* frame_stack_name = "history";

/// The input is the newest observation: values [1, count], or bytes [1, height, width, channels]. With an `rgb_size` it
/// is an RGB frame of that size, and otherwise it has the policy's size and channels already. With `keeps_pixels`
/// the output is bytes too, for a plan that takes pixels.
VISOR_API Result<Graph> make_preprocessing_graph(const PilotSpec& spec, const graph::TensorType& policy_input,
                                                 Size2 rgb_size = 0, bool keeps_pixels = false);

#ifdef VISOR_DEFINITIONS
VISOR_API Result<Graph> make_preprocessing_graph(const PilotSpec& spec, const graph::TensorType& policy_input,
                                                 Size2 rgb_size, bool keeps_pixels) {
  const Shape& shape = policy_input.shape;
  const bool takes_frames = shape.rank() == 4;
  const Index depth = spec.channels == Channels::all ? 3 : 1;
  const bool fits =
      takes_frames ? shape[0] == 1 && shape[3] == spec.frames * depth && std::max(shape[1], shape[2]) <= Frame::max_side
                   : rgb_size == 0 && shape.numel() % spec.frames == 0;
  if (!fits || policy_input.dtype != DType::float32)
    return error(ErrorCode::invalid_argument, "the policy takes ", policy_input,
                 ", which its preprocessing does not give");

  const DType dtype = takes_frames ? DType::uint8 : DType::float32;
  const Shape stack_shape = takes_frames ? shape : Shape{1, shape.numel()};
  Shape frame_shape = stack_shape;
  frame_shape[frame_shape.rank() - 1] /= spec.frames;
  Graph graph;
  Index value = graph.add_node(
      graph::Input{"observation", rgb_size != 0 ? Shape{1, rgb_size.height, rgb_size.width, 3} : frame_shape, dtype});
  if (rgb_size != 0) value = graph.add_node(graph::ResizeFrame{spec.channels, graph::get_image_size(shape)}, {value});
  if (spec.frames > 1) {
    const Index stack = graph.add_node(graph::Input{frame_stack_name, stack_shape, dtype, true});
    value = graph.add_node(graph::PushFrame{}, {stack, value});
    graph.outputs.push_back({frame_stack_name, value});
  }
  const graph::Op last = takes_frames && !keeps_pixels ? graph::Op(graph::Cast{DType::float32, pixel_scale})
                                                       : graph::Op(graph::Reshape{shape});
  graph.outputs.insert(graph.outputs.begin(), {"output", graph.add_node(last, {value})});
  return graph;
}
#endif

}  // namespace visor::runtime
