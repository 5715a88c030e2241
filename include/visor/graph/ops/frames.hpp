// A policy's preprocessing, as ops. They call the functions of image/ that training calls, on the CPU alone.
#pragma once

#include "visor/graph/ops/spatial.hpp"
#include "visor/image/frame_stack.hpp"
#include "visor/image/resize.hpp"

namespace visor::graph {

// Their calls have names, since they go through no table of kernels and the source export must recognise them.

/// RGB bytes [1, height, width, 3] to the chosen channels, and then to `size`. Each step rounds to bytes.
struct ResizeFrame {
  static constexpr const char* name = "resize_frame";
  static constexpr Traits traits = {.takes_any_dtype = true};
  Channels channels = Channels::all;
  Size2 size = 0;

  void visit_attributes(AttributeVisitor& v) {
    v.visit_enum("channels", channels, channel_names);
    v.visit("size", size, Frame::max_side);
  }

  Result<TensorType> infer_type(const Inputs& in) const {
    const Shape& x = in[0].shape;
    if (x.rank() != 4 || in[0] != TensorType{{1, x[1], x[2], 3}, DType::uint8} ||
        std::max(x[1], x[2]) > Frame::max_side)
      return make_operand_error("expected one RGB frame of bytes, found ", in[0]);
    return TensorType{{1, size.height, size.width, channels == Channels::all ? 3 : 1}, DType::uint8};
  }

  struct Call {
    Channels channels;
    Size2 source_size, size;

    void operator()(const backend::Kernels& /*kernels*/, const Buffers& b) const {
      const Frame frame = {static_cast<const std::uint8_t*>(b.inputs[0]), source_size.width, source_size.height};
      resize_frame(frame, {}, channels, static_cast<std::uint8_t*>(b.output), size);
    }
  };
  auto prepare(const Context& c) const { return KernelCall{Call{channels, get_image_size(c.inputs[0].shape), size}}; }

  std::string to_onnx(OnnxWriter& w) const {
    w.use_channels_first();
    const auto round_half_up = [&w](const std::string& x) {
      return w.node("Floor", {w.node("Add", {x, w.scalar(0.5F + 1e-3F)})});
    };
    std::string x = w.get_input(0);
    if (channels != Channels::all) {
      std::array<float, 3> weights = {};
      for (int c = 0; c < 3; ++c) weights[c] = static_cast<float>(get_channel_weight(channels, c)) / 256;
      x = round_half_up(w.node("Conv", {x, w.constant(weights, {1, 3, 1, 1})}));
    }
    const Size2 from = get_image_size(w.get_inputs()[0].shape);
    return from == size ? x : round_half_up(add_onnx_area_mean(w, x, from, size));
  }
};

/// Drops the oldest frame of a stack [..., frames channels] and appends a new one [..., channels].
struct PushFrame {
  static constexpr const char* name = "push_frame";
  static constexpr Traits traits = {.required_inputs = 2, .takes_any_dtype = true, .can_run_in_place = true};

  void visit_attributes(AttributeVisitor& /*visitor*/) {}

  Result<TensorType> infer_type(const Inputs& in) const {
    const Index last = in[0].shape.rank() - 1;
    TensorType stack = in[1];
    const bool has_axis = last >= 0 && stack.shape.rank() == last + 1 && stack.shape[last] > 0;
    if (has_axis) stack.shape[last] = round_up(in[0].shape[last], stack.shape[last]);
    if (!has_axis || stack != in[0]) return make_operand_error("a frame ", in[1], " does not fit the stack ", in[0]);
    return stack;
  }

  struct Call {
    StackLayout layout;

    void operator()(const backend::Kernels& /*kernels*/, const Buffers& b) const {
      push_frame(layout, static_cast<const std::uint8_t*>(b.inputs[0]), static_cast<const std::uint8_t*>(b.inputs[1]),
                 static_cast<std::uint8_t*>(b.output));
    }
  };
  auto prepare(const Context& c) const {
    const Layout& frame = c.inputs[1];
    const Index last = frame.shape.rank() - 1;
    const StackLayout layout = {frame.shape.product(0, last), c.output.shape[last] / frame.shape[last],
                                frame.shape[last] * get_element_size(frame.dtype)};
    return KernelCall{Call{layout}};
  }

  std::string to_onnx(OnnxWriter& w) const {
    w.use_any_axis_order();
    const Index last = w.get_output_shape().rank() - 1, axis = w.map_axis(last);
    const std::string kept = w.node("Slice", {w.get_input(0), w.list({w.get_inputs()[1].shape[last]}),
                                              w.list({w.get_output_shape()[last]}), w.list({axis})});
    return w.node("Concat", {kept, w.get_input(1)}, {{"axis", axis}});
  }
};

using FrameOp = std::variant<ResizeFrame, PushFrame>;

}  // namespace visor::graph
