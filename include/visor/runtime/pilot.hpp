// A pilot that is loaded at run time. After load(), nothing allocates, throws, or touches a file.
#pragma once

#include "visor/runtime/basic_pilot.hpp"
#include "visor/runtime/network.hpp"
#include "visor/runtime/planned_model.hpp"

namespace visor {

/// basic_pilot.hpp has the functions that drive.
class Pilot : public runtime::BasicPilot<runtime::PlannedModel> {
 public:
  VISOR_API static Result<Pilot> load(const char* path, const runtime::Options& options = {});

  VISOR_API static Result<Pilot> load(std::span<const std::uint8_t> bytes, const runtime::Options& options = {},
                                      bool bytes_stay = true);

  /// The policy's inputs, of which the first is the observation, and its outputs. A state is in both lists.
  const std::vector<runtime::Port>& get_inputs() const { return get_model().policy.get_inputs(); }
  const std::vector<runtime::Port>& get_outputs() const { return get_model().policy.get_outputs(); }

  const runtime::PilotSpec& spec() const { return get_model().spec; }
  std::size_t arena_bytes() const { return get_model().arena.bytes(); }

  /// For calibration. Each act() then shows these the input of each layer.
  void watch(const runtime::Plan::LayerObserver& goggles, const runtime::Plan::LayerObserver& policy) {
    get_model().goggles.layer_observer = goggles;
    get_model().policy.layer_observer = policy;
  }

 private:
  explicit Pilot(runtime::PlannedModel model) : BasicPilot(std::move(model)) {}
};

#ifdef VISOR_DEFINITIONS
VISOR_API Result<Pilot> Pilot::load(const char* path, const runtime::Options& options) {
  return runtime::detail::load_from_path<Pilot>(path, options);
}

VISOR_API Result<Pilot> Pilot::load(std::span<const std::uint8_t> bytes, const runtime::Options& options,
                                    bool bytes_stay) {
  runtime::StoredModel file = VISOR_TRY(runtime::StoredModel::parse(bytes, schema::kind::pilot));
  return Pilot(VISOR_TRY(runtime::PlannedModel::load(file, options, options.low_memory && bytes_stay)));
}
#endif

}  // namespace visor
