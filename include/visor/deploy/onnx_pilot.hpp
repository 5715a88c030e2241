// A policy's action, and a whole pilot with its stateless guards, in ONNX's ops.
#pragma once

#include "visor/core/host.hpp"

#include <format>

#include "visor/deploy/onnx_graph.hpp"
#include "visor/deploy/onnx_guards.hpp"
#include "visor/runtime/pilot.hpp"

namespace visor::runtime::detail {

/// The index of the best score, or the scores within their limits, as within_limits() has them.
inline std::string add_action(io::OnnxModel& m, const std::string& scores, const Shape& shape,
                              const std::vector<float>& low, const std::vector<float>& high) {
  if (low.empty()) return m.node("ArgMax", {scores}, {{"axis", Index{1}}, {"keepdims", Index{0}}});
  std::vector<float> centres, scales;
  for (std::size_t k = 0; k < low.size(); ++k) {
    const bool is_bounded = low[k] > -unbounded && high[k] < unbounded;
    centres.push_back(is_bounded ? low[k] / 2 + high[k] / 2 : 0);
    scales.push_back(is_bounded ? high[k] / 2 - low[k] / 2 : 1);
  }
  const std::string scaled =
      m.node("Add", {m.node("Mul", {scores, m.constant(scales, shape)}), m.constant(centres, shape)});
  return m.node("Min", {m.node("Max", {scaled, m.constant(low, shape)}), m.constant(high, shape)});
}

/// `value_count` is 0 for a discrete action.
inline graph::TensorType get_action_type(Index value_count) {
  return value_count == 0 ? graph::TensorType{{1}, DType::int64} : graph::TensorType{{1, value_count}};
}

class OnnxPilot {
 public:
  static Result<std::string> write(std::span<const std::uint8_t> bytes) {
    const Pilot pilot = VISOR_TRY(Pilot::load(bytes));
    StoredModel file = VISOR_TRY(StoredModel::parse(bytes, schema::kind::pilot));
    OnnxPilot writer(pilot);
    VISOR_TRY(writer.add_policy(file, VISOR_TRY(writer.add_preprocessing(file))));
    return writer.m_.serialize();
  }

 private:
  struct GuardedOutput {
    std::string name, value;
    Shape shape;
  };

  explicit OnnxPilot(const Pilot& pilot) : pilot_(pilot), spec_(pilot.spec()) {
    if (spec_.step_time > 0) m_.set_metadata(schema::frozen::step_time, std::format("{}", spec_.step_time));
  }

  std::string apply_scalar(const char* op, const std::string& x, float number) {
    return m_.node(op, {x, m_.scalar(number)});
  }
  void add_condition(const std::string& condition) {
    is_valid_ = is_valid_.empty() ? condition : m_.node("And", {is_valid_, condition});
  }
  std::string require_finite(const std::string& x) {
    add_condition(OnnxGuards(m_).add_is_finite(x));
    return x;
  }

  /// The input is the whole frame, in 0..255, at the size whose crop is `size` and so needs no resizing.
  std::string add_cropped_frame(Size2 size) {
    const Margins& cut = spec_.crop;
    const auto scale = [](Index side, float factor) { return std::lround(static_cast<float>(side) * factor); };
    const Size2 whole(scale(size.height, 1 / (1 - cut.top - cut.bottom)),
                      scale(size.width, 1 / (1 - cut.left - cut.right)));
    const Index top = std::min(scale(whole.height, cut.top), whole.height - size.height);
    const Index left = std::min(scale(whole.width, cut.left), whole.width - size.width);
    std::string frame = require_finite(m_.add_input("frame", {{1, 3, whole.height, whole.width}}));
    add_condition(m_.node("Not", {OnnxGuards(m_).add_is_blank(frame, whole, cut)}));
    if (whole == size) return frame;
    return m_.node("Slice",
                   {frame, m_.list({top, left}), m_.list({top + size.height, left + size.width}), m_.list({2, 3})});
  }

  /// With the rounding of bytes_to_levels() and levels_to_bytes().
  Result<std::string> add_goggles(const Graph& goggles, const std::string& frame) {
    const std::string levels = apply_scalar("Sub", apply_scalar("Div", frame, 127.5F), 1);
    const auto outputs =
        VISOR_TRY(OnnxGraphWriter::add_graph(m_, goggles, {{goggles.find_op<graph::Input>(0)->input_name, levels}}));
    const std::string scaled = apply_scalar("Mul", require_finite(outputs.at(goggles.outputs[0].name)), 127.5F);
    return m_.node("Clip", {m_.node("Floor", {apply_scalar("Add", scaled, 128)}), m_.scalar(0), m_.scalar(255)});
  }

  /// Returns the policy's first input.
  Result<std::string> add_preprocessing(StoredModel& file) {
    const graph::TensorType& policy_input = pilot_.get_inputs()[0].type;
    const bool has_goggles = file.has_graph(schema::frozen::goggles);
    const Size2 size = has_goggles             ? Size2(pilot_.view().height, pilot_.view().width)
                       : pilot_.takes_frames() ? graph::get_image_size(policy_input.shape)
                                               : 0;
    Shape stack_shape =
        pilot_.takes_frames() ? to_channels_first(policy_input.shape) : Shape{1, policy_input.shape.numel()};
    const Index depth = stack_shape[1] / spec_.frames;
    std::string newest =
        pilot_.takes_frames() ? add_cropped_frame(size) : require_finite(m_.add_input("observation", {{1, depth}}));
    if (has_goggles) newest = VISOR_TRY(add_goggles(VISOR_TRY(file.read_graph(schema::frozen::goggles)), newest));

    const Graph preprocessing = VISOR_TRY(make_preprocessing_graph(spec_, policy_input, size));
    OnnxGraphWriter::Values inputs = {{preprocessing.find_op<graph::Input>(0)->input_name, newest}};
    if (spec_.frames == 1)
      return VISOR_TRY(OnnxGraphWriter::add_graph(m_, preprocessing, inputs)).at(preprocessing.outputs[0].name);

    // The model's history is the stack as the policy sees it, without the frame that is about to be dropped.
    const float unit = pilot_.takes_frames() ? pixel_scale : 1;
    stack_shape[1] -= depth;
    const std::string history =
        apply_scalar("Div", require_finite(m_.add_input(frame_stack_name, {stack_shape})), unit);
    const std::string dropped = m_.node("Slice", {history, m_.list({0}), m_.list({depth}), m_.list({1})});
    inputs[frame_stack_name] = m_.node("Concat", {dropped, history}, {{"axis", Index{1}}});
    const auto outputs = VISOR_TRY(OnnxGraphWriter::add_graph(m_, preprocessing, inputs));
    const std::string kept = m_.node(
        "Slice", {outputs.at(frame_stack_name), m_.list({depth}), m_.list({depth + stack_shape[1]}), m_.list({1})});
    guarded_outputs_.push_back({text("next_", frame_stack_name), apply_scalar("Mul", kept, unit), stack_shape});
    return outputs.at(preprocessing.outputs[0].name);
  }

  Status add_policy(StoredModel& file, const std::string& observation) {
    OnnxGraphWriter::Values inputs = {{pilot_.get_inputs()[0].name, observation}};
    for (const Port& port : std::span(pilot_.get_inputs()).subspan(1))
      inputs[port.name] = require_finite(m_.add_input(port.name, {to_channels_first(port.type.shape)}));
    const Graph policy = VISOR_TRY(file.read_graph(schema::frozen::policy));
    const auto outputs = VISOR_TRY(OnnxGraphWriter::add_graph(m_, policy, inputs));
    const Port& scores = pilot_.get_outputs()[VISOR_TRY(find_scores_output(policy, VISOR_TRY(infer_layouts(policy))))];
    for (const Port& port : pilot_.get_outputs()) {
      if (port.type.dtype != DType::float32) continue;  // as in Pilot::get_output()
      const std::string value = require_finite(outputs.at(port.name));
      if (&port != &scores)
        guarded_outputs_.push_back(
            {text(port.is_state ? "next_" : "", port.name), value, to_channels_first(port.type.shape)});
    }
    std::string flat_scores = outputs.at(scores.name);
    if (scores.type.shape.rank() == 4)
      flat_scores = m_.node("Transpose", {flat_scores}, {{"perm", graph::OnnxIntegers{0, 2, 3, 1}}});
    add_command(m_.node("Reshape", {flat_scores, m_.list({1, -1})}));
    return {};
  }

  /// After a fault every output but the scores is zero, and a discrete action is -1.
  void add_command(const std::string& scores) {
    const Index count = std::ssize(spec_.velocities);
    m_.add_output(schema::frozen::scores, scores, {{1, count}});
    const std::string action = add_action(m_, scores, {1, count}, spec_.low, spec_.high);
    std::vector<float> velocities;
    for (const Velocity& v : spec_.velocities) velocities.insert(velocities.end(), {v.linear, v.angular});
    const std::string table = m_.constant(velocities, {count, 2});
    const std::string unclamped =
        require_finite(spec_.is_continuous() ? m_.node("MatMul", {action, table}) : m_.node("Gather", {table, action}));
    const std::string limits = m_.constant(std::array{spec_.limits.linear, spec_.limits.angular}, {2});
    const std::string velocity = m_.node("Min", {m_.node("Max", {unclamped, m_.node("Neg", {limits})}), limits});

    const std::string stop_action = spec_.is_continuous() ? m_.scalar(0) : m_.list({-1});
    m_.add_output("action", m_.node("Where", {is_valid_, action, stop_action}), get_action_type(std::ssize(spec_.low)));
    guarded_outputs_.push_back({"velocity", velocity, {1, 2}});
    for (const auto& [name, value, shape] : guarded_outputs_)
      m_.add_output(name, m_.node("Where", {is_valid_, value, m_.scalar(0)}), {shape});
  }

  const Pilot& pilot_;
  const PilotSpec& spec_;
  io::OnnxModel m_;
  std::string is_valid_;  ///< the condition that Pilot would not stop
  std::vector<GuardedOutput> guarded_outputs_;
};

}  // namespace visor::runtime::detail
