// What an op consists of. It is one struct, which eager tensors, frozen graphs and ONNX export all use:
//
//   name, traits                 its name in files, and what its inputs may be
//   visit_attributes(visitor)    its named attributes
//   infer_type(inputs)           the shape rule. It trusts nothing, and what it accepts cannot fail later
//   prepare(context)             the kernel call; or get_view(input, shape), if it only rearranges its first input
//   to_onnx(writer)              the same in ONNX's ops
#pragma once

#include "visor/backend/kernels.hpp"
#include "visor/graph/attributes.hpp"
#include "visor/graph/layout.hpp"

#include <optional>
#include <span>

namespace visor::graph {

struct Traits {
  static constexpr std::size_t any_count = ~std::size_t{0};

  std::size_t required_inputs = 1, max_inputs = required_inputs;
  bool takes_any_dtype = false;   ///< otherwise its inputs are float32
  bool takes_strides = false;     ///< otherwise they are contiguous
  bool can_run_in_place = false;  ///< the output may overwrite a first input of its shape
  bool has_size_input = false;    ///< only the shape of the second input is used
};

/// An op's operands. An optional one that is absent is null, or past the end.
class Inputs {
 public:
  explicit Inputs(std::span<const Layout* const> layouts) : layouts_(layouts) {}

  std::size_t size() const { return layouts_.size(); }
  const Layout* find(std::size_t k) const { return k < size() ? layouts_[k] : nullptr; }
  bool has(std::size_t k) const { return find(k) != nullptr; }
  const Layout& operator[](std::size_t k) const { return *layouts_[k]; }
  bool is_absent_or(std::size_t k, const Shape& shape) const { return !has(k) || layouts_[k]->shape == shape; }

 private:
  std::span<const Layout* const> layouts_;
};

/// What prepare() knows: everything but the addresses.
struct Context {
  Inputs inputs;
  const Layout& output;
  const backend::Kernels& kernels;
  Precision precision;
  const backend::Interval* input_range = nullptr;  ///< of the first input, if it was calibrated for int8
};

struct Buffers {
  std::span<const void* const> inputs;
  void* output = nullptr;
  backend::Scratch scratch = {};
  float* auxiliary = nullptr;

  /// Null for an absent input.
  const float* get_input(std::size_t k) const {
    return k < inputs.size() ? static_cast<const float*>(inputs[k]) : nullptr;
  }
  float* get_output() const { return static_cast<float*>(output); }
};

/// run(kernels, buffers) computes a non-empty output, and neither allocates nor fails.
template <class Run>
struct KernelCall {
  Run run;
  backend::ScratchSize scratch = {};
  Index auxiliary_size = 0;                       ///< floats of a by-product that the gradient needs
  std::optional<backend::ConvPlan> packing = {};  ///< if set, the second input is to be packed for this plan
};
template <class Run, class... Rest>
KernelCall(Run, Rest...) -> KernelCall<Run>;

/// The output's elements among the input's; `offset` is that of the first.
struct View {
  Shape strides;
  Index offset = 0;
};

template <class... Parts>
[[gnu::cold, gnu::noinline]] Error make_operand_error(const Parts&... parts) {
  return error(ErrorCode::invalid_argument, parts...);
}

inline Status check_axis(const Shape& shape, Index axis) {
  if (axis >= 0 && axis < shape.rank()) return {};
  return make_operand_error("shape ", shape, " has no axis ", axis);
}

inline Status check_activation(const Activation& activation) {
  if (activation.negative_slope >= 0) return {};
  return make_operand_error("the slope must not be negative, found ", activation.negative_slope);
}

/// y = scale x, between any two types and layouts. x is the loop's operand a.
inline void convert_elements(const backend::Kernels& kernels, const backend::ConvertKernel& c) {
  const bool is_flat = c.loop.sizes.rank() == 1 && c.loop.strides[0][0] == 1 && c.loop.strides[1][0] == 1;
  if (c.y_dtype == DType::float32 && c.x_dtype == DType::float32 && c.scale == 1) {
    kernels.map({backend::Function::copy}, backend::Part::value, c.loop, static_cast<float*>(c.y),
                static_cast<const float*>(c.x), nullptr, nullptr);
  } else if (c.y_dtype == DType::float32 && c.x_dtype == DType::uint8 && is_flat) {
    kernels.widen(static_cast<const std::uint8_t*>(c.x), c.loop.sizes[0], c.scale, static_cast<float*>(c.y));
  } else {
    kernels.run_plain(c);
  }
}

/// A copy between two arrays of one type and shape, planned once.
class StridedCopy {
 public:
  /// The offsets are in elements.
  StridedCopy(const Layout& source, Index source_offset, const Layout& target, Index target_offset)
      : loop_(make_strided_loop({&target, &source, nullptr, nullptr})),
        dtype_(source.dtype),
        source_offset_(source_offset * get_element_size(dtype_)),
        target_offset_(target_offset * get_element_size(dtype_)) {}

  void run(const backend::Kernels& kernels, const void* source, void* target) const {
    convert_elements(kernels, {loop_, dtype_, dtype_, 1, static_cast<const char*>(source) + source_offset_,
                               static_cast<char*>(target) + target_offset_});
  }

 private:
  backend::StridedLoop loop_;
  DType dtype_;
  Index source_offset_, target_offset_;
};

}  // namespace visor::graph
