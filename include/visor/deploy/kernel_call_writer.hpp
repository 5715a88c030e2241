// Writes a plan as C++. It runs the plan on a table of kernels that print their calls, so an op needs no code of its
// own here, and the source makes exactly the calls that a loaded pilot makes.
#pragma once

#include "visor/core/host.hpp"

#include <set>

#include "visor/deploy/cpp_literals.hpp"
#include "visor/runtime/plan.hpp"

namespace visor::runtime::detail {

class KernelCallWriter {
 public:
  /// The plans' constants must all be in the arena.
  explicit KernelCallWriter(const Arena& arena) : arena_(arena) {}

  /// The body of a member function of a StaticModel.
  std::string write_plan(const Plan& plan) {
    current = this;
    const backend::Kernels table = make_table();
    for (const Plan::Step& step : plan.get_steps()) {
      const graph::Buffers& b = step.buffers;
      if (const auto* push = step.run.target<graph::PushFrame::Call>()) {
        write_call("push_frame", "StackLayout", push->layout, get_bytes(b.inputs[0]), get_bytes(b.inputs[1]),
                   get_bytes(b.output));
      } else if (const auto* resize = step.run.target<graph::ResizeFrame::Call>()) {
        const auto [height, width] = resize->source_size;
        write_statement("resize_frame", make_braces(get_bytes(b.inputs[0]), width, height), Code{"{}"},
                        resize->channels, get_bytes(b.output), resize->size);
      } else {
        step.run(table, b);
      }
    }
    current = nullptr;
    return std::exchange(body_, {});
  }

  /// The functions that the source calls, and how many calls there are.
  std::set<std::string> function_names;
  Index call_count = 0;

 private:
  template <class... Values>
  static Code make_braces(const Values&... values) {
    return {Literal::format_braces(values...)};
  }

  static Code get_pointer(const void* data, const char* type = "") {
    if (data == nullptr) return {"nullptr"};
    const auto* address = static_cast<const std::byte*>(data);
    const std::byte* constants = current->arena_.get_constants().data();
    const bool is_constant = address >= constants;
    return {text(is_constant ? "get_constant" : "get_variable", *type != 0 ? text("<", type, ">") : "", "(",
                 address - (is_constant ? constants : current->arena_.get_variables().data()), ")")};
  }
  static Code get_bytes(const void* data) { return get_pointer(data, "std::uint8_t"); }
  static Code get_scratch(const backend::Scratch& s) { return {"{" + get_pointer(s.shared).text + ", nullptr, 0, 1}"}; }

  template <class... Arguments>
  static void write_statement(const std::string& function, const Arguments&... arguments) {
    current->body_ += text("    ", function, "(", Literal::format_list(arguments...), ");\n");
    current->function_names.insert(function);
    ++current->call_count;
  }
  /// Declares a spec as constant data, and returns its name.
  template <class Spec>
  static Code write_spec(const char* type, const Spec& spec) {
    const std::string name = text("spec_", current->call_count);
    current->body_ += text("    static constexpr ", type, " ", name, " = ", Literal::format(spec), ";\n");
    return {name};
  }
  template <class Spec, class... Arguments>
  static void write_call(const std::string& function, const char* type, const Spec& spec,
                         const Arguments&... arguments) {
    write_statement(function, write_spec(type, spec), arguments...);
  }

  static void write_map(const backend::Formula& f, backend::Part /*part*/, const backend::StridedLoop& loop, float* out,
                        const float* a, const float* b, const float* /*c*/) {
    write_statement("map_function<" + Literal::format(f.function) + ">",
                    make_braces(f.function, f.p, f.q, f.activation), write_spec("StridedLoop", loop), get_pointer(out),
                    get_pointer(a), get_pointer(b));
  }

  static void write_conv(const backend::ConvPlan& plan, const backend::ConvData& d, const backend::Scratch& scratch) {
    const Code data = make_braces(get_pointer(d.first), get_pointer(d.second), get_pointer(d.result),
                                  get_pointer(d.bias), d.activation);
    if (plan.spec.is_depthwise)
      return write_call("run_depthwise", "ConvPlan", make_braces(plan.spec, Code{"ConvPass::forward"}), data,
                        get_scratch(scratch));
    const auto layer = backend::micro::Layer::from_pass(plan.spec, plan.pass);
    if (layer.is_single_vector()) return write_call("run_float_linear", "Layer", layer, data);
    write_call("run_float_conv", "Layer", layer, data, get_scratch(scratch));
  }

  template <class... Fields>
  static void write_plain(const char* type, const Fields&... fields) {
    write_statement(text("run_plain_kernel<", type, ">"), make_braces(fields...));
  }
  static void write_plain_kernel(const backend::ConvertKernel& k) {
    write_plain("ConvertKernel", write_spec("StridedLoop", k.loop), k.x_dtype, k.y_dtype, k.scale, get_bytes(k.x),
                get_bytes(k.y));
  }
  static void write_plain_kernel(const backend::GatherKernel& k) {
    const backend::IndexArray& i = k.index;
    write_plain("GatherKernel", k.sizes,
                make_braces(i.dtype, i.count, i.outer_stride, i.stride, i.inner_stride, get_bytes(i.data)), k.dtype,
                get_bytes(k.x), get_bytes(k.y));
  }
  static void write_plain_kernel(const backend::TopKKernel& k) {
    write_plain("TopKKernel", k.sizes, k.k, k.largest, get_pointer(k.x), get_pointer(k.indices, "std::int64_t"));
  }
  static void write_plain_kernel(const backend::CumulativeSumKernel& k) {
    write_plain("CumulativeSumKernel", k.sizes, get_pointer(k.x), get_pointer(k.y));
  }
  /// The kernels of gradients, which no frozen graph calls.
  template <class Kernel>
  static void write_plain_kernel(const Kernel& /*kernel*/) {
    fail("the source export has no write_plain_kernel() for one of the plan's kernels");
  }

  /// Running a plan calls nothing that prepares or packs.
  static backend::Kernels make_table() {
    using namespace backend;
    return {
        .name = "source",
        .map = write_map,
        .reduce = [](const ReduceSpec& s, const float* x,
                     float* y) { write_call("reduce_columns", "ReduceSpec", s, get_pointer(x), get_pointer(y)); },
        .widen = [](const std::uint8_t* x, Index count, float scale,
                    float* y) { write_statement("widen", get_bytes(x), count, scale, get_pointer(y)); },
        .run_plain = [](const PlainKernel& any) { std::visit([](const auto& k) { write_plain_kernel(k); }, any); },
        .prepare_matmul = nullptr,
        .matmul =
            [](const MatmulSpec& s, const float* a, const float* b, float* c, const Scratch& scratch) {
              write_call("matmul", "MatmulSpec", s, get_pointer(a), get_pointer(b), get_pointer(c),
                         get_scratch(scratch));
            },
        .prepare_conv = nullptr,
        .pack_weights = nullptr,
        .conv = write_conv,
        .prepare_norm = nullptr,
        .norm =
            [](const NormSpec& s, const NormData& d, const Scratch& scratch) {
              write_call("norm", "NormSpec", s,
                         make_braces(get_pointer(d.x), get_pointer(d.scale), get_pointer(d.shift),
                                     get_pointer(d.residual), get_pointer(d.y), get_pointer(d.statistics)),
                         get_scratch(scratch));
            },
        .max_pool =
            [](const PoolSpec& s, const float* x, float* y, float* choice) {
              write_call("max_pool", "PoolSpec", s, get_pointer(x), get_pointer(y), get_pointer(choice));
            },
        .resample = [](const ResampleSpec& s, const float* x,
                       float* y) { write_call("resample_pixels", "ResampleSpec", s, get_pointer(x), get_pointer(y)); },
        .pad = [](const PadSpec& s, const float* x,
                  float* y) { write_call("pad", "PadSpec", s, get_pointer(x), get_pointer(y)); },
        .lstm_cell =
            [](const LstmSpec& s, const LstmData& d) {
              write_call(
                  "lstm_cell", "LstmSpec", s,
                  make_braces(get_pointer(d.input_gates), get_pointer(d.hidden_gates), get_pointer(d.cell),
                              get_pointer(d.next_hidden), get_pointer(d.next_cell), get_pointer(d.activated_gates)));
            },
        .quantized_conv =
            [](const micro::QuantizedLayer& q, const micro::QuantizedData& d, const Scratch& scratch) {
              write_call("run_quantized_conv", "QuantizedLayer", q,
                         make_braces(get_bytes(d.x), get_pointer(d.weights, "std::int8_t"), get_pointer(d.scales),
                                     get_pointer(d.offsets), get_bytes(d.y)),
                         get_scratch(scratch));
            }};
  }

  static inline thread_local KernelCallWriter* current = nullptr;  ///< a table holds plain function pointers
  const Arena& arena_;
  std::string body_;
};

}  // namespace visor::runtime::detail
