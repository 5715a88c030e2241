// A network's example input is the same on every platform, so a file holds only samples of its outputs. Running it
// shows that this processor and this build compute what the trainer did.
#pragma once

#include "visor/core/random.hpp"
#include "visor/runtime/plan.hpp"

namespace visor::runtime {

/// For each output.
inline constexpr Index example_sample_count = 64;

/// Floats are uniform in 0..1, and bytes and booleans over their range. Integers are 0, which is always a valid index.
inline void write_random_elements(const graph::TensorType& type, void* data, Rng& rng) {
  const float scale = is_floating_point(type.dtype) ? 1 : type.dtype == DType::uint8 ? 256 : 0;
  for (Index i = 0, count = type.shape.numel(); i < count; ++i) {
    const float value = rng.uniform();
    backend::store_element(type.dtype, data, i, type.dtype == DType::boolean ? std::round(value) : scale * value);
  }
}

/// Sample k of a contiguous output.
inline float read_example_sample(const graph::TensorType& type, const void* data, Index k) {
  const auto index = static_cast<Index>(std::int64_t{k} * type.shape.numel() / example_sample_count);
  return static_cast<float>(backend::load_element(type.dtype, data, index));
}

/// Leaves the states as the example made them.
inline void run_example(const Plan& plan) {
  Rng rng(0);
  for (const Port& input : plan.get_inputs()) write_random_elements(input.type, input.data, rng);
  plan.run();
}

VISOR_API Status check_example(const std::string& name, const Plan& plan, std::span<const float> samples,
                               Precision precision);

#ifdef VISOR_DEFINITIONS
VISOR_API Status check_example(const std::string& name, const Plan& plan, std::span<const float> samples,
                               Precision precision) {
  run_example(plan);
  const float tolerance = precision == Precision::fp32 ? 2e-3F : precision == Precision::int8 ? 0.3F : 0.05F;
  for (const Port& output : plan.get_outputs()) {
    const std::span<const float> expected = samples.first(example_sample_count);
    samples = samples.subspan(example_sample_count);
    float scale = 1;
    for (const float value : expected) scale = std::max(scale, std::abs(value));
    for (Index k = 0; k < example_sample_count; ++k) {
      const float actual = read_example_sample(output.type, output.data, k);
      if (!(std::abs(actual - expected[k]) <= tolerance * scale))
        return error(ErrorCode::numerical_error, "the stored example of the ", name, " gives ", actual, ", expected ",
                     expected[k]);
    }
  }
  plan.reset();
  return {};
}
#endif

}  // namespace visor::runtime
