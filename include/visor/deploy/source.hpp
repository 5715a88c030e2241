// A pilot as C++ source with a C interface, for a microcontroller, and what it costs there.
#pragma once

#include "visor/core/host.hpp"

#include "visor/io/files.hpp"

namespace visor::runtime {

/// Writes `header`, whose name ends in .hpp, and beside it the C interface, as .h and .cpp. Only earlier exports are
/// replaced. Returns the three paths.
VISOR_API Result<std::vector<Path>> export_source(std::span<const std::uint8_t> pilot_file, const Path& header);

/// In bytes, on a Cortex-M7. The bounds hold for GCC at -O2 or -Os.
struct FirmwareCost {
  Index constant_bytes, max_code_bytes, arena_bytes, max_stack_bytes;  ///< as exported source
  Index loaded_arena_bytes, max_loading_heap_bytes;                    ///< loaded in place, with low_memory
};

VISOR_API Result<FirmwareCost> get_firmware_cost(std::span<const std::uint8_t> pilot_file);

}  // namespace visor::runtime

#ifdef VISOR_TRAINER_DEFINITIONS
#include "visor/deploy/c_interface.hpp"
#include "visor/deploy/kernel_call_writer.hpp"
#include "visor/runtime/planned_model.hpp"

namespace visor::runtime {
namespace detail {

inline Result<PlannedModel> plan_for_microcontroller(std::span<const std::uint8_t> pilot_file, bool borrows_weights) {
  StoredModel file = VISOR_TRY(StoredModel::parse(pilot_file, schema::kind::pilot));
  return PlannedModel::load(file, {.emulates_microcontroller = true}, borrows_weights);
}

inline std::string write_constants(std::span<const std::byte> bytes) {
  constexpr std::size_t words_per_line = 10;
  std::string words = bytes.empty() ? "0" : "";
  for (std::size_t k = 0; k < bytes.size() / 4; ++k) {
    std::uint32_t word = 0;
    std::memcpy(&word, &bytes[4 * k], 4);
    std::format_to(std::back_inserter(words), "{}{:#010x},", k % words_per_line == 0 ? "\n    " : "", word);
  }
  return "alignas(8) inline constexpr std::uint32_t constants[] = {" + words + "};\n";
}

inline std::string write_layout(const PilotLayout& layout) {
  std::string arrays;
  const auto add_array = [&arrays](const char* type, const char* name, const auto& values) {
    if (!values.empty())
      arrays += text("inline constexpr ", type, " ", name, "[] = ", Literal::format_range(values), ";\n");
    return Code{values.empty() ? "{}" : name};
  };
  std::string fields;
  const auto add_field = [&fields](const char* name, const auto& value) {
    fields += text("\n    .", name, " = ", Literal::format(value), ",");
  };
  add_field("crop", layout.crop);
  add_field("channels", layout.channels);
  add_field("step_time", layout.step_time);
  add_field("limits", layout.limits);
  add_field("velocities", add_array("Velocity", "velocities", layout.velocities));
  add_field("low", add_array("float", "low", layout.low));
  add_field("high", add_array("float", "high", layout.high));
  add_field("frame_size", layout.frame_size);
  add_field("view_size", layout.view_size);
  add_field("observation", layout.observation);
  add_field("view", layout.view);
  add_field("goggles_input", layout.goggles_input);
  add_field("goggles_output", layout.goggles_output);
  add_field("scores", layout.scores);
  add_field("frame_stacks", add_array("Region", "frame_stacks", layout.frame_stacks));
  add_field("states", add_array("Region", "states", layout.states));
  add_field("outputs", add_array("NamedRegion", "outputs", layout.outputs));
  add_field("extra_inputs", add_array("ExtraInput", "extra_inputs", layout.extra_inputs));
  add_field("checksum", Code{text(layout.checksum, "U")});
  return arrays + "inline constexpr PilotLayout layout = {" + fields + "\n};\n";
}

inline std::string write_cpp_header(const std::string& prefix, const PlannedModel& model) {
  KernelCallWriter writer(model.arena);
  std::string functions;
  for (const auto& [name, plan] :
       {std::pair{"goggles", &model.goggles}, {"preprocessing", &model.preprocessing}, {"policy", &model.policy}})
    functions += text("  [[gnu::noinline]] void run_", name, "() const {\n", writer.write_plan(*plan), "  }\n");
  return std::format(R"(// {0}::Pilot drives as visor::Pilot does. It holds its arena, so give it static storage.
#pragma once

#include <visor/runtime/static_model.hpp>

static_assert(std::string_view(visor::version) == "{1}", "export this pilot again with the visor that compiles it");

// Inside the kernels' namespace, their names hide the program's own. The checksum tells pilots of one name apart.
namespace visor::backend::micro::{0}_{6} {{

using runtime::ExtraInput, runtime::NamedRegion, runtime::PilotLayout, runtime::Region;

{2}
{3}
struct Model : runtime::StaticModel<layout, constants, {4}> {{
{5}}};

using Pilot = runtime::BasicPilot<Model>;

}}  // namespace visor::backend::micro::{0}_{6}

namespace {0} = visor::backend::micro::{0}_{6};
)",
                     prefix, version, write_layout(model.get_layout()), write_constants(model.arena.get_constants()),
                     model.arena.get_variables().size(), functions, model.get_layout().checksum);
}

/// These call the C library for large angles, which takes code and stack.
inline bool is_trigonometric(const std::string& function) {
  return function.ends_with("::sin>") || function.ends_with("::cos>");
}

inline bool is_mlp_function(const std::string& function) {
  return function.starts_with("map_function") ? !is_trigonometric(function)
                                              : function == "run_float_linear" || function == "run_quantized_conv";
}

/// The code of one kernel, with the library functions that it calls.
inline Index get_max_code_bytes(const std::string& function) {
  if (is_trigonometric(function)) return 6000;
  if (function.starts_with("map_function")) return 1500;
  if (function.starts_with("run_") && function != "run_float_linear") return 5000;
  return 3000;
}

}  // namespace detail

VISOR_API Result<std::vector<Path>> export_source(std::span<const std::uint8_t> pilot_file, const Path& header) {
  const std::string signature = "/* Exported by visor. Changes are lost at the next export. */";
  const std::string stem = header.stem().string();
  const auto is_name_character = [](unsigned char c) {
    return c < 128 && (std::isalnum(c) != 0 || c == '_' || c == '-');
  };
  if (header.extension() != ".hpp" || !std::ranges::all_of(stem, is_name_character))
    return error(ErrorCode::invalid_argument, header,
                 ": expected a name of letters, digits, '_' and '-' that ends in .hpp, such as pilot.hpp");
  if (stem == "decision" || stem == "encoding" || stem == "frame")
    return error(ErrorCode::invalid_argument, header, ": visor_", stem,
                 " is a type of the C interface; choose another name, such as pilot.hpp");
  std::string prefix = "visor_" + stem;
  std::ranges::replace(prefix, '-', '_');

  const PlannedModel model = VISOR_TRY(detail::plan_for_microcontroller(pilot_file, false));
  const std::vector<Path> paths = {header, Path(header).replace_extension(".h"),
                                   Path(header).replace_extension(".cpp")};
  const std::array texts = {detail::write_cpp_header(prefix, model), detail::write_c_header(prefix, model.get_layout()),
                            detail::write_c_source(prefix, stem, model.get_layout())};
  for (const Path& path : paths) VISOR_TRY(io::check_is_earlier_export(path, signature));
  VISOR_TRY(io::make_folder(header.parent_path()));
  for (std::size_t k = 0; k < paths.size(); ++k) VISOR_TRY(io::write_file(paths[k], signature + "\n" + texts[k]));
  return paths;
}

VISOR_API Result<FirmwareCost> get_firmware_cost(std::span<const std::uint8_t> pilot_file) {
  constexpr Index pointer_bytes = 4, call_bytes = 200, page_bytes = 4096;  // newlib's heap grows by pages
  const PlannedModel model = VISOR_TRY(detail::plan_for_microcontroller(pilot_file, false));
  const PlannedModel loaded = VISOR_TRY(detail::plan_for_microcontroller(pilot_file, true));
  detail::KernelCallWriter writer(model.arena);
  for (const Plan* plan : {&model.goggles, &model.preprocessing, &model.policy}) writer.write_plan(*plan);

  const bool takes_frames = model.get_layout().frame_size != 0;
  Index code_bytes = (takes_frames ? 14'000 : 4000) + call_bytes * writer.call_count;  // the watchdog and the logic
  for (const std::string& function : writer.function_names) code_bytes += detail::get_max_code_bytes(function);
  const bool is_mlp = std::ranges::all_of(writer.function_names, detail::is_mlp_function);
  const Index stack_bytes = takes_frames ? 6144 : is_mlp ? 1024 : 3072;
  const Index heap_bytes = get_loading_heap_bytes(pilot_file, pointer_bytes);
  return FirmwareCost{std::ssize(model.arena.get_constants()),
                      code_bytes,
                      std::ssize(model.arena.get_variables()),
                      stack_bytes,
                      static_cast<Index>(loaded.arena.bytes()),
                      heap_bytes + get_action_heap_bytes(std::ssize(model.spec.velocities), heap_bytes) + page_bytes};
}

}  // namespace visor::runtime
#endif
