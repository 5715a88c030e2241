// Values and kernels' specs as C++ initialisers.
#pragma once

#include "visor/core/host.hpp"

#include <format>
#include <string>

#include "visor/backend/kernels.hpp"
#include "visor/image/frame_stack.hpp"
#include "visor/runtime/pilot_layout.hpp"

namespace visor::runtime::detail {

/// Text that is C++ already.
struct Code {
  std::string text;
};

/// One class, so that the overloads can call each other in any order.
struct Literal {
  template <class... Values>
  static std::string format_list(const Values&... values) {
    std::string list;
    ((list += (list.empty() ? "" : ", ") + format(values)), ...);
    return list;
  }
  template <class... Values>
  static std::string format_braces(const Values&... values) {
    return "{" + format_list(values...) + "}";
  }
  template <class Range>
  static std::string format_range(const Range& values) {
    std::string list;
    for (const auto& value : values) list += (list.empty() ? "" : ", ") + format(value);
    return "{" + list + "}";
  }
  /// By name, so that the source does not depend on the enum's order.
  template <class Enum>
  static std::string format_enum(const char* scope, Enum value, std::initializer_list<const char*> names) {
    require(std::cmp_less(std::to_underlying(value), names.size()), "the source export lacks a name of ", scope);
    return text(scope, "::", names.begin()[std::to_underlying(value)]);
  }

  static std::string format(const Code& code) { return code.text; }
  static std::string format(Index value) { return text(value); }
  static std::string format(bool value) { return value ? "true" : "false"; }
  static std::string format(float value) {
    if (std::isfinite(value)) return std::format("{:#}F", value);
    return std::isnan(value) ? "NAN" : value > 0 ? "INFINITY" : "-INFINITY";
  }
  /// All but letters, digits and '_' are escaped, so the result is also safe inside a comment.
  static std::string format_string(std::string_view name) {
    std::string escaped;
    for (const char c : name) {
      const bool is_plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
      escaped += is_plain ? std::string(1, c) : std::format("\\{:03o}", static_cast<unsigned char>(c));
    }
    return '"' + escaped + '"';
  }
  static std::string format(std::string_view name) {
    return format_braces(Code{format_string(name)}, std::ssize(name));
  }

  static std::string format(Border border) { return border == Border::zero ? "Border::zero" : "Border::reflect"; }
  static std::string format(Precision precision) { return text("Precision::", name_of(precision)); }
  static std::string format(Channels channels) { return text("Channels::", channel_names[static_cast<int>(channels)]); }
  static std::string format(DType dtype) {
    return text("DType::", dtype == DType::boolean ? "boolean" : name_of(dtype));
  }
  static std::string format(backend::Function f) {
    return text("Function::", f == backend::Function::constant ? "constant" : get_info(f).name);
  }
  static std::string format(backend::micro::Storage storage) {
    return format_enum("Storage", storage, {"floats", "levels", "pixels"});
  }
  static std::string format(const Activation& a) {
    const Code kind = {format_enum("Activation", a.kind, {"none", "rectifier", "hyperbolic_tangent"})};
    return format_braces(kind, a.negative_slope);
  }

  static std::string format(const Shape& shape) { return format_range(shape); }
  static std::string format(Size2 size) { return format_braces(size.height, size.width); }
  static std::string format(const Margins& m) { return format_braces(m.left, m.top, m.right, m.bottom); }
  static std::string format(const Velocity& v) { return format_braces(v.linear, v.angular); }
  static std::string format(const StackLayout& s) { return format_braces(s.cell_count, s.frame_count, s.cell_bytes); }
  static std::string format(const Region& r) { return format_braces(r.offset, r.byte_count); }
  static std::string format(const NamedRegion& r) { return format_braces(r.name, r.region); }
  static std::string format(const ExtraInput& e) { return format_braces(e.name, e.pending, e.is_set, e.port); }

  static std::string format(const backend::AroundAxis& a) { return format_braces(a.outer, a.length, a.inner); }
  static std::string format(const backend::Quantization& q) { return format_braces(q.step, q.zero); }
  static std::string format(const backend::WindowAxis& a) {
    return format_braces(a.in, a.out, a.kernel, a.stride, a.padding, a.dilation);
  }
  static std::string format(const backend::StridedLoop& loop) {
    return format_braces(loop.sizes, Code{"{" + format_range(loop.strides) + "}"});
  }
  static std::string format(const backend::ConvSpec& s) {
    return format_braces(s.batch, s.in_channels, s.out_channels, s.rows, s.columns, s.border, s.precision,
                         s.is_depthwise);
  }
  static std::string format(const backend::micro::Layer& layer) { return format_braces(layer.spec, layer.spacing); }
  static std::string format(const backend::micro::QuantizedLayer& q) {
    return format_braces(q.layer, q.activation, q.input_storage, q.output_storage, q.input, q.output);
  }
  static std::string format(const backend::ReduceSpec& s) {
    const Code reduction = {
        format_enum("Reduction", s.reduction, {"sum", "sum_of_squares", "max", "min", "argmax", "argmin"})};
    return format_braces(reduction, s.x, s.run);
  }
  static std::string format(const backend::MatmulSpec::Strides& s) { return format_braces(s.batch, s.row, s.column); }
  static std::string format(const backend::MatmulSpec& s) {
    return format_braces(s.batch, s.rows, s.depth, s.columns, s.a, s.b, s.precision);
  }
  static std::string format(const backend::NormSpec& s) {
    return format_braces(s.batch, s.pixels, s.channels, s.epsilon, s.activation);
  }
  static std::string format(const backend::PoolSpec& s) {
    return format_braces(s.batch, s.channels, s.rows, s.columns);
  }
  static std::string format(const backend::PadSpec& s) {
    return format_braces(s.batch, s.height, s.width, s.channels, s.top, s.bottom, s.left, s.right, s.border);
  }
  static std::string format(const backend::ResampleSpec& s) {
    const Code filter = {
        format_enum("ResampleSpec", s.filter, {"nearest", "bilinear", "window_mean", "area_mean", "bicubic"})};
    return format_braces(filter, s.batch, s.channels, s.rows, s.columns);
  }
  static std::string format(const backend::LstmSpec& s) { return format_braces(s.batch, s.hidden); }
};

}  // namespace visor::runtime::detail
