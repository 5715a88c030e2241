// Overwriting a tensor or a view of one. The tape does not follow writes, so they refuse what it is tracking.
#pragma once

#include "visor/ops/elementwise.hpp"

namespace visor {

VISOR_API void fill_(const Tensor& x, float value);
/// The source broadcasts, and may have another type or device.
VISOR_API void copy_(const Tensor& x, const Tensor& source);
VISOR_API void add_(const Tensor& x, const Tensor& other);
VISOR_API void mul_(const Tensor& x, const Tensor& other);

namespace detail {
enum class Update { add, subtract, multiply, divide };
VISOR_API void apply_update(Update update, const Tensor& x, const Tensor& other);
inline void apply_update(Update update, const Tensor& x, float number) {
  apply_update(update, x, full({}, number, x.device()));
}

}  // namespace detail

// These write in place. If the tape is tracking an operand they are differentiable: every handle to x then refers to
// the result, but views of x keep the old elements. The right side is a tensor or a number.
template <class Operand>
void operator+=(const Tensor& x, const Operand& other) {
  detail::apply_update(detail::Update::add, x, other);
}
template <class Operand>
void operator-=(const Tensor& x, const Operand& other) {
  detail::apply_update(detail::Update::subtract, x, other);
}
template <class Operand>
void operator*=(const Tensor& x, const Operand& other) {
  detail::apply_update(detail::Update::multiply, x, other);
}
template <class Operand>
void operator/=(const Tensor& x, const Operand& other) {
  detail::apply_update(detail::Update::divide, x, other);
}

}  // namespace visor

#ifdef VISOR_DEFINITIONS
namespace visor {
namespace detail {

inline void check_broadcasts_to(const char* name, const Tensor& source, const Tensor& x) {
  require(broadcast_shapes(x.shape(), source.shape(), name) == x.shape(), name, ": cannot write ", source.shape(),
          " to ", x.shape());
}

/// Checks that x may be overwritten from `source`, and returns a source that the writes cannot disturb.
inline Tensor prepare_source(const char* name, const Tensor& x, const Tensor& source) {
  common_device(name, x, source);
  require(!is_tracked(x) && !is_tracked(source), name, ": a tensor requires a gradient; detach() it or use NoGrad");
  for (Index axis = 0; axis < x.dim() && x.numel() > 0; ++axis)
    require(x.shape()[axis] == 1 || x.strides()[axis] != 0, name, ": cannot write to an expanded view");
  if (!source.defined()) return source;
  check_broadcasts_to(name, source, x);
  const Storage &target_storage = *x.impl().storage, &source_storage = *source.impl().storage;
  const bool may_overlap =
      std::less()(target_storage.read(), source_storage.read() + source_storage.get_byte_count()) &&
      std::less()(source_storage.read(), target_storage.read() + target_storage.get_byte_count());
  return may_overlap ? copy_of(source) : source;
}

/// x = f(x, other), computed in float32.
inline void update_in_place(const char* name, Function function, const Tensor& x, const Tensor& other) {
  require(other.defined(), name, ": an argument is an undefined tensor");
  const Tensor operand = promote(name, prepare_source(name, x, other)), values = promote(name, x);
  map_into(values, {function}, values, operand);
  if (x.dtype() == DType::float32) return;
  check_exact_integers(name, x.dtype(), values);
  copy_into(x, values);
}

struct UpdateOperator {
  const char* name;
  Function function;
  Tensor (*compute)(const Tensor&, const Tensor&);
};
/// By Update.
inline constexpr std::array<UpdateOperator, 4> update_operators = {{{"+=", Function::add, add},
                                                                    {"-=", Function::subtract, sub},
                                                                    {"*=", Function::multiply, mul},
                                                                    {"/=", Function::divide, div}}};

VISOR_API void apply_update(Update update, const Tensor& x, const Tensor& other) {
  const auto& [name, function, compute] = update_operators[static_cast<std::size_t>(update)];
  TensorData& data = x.impl();
  const bool is_part = data.storage.use_count() > 1 && data.layout.get_byte_count() < data.storage->get_byte_count();
  const bool is_replaceable = !is_part && data.storage->owns_memory() && is_floating_point(x.dtype());
  const bool is_traced = Tracer::current != nullptr && is_replaceable && !x.requires_grad();
  if (!is_tracked(x) && !is_tracked(other) && !is_traced) return update_in_place(name, function, x, other);

  if (is_tracked(x)) {
    const Node& base = data.node->view_base ? *data.node->view_base->input.node : *data.node;
    require(base.op != nullptr, name, ": the target is a leaf that requires a gradient, or a view of one; use NoGrad");
  }
  require(is_replaceable, name,
          ": the tape cannot follow a write to integers, to adopted memory, or to part of a tensor; write x = x ",
          std::string_view(name, 1), " y");
  check_broadcasts_to(name, other, x);
  data = compute(x, other).to(x.dtype()).impl();
}

}  // namespace detail

VISOR_API void fill_(const Tensor& x, float value) {
  detail::prepare_source("fill_", x, {});
  if (x.dtype() != DType::float32) return detail::copy_into(x, full({}, value, x.device()));
  detail::map_into(x, {detail::Function::constant, value});
}

VISOR_API void copy_(const Tensor& x, const Tensor& source) {
  const bool is_upload = x.device() == Device::cuda && source.device() == Device::cpu && x.is_contiguous() &&
                         x.shape() == source.shape() && x.dtype() == source.dtype();
  if (is_upload && !detail::is_tracked(x) && !detail::is_tracked(source))
    return detail::write_from_host(x, detail::dense(source).read_bytes());
  detail::copy_into(x, detail::prepare_source("copy_", x, source.to(x.device())));
}

VISOR_API void add_(const Tensor& x, const Tensor& other) {
  detail::update_in_place("add_", detail::Function::add, x, other);
}
VISOR_API void mul_(const Tensor& x, const Tensor& other) {
  detail::update_in_place("mul_", detail::Function::multiply, x, other);
}

}  // namespace visor
#endif
