// The text of an exported pilot's C interface.
#pragma once

#include "visor/core/host.hpp"

#include <cctype>

#include "visor/deploy/cpp_literals.hpp"

namespace visor::runtime::detail {

/// `prefix` starts every name.
inline std::string write_c_header(const std::string& prefix, const PilotLayout& layout) {
  std::string encodings, ports;
  for (const std::string_view name : encoding_names) {
    encodings += encodings.empty() ? "  VISOR_" : ",\n  VISOR_";
    for (const char c : name) encodings += static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  }
  const auto add_port = [&ports](const char* kind, std::string_view name, const Region& region) {
    ports += std::format("\n     {} {}, {} floats", kind, Literal::format_string(name), region.byte_count / 4);
  };
  for (const ExtraInput& input : layout.extra_inputs) add_port("input", input.name, input.port);
  for (const NamedRegion& output : layout.outputs) add_port("output", output.name, output.region);
  const bool takes_frames = layout.frame_size != 0;
  return std::format(
      R"(/* The functions share one pilot, so call them from one thread, and not from an interrupt. */
#ifndef {0}_h
#define {0}_h

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifndef VISOR_C_TYPES
#define VISOR_C_TYPES
typedef enum {{
{1}
}} visor_encoding;

typedef struct {{
  const uint8_t* pixels;
  int32_t width, height;
  int32_t stride;   /* bytes from one row to the next; 0 if they have no gaps */
  int32_t encoding; /* a visor_encoding */
}} visor_frame;

typedef struct {{
  float linear, angular; /* m/s forward, rad/s to the left */
  int32_t action;        /* which discrete action, or -1 */
  const char* fault;     /* if not NULL, why the velocity is zero */
}} visor_decision;
#endif

#ifdef __cplusplus
extern "C" {{
#endif

/* Give it every {2}. Times are seconds of one monotonic clock. Returns whether the policy took a step. */
bool {0}_observe({3}, double capture_time);
/* What the motors should do now. Call it also when no observation has come. */
visor_decision {0}_get_command(double now);
/* One step without a clock, as for a simulator. */
visor_decision {0}_act({3});
/* Forgets the stacked frames and the recurrent state. */
void {0}_reset(void);
/* Restarts the watchdog, which stops the robot until the next step. The defaults are 0.5 and true. */
void {0}_configure_watchdog(double stale_timeout, bool detects_frozen_frames);

/* The policy's further inputs, which must be set before each step, and its outputs:{4} */
bool {0}_set_input(const char* name, const float* values, size_t count);
/* Returns the number of values, which stay valid until the next step; 0 after a stop. */
size_t {0}_get_output(const char* name, const float** values);
/* That of the file which this source was exported from. */
uint32_t {0}_get_checksum(void);

#ifdef __cplusplus
}}
#endif
#endif
)",
      prefix, encodings,
      takes_frames ? "frame" : text("observation, of ", layout.observation.byte_count / 4, " values"),
      takes_frames ? "const visor_frame* frame" : "const float* values, size_t count", ports);
}

/// `stem` is the file name of the two headers, without its extension.
inline std::string write_c_source(const std::string& prefix, const std::string& stem, const PilotLayout& layout) {
  const bool takes_frames = layout.frame_size != 0;
  return std::format(
      R"(#include "{1}.h"

// Arduino's macros, if a build includes them in every file.
#undef abs
#undef bit
#undef constrain
#undef max
#undef min
#undef round
#undef sq
#undef word

#include "{1}.hpp"

namespace {{

// Constructed at its first use, so that it needs no start-up code and its arena takes no flash.
alignas({0}::Pilot) unsigned char storage[sizeof({0}::Pilot)];
{0}::Pilot* pilot = nullptr;

{0}::Pilot& get_pilot() {{
  if (pilot == nullptr) pilot = new (storage) {0}::Pilot;
  return *pilot;
}}

{4} convert_input({2}) {{
  if ({5} == nullptr) return {{}};  // which stops the robot
  return {6};
}}

visor_decision convert_decision(const visor::Decision& d) {{
  return {{d.linear, d.angular, static_cast<int32_t>(d.action), d.fault}};
}}

}}  // namespace

bool {0}_observe({2}, double capture_time) {{
  return get_pilot().observe(convert_input({3}), capture_time);
}}
visor_decision {0}_get_command(double now) {{ return convert_decision(get_pilot().get_command(now)); }}
visor_decision {0}_act({2}) {{
  return convert_decision(get_pilot().act(convert_input({3})));
}}
void {0}_reset(void) {{ get_pilot().reset(); }}
void {0}_configure_watchdog(double stale_timeout, bool detects_frozen_frames) {{
  visor::WatchdogOptions options = get_pilot().get_watchdog().get_options();
  options.stale_timeout = stale_timeout;
  options.detects_frozen_frames = detects_frozen_frames;
  get_pilot().get_watchdog() = visor::Watchdog(options);
}}
bool {0}_set_input(const char* name, const float* values, size_t count) {{
  return get_pilot().set_input(name, {{values, values != nullptr ? count : 0}});
}}
size_t {0}_get_output(const char* name, const float** values) {{
  const std::span<const float> output = get_pilot().get_output(name);
  *values = output.data();
  return output.size();
}}
uint32_t {0}_get_checksum(void) {{ return {0}::layout.checksum; }}
)",
      prefix, stem, takes_frames ? "const visor_frame* frame" : "const float* values, size_t count",
      takes_frames ? "frame" : "values, count", takes_frames ? "visor::Frame" : "std::span<const float>",
      takes_frames ? "frame" : "values",
      takes_frames
          ? "{frame->pixels, frame->width, frame->height, frame->stride, static_cast<visor::Encoding>(frame->encoding)}"
          : "{values, count}");
}

}  // namespace visor::runtime::detail
