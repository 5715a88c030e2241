// What an op's to_onnx() writes to. Values are known by name. Integers of 32 or 64 bits keep their type in ONNX, and
// every other type is carried as a float, which holds it exactly.
#pragma once

#include "visor/graph/op_interface.hpp"

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace visor::graph {

using OnnxIntegers = std::vector<std::int64_t>;
using OnnxAttributes = std::vector<std::pair<const char*, std::variant<float, Index, std::string, OnnxIntegers>>>;

/// TensorProto.DataType
constexpr Index get_onnx_type(DType dtype) { return std::array{1, 10, 16, 2, 6, 7, 9}[static_cast<int>(dtype)]; }
constexpr DType get_carried_dtype(DType dtype) {
  return dtype == DType::int32 || dtype == DType::int64 ? dtype : DType::float32;
}

/// Adds nodes to a model. Each function returns the name of the new value.
class OnnxBuilder {
 public:
  /// TopK has a second output, whose name is the first one's with this suffix.
  static constexpr const char* second_output_suffix = "_indices";

  virtual std::string add_node(std::string_view op, const std::vector<std::string>& inputs,
                               const OnnxAttributes& attributes, std::string name) = 0;
  virtual std::string add_constant(const TensorType& type, const void* data) = 0;

  std::string node(std::string_view op, const std::vector<std::string>& inputs, const OnnxAttributes& attributes = {}) {
    return add_node(op, inputs, attributes, {});
  }
  std::string constant(std::span<const float> values, const Shape& shape) {
    return add_constant({shape}, values.data());
  }
  std::string scalar(float value) { return add_constant({}, &value); }
  std::string list(const OnnxIntegers& values) {
    return add_constant({{std::ssize(values)}, DType::int64}, values.data());
  }
  std::string cast(const std::string& x, DType dtype) { return node("Cast", {x}, {{"to", get_onnx_type(dtype)}}); }
  std::string activate(const std::string& x, const Activation& activation) {
    if (activation.kind == Activation::none) return x;
    if (activation.kind == Activation::hyperbolic_tangent) return node("Tanh", {x});
    if (activation.negative_slope == 0) return node("Relu", {x});
    return node("LeakyRelu", {x}, {{"alpha", activation.negative_slope}});
  }
  /// The sizes of x's axes [first, last), at run time.
  std::string get_sizes(const std::string& x, Index first, Index last) {
    return node("Shape", {x}, {{"start", first}, {"end", last}});
  }

 protected:
  ~OnnxBuilder() = default;
};

/// One node's inputs. ONNX's image ops are channels first, so a value of four axes can be had in either order. The
/// inputs and the result are in visor's order unless the op first chooses otherwise.
class OnnxWriter : public OnnxBuilder {
 public:
  virtual const Inputs& get_inputs() const = 0;
  virtual const Shape& get_output_shape() const = 0;
  virtual bool has_free_size() const = 0;

  virtual void use_channels_first() = 0;
  /// For an op that works in any order: chooses the one that needs no transposition.
  virtual void use_any_axis_order() = 0;
  /// Input k in the chosen order; empty if it is absent.
  virtual std::string get_input(std::size_t k) = 0;
  /// Input k in visor's order, such as a bias.
  virtual std::string get_native_input(std::size_t k) = 0;
  /// An axis of visor's, in the chosen order.
  virtual Index map_axis(Index axis) const = 0;
  /// Evaluates an expression such as "Mul(a,Add(p,0.5))". a and b are the inputs.
  virtual std::string add_expression(std::string_view expression, float p, float q) = 0;

 protected:
  ~OnnxWriter() = default;
};

inline OnnxIntegers to_onnx_integers(const Shape& shape) { return {shape.begin(), shape.end()}; }
inline OnnxIntegers to_onnx_integers(Size2 size) { return {size.height, size.width}; }
inline OnnxIntegers to_onnx_pads(Size2 padding) {
  return {padding.height, padding.width, padding.height, padding.width};
}

}  // namespace visor::graph
