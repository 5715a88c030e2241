// Applies an op's struct (graph/ops/) to tensors: checks, allocates, runs the kernel, and reports the op once, to the
// observers, the tracer and the tape.
#pragma once

#include "visor/core/host.hpp"

#include <functional>
#include <initializer_list>
#include <vector>

#include "visor/core/small_array.hpp"
#include "visor/tensor/backward.hpp"
#include "visor/tensor/trace.hpp"

namespace visor::detail {

using TensorRef = std::reference_wrapper<const Tensor>;

struct CallOptions {
  bool has_gradient = true;
  bool may_overwrite_input = false;  ///< the caller owns the first input's handle
};

template <class Op>
graph::TensorType infer_type_or_fail(const char* name, const Op& op, std::span<const graph::Layout* const> layouts) {
  Result<graph::TensorType> type = op.infer_type(graph::Inputs(layouts));
  if (!type) fail(name, ": ", type.error());
  return *type;
}

/// Floats hold every integer below 2^24. On CUDA, where checking would stall the queue, larger ones are rounded.
inline void check_exact_integers(const char* name, DType dtype, const Tensor& floats) {
  if ((dtype != DType::int32 && dtype != DType::int64) || floats.device() != Device::cpu) return;
  const OpScope scope(name);
  for (const float value : floats.data()) {
    require(std::abs(value) < 0x1p24F, name, ": arithmetic is in float32, which cannot hold every ", name_of(dtype),
            " near ", value, "; call to(DType::float32) to accept the rounding");
  }
}

/// x as float32, for arithmetic.
inline Tensor promote(const char* name, const Tensor& x) {
  Tensor floats = x.to(DType::float32);
  check_exact_integers(name, x.dtype(), floats);
  return floats;
}

/// Runs a prepared call, with its weights packed and its scratch leased.
template <class Run>
void run_kernel_call(const graph::KernelCall<Run>& call, std::span<const Tensor* const> operands, const Tensor& output,
                     const Tensor& auxiliary) {
  const backend::Kernels& kernels = kernels_for(output);
  SmallArray<const void*> pointers(operands.size());
  for (std::size_t k = 0; k < operands.size(); ++k) pointers[k] = operands[k]->read_bytes();
  std::shared_ptr<const Buffer> packed;
  if (call.packing) {
    packed = operands[1]->impl().storage->get_packed_weights(kernels, *call.packing, operands[1]->impl().offset);
    pointers[1] = packed->data();
  }
  const backend::ScratchLease scratch(output.device(), call.scratch);
  call.run(kernels, {pointers.get_span(), output.write_bytes(), scratch, auxiliary.write()});
}

/// The constructor runs the op. If is_tracked(), the caller then gives its gradient rule to record().
class OpCall {
 public:
  /// `name` is for messages and tools. An absent input is an undefined tensor.
  template <class Op>
  OpCall(const char* name, const Op& op, std::span<const TensorRef> inputs, CallOptions options = {})
      : inputs_(inputs.size()), operands_(inputs.size()), layouts_(inputs.size()) {
    const OpScope scope(name);
    const Device device = prepare_operands(name, Op::traits, graph::IsLayer<Op>, inputs);
    const graph::TensorType type = infer_type_or_fail(name, op, layouts_.get_span());
    const bool is_in_place = Op::traits.can_run_in_place && options.may_overwrite_input && can_overwrite_input(scope);
    output = is_in_place ? *operands_[0] : empty(type.shape, type.dtype, device);
    if (output.numel() > 0) {
      const auto call = op.prepare({graph::Inputs(layouts_.get_span()), output.impl().layout,
                                    backend::kernels_of(device), backend::precision_of(device)});
      if (call.auxiliary_size > 0) auxiliary = empty({call.auxiliary_size}, device);
      run_kernel_call(call, operands_.get_span(), output, auxiliary);
    }
    if (scope.is_observed()) scope.report({output}, list_inputs(), count_multiply_adds(op));
    if (Tracer::current != nullptr) Tracer::current->trace_op(op, inputs_.get_span(), output);
    if (options.has_gradient) attach_node(name, inputs_.get_span(), output);
  }
  template <class Op>
  OpCall(const char* name, const Op& op, std::initializer_list<TensorRef> inputs, CallOptions options = {})
      : OpCall(name, op, std::span(inputs.begin(), inputs.size()), options) {}
  OpCall(const OpCall&) = delete;
  OpCall& operator=(const OpCall&) = delete;

  bool is_tracked() const { return output.requires_grad(); }
  /// Input k in the type and layout that the kernel read. It stands for that input on the tape.
  const Tensor& operator[](std::size_t k) const { return *operands_[k]; }

  /// Sets the gradient rule, which must be made of differentiable ops while the tape is on, and returns the output.
  template <class Rule>
  Tensor record(Rule rule) {
    if (is_tracked()) output.impl().node->rule = std::move(rule);
    return std::move(output);
  }

  Tensor output;
  Tensor auxiliary;  ///< undefined if the op has none, or if its output is empty

 private:
  /// Converts the inputs to what `traits` allows, and returns their device.
  Device prepare_operands(const char* name, const graph::Traits& traits, bool needs_alignment,
                          std::span<const TensorRef> inputs) {
    const auto keep_temporary = [&](Tensor x) {
      temporaries_.reserve(2 * inputs.size());  // so that none moves
      return &temporaries_.emplace_back(std::move(x));
    };
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      const Tensor& given = inputs[k];
      inputs_[k] = &given;
      operands_[k] = &given;
      require(given.defined() || k >= traits.required_inputs, name, ": an argument is an undefined tensor");
      if (!given.defined()) continue;
      if (k > 0) common_device(name, inputs[0].get(), given);
      if (given.dtype() != DType::float32 && !traits.takes_any_dtype) inputs_[k] = keep_temporary(promote(name, given));
      const Tensor& input = *inputs_[k];
      const bool needs_copy =
          (!traits.takes_strides && !input.is_contiguous()) || (needs_alignment && !is_aligned(input));
      operands_[k] = needs_copy ? keep_temporary(copy_of(input)) : &input;
      if (needs_copy) operands_[k]->impl().node = input.impl().node;
      layouts_[k] = &operands_[k]->impl().layout;
    }
    return inputs[0].get().device();
  }

  bool can_overwrite_input(const OpScope& scope) const {
    return !tape_is_on && Tracer::current == nullptr && !scope.is_observed() && !operands_[0]->requires_grad() &&
           operands_[0]->is_sole_owner();
  }

  std::vector<Tensor> list_inputs() const {
    std::vector<Tensor> tensors;
    for (const Tensor* input : inputs_.get_span()) tensors.push_back(*input);
    return tensors;
  }

  template <class Op>
  Index count_multiply_adds(const Op& op) const {
    if constexpr (graph::IsLayer<Op>) {
      const backend::ConvSpec spec = op.make_spec(layouts_[0]->shape, layouts_[1]->shape);
      return spec.output_pixels() * spec.weight_size();
    }
    return std::is_same_v<Op, graph::MatMul> ? output.numel() * operands_[0]->size(-1) : 0;
  }

  SmallArray<const Tensor*> inputs_;    ///< in the op's type: what the tape and the tracer see
  SmallArray<const Tensor*> operands_;  ///< also in its layout: what the kernel reads
  SmallArray<const graph::Layout*> layouts_;
  std::vector<Tensor> temporaries_;
};

/// Applies a view op. `source` is x, or a contiguous copy of it. The result is on the tape if x is, with no rule yet.
template <class Op>
Tensor apply_view(const char* name, const Op& op, const Tensor& x, const Tensor& source) {
  const graph::Layout* layout = &source.impl().layout;
  const graph::TensorType type = infer_type_or_fail(name, op, {&layout, 1});
  const graph::View view = op.get_view(*layout, type.shape);
  Tensor y = source.view(type.shape, view.strides, view.offset);
  const Tensor* input = &x;
  if (Tracer::current != nullptr) Tracer::current->trace_op(op, {&input, 1}, y);
  attach_node(name, {&input, 1}, y);
  return y;
}

/// The gradient of a linear map is its transpose, whose gradient is the map again. Returns transpose(dy) on the tape.
template <class Transpose, class Forward>
Tensor apply_transpose(const char* name, const Tensor& dy, const Transpose& transpose, const Forward& forward) {
  return record(
      name, {dy}, transpose(dense(dy.detach())),
      [forward](const Tensor& ddx, const Needs&) { return Gradients{forward(ddx)}; }, Derivatives::all);
}

}  // namespace visor::detail
