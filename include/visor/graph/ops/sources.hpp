// The values that a graph starts from. They have no inputs and compute nothing.
#pragma once

#include "visor/graph/op_interface.hpp"

#include <cstring>
#include <memory>
#include <variant>

namespace visor::graph {

struct Input {
  static constexpr const char* name = "input";
  static constexpr Traits traits = {.required_inputs = 0};
  std::string input_name;
  Shape shape;
  DType dtype = DType::float32;
  /// A state starts at zero. After each run it takes the value of the graph's output of the same name.
  bool is_state = false;

  void visit_attributes(AttributeVisitor& v) {
    v.visit("name", input_name);
    v.visit("shape", shape);
    v.visit("dtype", dtype);
    v.visit("is_state", is_state);
  }
  Result<TensorType> infer_type(const Inputs& /*inputs*/) const { return TensorType{shape, dtype}; }
};

struct Constant {
  static constexpr const char* name = "constant";
  static constexpr Traits traits = {.required_inputs = 0};
  Shape shape;
  DType dtype = DType::float32;
  const void* data = nullptr;              ///< need not be aligned
  std::shared_ptr<const void> owner = {};  ///< null if the data is in a file's bytes
  /// If there are scales, the data is int8 and the floats are those bytes times the scale of their output channel.
  const void* scales = nullptr;
  Shape scales_shape = {};  ///< 1 but for the first axis or the last

  void visit_attributes(AttributeVisitor& v) { v.visit("shape", shape); }
  Result<TensorType> infer_type(const Inputs& /*inputs*/) const { return TensorType{shape, dtype}; }

  float get_scale(Index channel) const {
    float scale = 0;
    std::memcpy(&scale, static_cast<const char*>(scales) + sizeof scale * channel, sizeof scale);
    return scale;
  }
  /// The elements in place, or null if they are not aligned floats.
  const float* find_aligned_floats() const {
    const bool is_aligned = reinterpret_cast<std::uintptr_t>(data) % alignof(float) == 0;
    return dtype == DType::float32 && scales == nullptr && is_aligned ? static_cast<const float*>(data) : nullptr;
  }
  void copy_to(void* target) const {
    const Index count = shape.numel();
    if (scales == nullptr) {
      std::memcpy(target, data, count * get_element_size(dtype));
      return;
    }
    const Index channels = scales_shape.numel(), run = scales_shape[0] > 1 ? count / channels : 1;
    for (Index i = 0; i < count; ++i) {
      const float level = static_cast<const std::int8_t*>(data)[i];
      static_cast<float*>(target)[i] = level * get_scale(i / run % channels);
    }
  }
};

using SourceOp = std::variant<Input, Constant>;

}  // namespace visor::graph
