// Pooling, resizing and padding of images [batch, height, width, channels].
#pragma once

#include "visor/graph/onnx_writer.hpp"
#include "visor/graph/ops/window.hpp"

namespace visor::graph {

/// What the two poolings share.
struct Pool2d {
  static constexpr Traits traits = {};
  Size2 kernel = 2, stride = 2, padding = 0;

  void visit_attributes(AttributeVisitor& v) {
    v.visit("kernel", kernel, max_window);
    v.visit("stride", stride, max_window);
    v.visit("padding", padding, max_window);
  }

  Result<TensorType> infer_type(const Inputs& in) const {
    VISOR_TRY(check_images(in[0].shape));
    if (2 * padding.height > kernel.height || 2 * padding.width > kernel.width)
      return make_operand_error("the padding must be at most half the kernel");
    VISOR_TRY(Window{kernel, stride, padding}.check_input(get_image_size(in[0].shape)));
    const backend::PoolSpec s = make_pool_spec(in[0].shape);
    return TensorType{{s.batch, s.rows.out, s.columns.out, s.channels}};
  }

  backend::PoolSpec make_pool_spec(const Shape& x) const {
    const Window window = {kernel, stride, padding};
    return {x[0], x[3], window.get_rows(get_image_size(x)), window.get_columns(get_image_size(x))};
  }

  OnnxAttributes get_onnx_attributes() const {
    return {{"kernel_shape", to_onnx_integers(kernel)},
            {"strides", to_onnx_integers(stride)},
            {"pads", to_onnx_pads(padding)}};
  }
};

/// Its auxiliary output is the tap that won in each window.
struct MaxPool2d : Pool2d {
  static constexpr const char* name = "max_pool2d";

  auto prepare(const Context& c) const {
    const auto run = [spec = make_pool_spec(c.inputs[0].shape)](const backend::Kernels& kernels, const Buffers& b) {
      kernels.max_pool(spec, b.get_input(0), b.get_output(), b.auxiliary);
    };
    return KernelCall{run, backend::ScratchSize{}, c.output.shape.numel()};
  }

  std::string to_onnx(OnnxWriter& w) const {
    w.use_channels_first();
    return w.node("MaxPool", {w.get_input(0)}, get_onnx_attributes());
  }
};

inline auto prepare_resample(const backend::ResampleSpec& spec) {
  return KernelCall{[spec](const backend::Kernels& kernels, const Buffers& b) {
    kernels.resample(spec, b.get_input(0), b.get_output());
  }};
}

/// The padding counts as zeros in the mean.
struct AvgPool2d : Pool2d {
  static constexpr const char* name = "avg_pool2d";

  backend::ResampleSpec make_spec(const Shape& x, const Shape& /*y*/) const {
    const backend::PoolSpec s = make_pool_spec(x);
    return {backend::ResampleSpec::window_mean, s.batch, s.channels, s.rows, s.columns};
  }
  auto prepare(const Context& c) const { return prepare_resample(make_spec(c.inputs[0].shape, c.output.shape)); }

  std::string to_onnx(OnnxWriter& w) const {
    w.use_channels_first();
    OnnxAttributes attributes = get_onnx_attributes();
    attributes.emplace_back("count_include_pad", Index{1});
    return w.node("AveragePool", {w.get_input(0)}, attributes);
  }
};

/// The area mean of channels-first images as two matrix products, since ONNX's Resize has no such mode.
inline std::string add_onnx_area_mean(OnnxBuilder& w, const std::string& x, Size2 from, Size2 to) {
  const auto add_weights = [&w](Index in, Index out, bool is_transposed) {  // [out, in]
    std::vector<float> weights(in * out);
    for (Index o = 0; o < out; ++o) {
      const Index first = o * in / out, last = divide_up((o + 1) * in, out);
      for (Index i = first; i < last; ++i)
        weights[is_transposed ? i * out + o : o * in + i] = 1 / static_cast<float>(last - first);
    }
    return w.constant(weights, is_transposed ? Shape{in, out} : Shape{out, in});
  };
  const std::string shorter = w.node("MatMul", {add_weights(from.height, to.height, false), x});
  return w.node("MatMul", {shorter, add_weights(from.width, to.width, true)});
}

/// The new size is that of a second input, if there is one; or else `factor` times the input's, if that is not 0.
struct Resize {
  static constexpr const char* name = "resize";
  static constexpr Traits traits = {.max_inputs = 2, .has_size_input = true};
  static constexpr Index max_factor = 64;
  backend::ResampleSpec::Filter filter = backend::ResampleSpec::bilinear;
  Size2 size = 0;
  Index factor = 0;

  void visit_attributes(AttributeVisitor& v) {
    v.visit_enum("filter", filter, std::array{"nearest", "bilinear", "window", "area", "bicubic"});
    v.visit("size", size, max_elements);
    v.visit("factor", factor, max_factor);
  }

  Result<TensorType> infer_type(const Inputs& in) const {
    const Shape& x = in[0].shape;
    VISOR_TRY(check_images(x));
    if (in.has(1)) VISOR_TRY(check_images(in[1].shape));
    if (filter == backend::ResampleSpec::window_mean) return make_operand_error("the window filter is for avg_pool2d");
    const Size2 y = in.has(1) ? get_image_size(in[1].shape) : factor > 0 ? Size2(factor * x[1], factor * x[2]) : size;
    if (y.height <= 0 || y.width <= 0) return make_operand_error("cannot make an image of ", y);
    return TensorType{{x[0], y.height, y.width, x[3]}};
  }

  backend::ResampleSpec make_spec(const Shape& x, const Shape& y) const {
    return {filter, x[0], x[3], {x[1], y[1], 1, 1, 0, 1}, {x[2], y[2], 1, 1, 0, 1}};
  }
  auto prepare(const Context& c) const { return prepare_resample(make_spec(c.inputs[0].shape, c.output.shape)); }

  /// An area mean is written for one size.
  bool has_free_size_in_onnx() const { return filter != backend::ResampleSpec::area_mean; }

  std::string to_onnx(OnnxWriter& w) const {
    w.use_channels_first();
    const Shape &from = w.get_inputs()[0].shape, &to = w.get_output_shape();
    const std::string x = w.get_input(0);
    if (filter == backend::ResampleSpec::area_mean)
      return add_onnx_area_mean(w, x, get_image_size(from), get_image_size(to));
    std::string sides = w.list({to[1], to[2]});
    if (w.has_free_size() && w.get_inputs().has(1)) {
      sides = w.get_sizes(w.get_input(1), 2, 4);
    } else if (w.has_free_size() && factor > 0) {
      sides = w.node("Mul", {w.get_sizes(x, 2, 4), w.list({factor})});
    }
    const bool is_nearest = filter == backend::ResampleSpec::nearest;
    const char* mode = is_nearest ? "nearest" : filter == backend::ResampleSpec::bicubic ? "cubic" : "linear";
    return w.node("Resize", {x, "", "", w.node("Concat", {w.list({to[0], to[3]}), sides}, {{"axis", Index{0}}})},
                  {{"mode", std::string(mode)},
                   {"nearest_mode", std::string("floor")},
                   {"coordinate_transformation_mode", std::string(is_nearest ? "asymmetric" : "half_pixel")}});
  }
};

struct Pad {
  static constexpr const char* name = "pad";
  static constexpr Traits traits = {};
  Index top = 0, bottom = 0, left = 0, right = 0;
  Border border = Border::zero;

  void visit_attributes(AttributeVisitor& v) {
    v.visit("top", top, max_elements);
    v.visit("bottom", bottom, max_elements);
    v.visit("left", left, max_elements);
    v.visit("right", right, max_elements);
    v.visit("border", border);
  }

  Result<TensorType> infer_type(const Inputs& in) const {
    const Shape& x = in[0].shape;
    VISOR_TRY(check_images(x));
    if (std::min({top, bottom, left, right}) < 0) return make_operand_error("the padding must not be negative");
    if (border == Border::reflect && (std::max(top, bottom) >= x[1] || std::max(left, right) >= x[2]))
      return make_operand_error("a reflected border must be narrower than the image, ", get_image_size(x));
    return TensorType{{x[0], top + x[1] + bottom, left + x[2] + right, x[3]}};
  }

  backend::PadSpec make_spec(const Shape& x) const {
    return {x[0], x[1], x[2], x[3], top, bottom, left, right, border};
  }
  auto prepare(const Context& c) const {
    return KernelCall{[spec = make_spec(c.inputs[0].shape)](const backend::Kernels& kernels, const Buffers& b) {
      kernels.pad(spec, b.get_input(0), b.get_output());
    }};
  }

  std::string to_onnx(OnnxWriter& w) const {
    w.use_channels_first();
    return w.node("Pad", {w.get_input(0), w.list({0, 0, top, left, 0, 0, bottom, right})},
                  {{"mode", std::string(border == Border::reflect ? "reflect" : "constant")}});
  }
};

using SpatialOp = std::variant<MaxPool2d, AvgPool2d, Resize, Pad>;

}  // namespace visor::graph
