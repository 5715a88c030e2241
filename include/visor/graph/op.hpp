// Any op. Code that handles ops visits this variant, so an op that lacks a part is a compile error.
#pragma once

#include "visor/core/variant.hpp"
#include "visor/graph/ops/conv.hpp"
#include "visor/graph/ops/elementwise.hpp"
#include "visor/graph/ops/frames.hpp"
#include "visor/graph/ops/indexing.hpp"
#include "visor/graph/ops/lstm.hpp"
#include "visor/graph/ops/matmul.hpp"
#include "visor/graph/ops/norm.hpp"
#include "visor/graph/ops/reduce.hpp"
#include "visor/graph/ops/sources.hpp"
#include "visor/graph/ops/spatial.hpp"
#include "visor/graph/ops/views.hpp"

#include <concepts>

namespace visor::graph {

using Op = visor::detail::JoinVariants<SourceOp, ElementwiseOp, ViewOp, IndexingOp, LayerOp, SpatialOp, FrameOp,
                                       std::variant<Reduce, MatMul, InstanceNorm, LstmCell>>;

template <class T>
concept IsSource = T::traits.required_inputs == 0;
template <class T>
concept IsView = requires(const T op, const Layout& x) { op.get_view(x, x.shape); };
/// It multiplies its first input by a weight, its second.
template <class T>
concept IsLayer = requires { T::pass; };

template <class T>
concept IsComplete =
    requires(T op, AttributeVisitor& visitor, const Inputs& inputs) {
      { T::name } -> std::convertible_to<const char*>;
      op.visit_attributes(visitor);
      { op.infer_type(inputs) } -> std::same_as<Result<TensorType>>;
    } && (IsSource<T> || requires(const T op, OnnxWriter& writer) { op.to_onnx(writer); }) &&
    (IsSource<T> || IsView<T> || requires(const T op, const Context& context) { op.prepare(context); });

template <class... Ops>
constexpr bool are_complete(const std::variant<Ops...>* /*variant*/) {
  return (IsComplete<Ops> && ...);
}
static_assert(are_complete(static_cast<const Op*>(nullptr)),
              "an op lacks one of the parts that op_interface.hpp lists");

VISOR_API const char* get_name(const Op& any_op);
VISOR_API Traits get_traits(const Op& any_op);
VISOR_API bool is_layer(const Op& any_op);
VISOR_API void visit_attributes(Op& any_op, AttributeVisitor& visitor);

#ifdef VISOR_DEFINITIONS
VISOR_API const char* get_name(const Op& any_op) {
  return std::visit([](const auto& op) -> const char* { return op.name; }, any_op);
}

VISOR_API Traits get_traits(const Op& any_op) {
  return std::visit([](const auto& op) { return op.traits; }, any_op);
}

VISOR_API bool is_layer(const Op& any_op) {
  return std::visit([]<class T>(const T&) { return IsLayer<T>; }, any_op);
}

VISOR_API void visit_attributes(Op& any_op, AttributeVisitor& visitor) {
  std::visit([&visitor](auto& op) { op.visit_attributes(visitor); }, any_op);
}
#endif

}  // namespace visor::graph
