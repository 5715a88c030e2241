// A graph made ready for one processor and one input size: kernels chosen, weights packed, memory placed.
#pragma once

#include <cstring>
#include <functional>

#include "visor/graph/graph.hpp"
#include "visor/runtime/arena.hpp"

namespace visor::runtime {

using graph::Graph;

/// An offset in an arena, known before the arena has its memory.
struct Location {
  Index block = graph::Node::absent;
  Index byte_offset = 0;
  const char* borrowed = nullptr;  ///< in place of a block: a constant where its file has it

  bool is_set() const { return block != graph::Node::absent || borrowed != nullptr; }
};

/// A named input, state or output.
struct Port {
  std::string name;
  graph::TensorType type;
  bool is_state;
  Location location;
  void* data = nullptr;

  template <class T>
  std::span<T> get_elements() const {
    if (type.dtype != get_dtype<T>())
      fail("'", name, "' holds ", name_of(type.dtype), ", not ", name_of(get_dtype<T>()));
    return {static_cast<T*>(data), static_cast<std::size_t>(type.shape.numel())};
  }
};

/// Null if there is none of this name.
inline const Port* find_port(const std::vector<Port>& ports, std::string_view name) {
  const auto port = std::ranges::find(ports, name, &Port::name);
  return port == ports.end() ? nullptr : &*port;
}

struct PlanOptions {
  Size2 size = 0;                ///< of the first input's images; 0 is the graph's own
  bool borrows_weights = false;  ///< constants are read in place if possible, and must outlive the plan
  Index start_time = 0;          ///< plans that run in turn share an arena; see get_end_time()
  Location first_input = {};     ///< if set, such as to an earlier plan's output, the first input is read there
  bool takes_pixels = false;     ///< the first input is bytes, which represent 0..1; see can_take_pixels()
};

class Plan {
 public:
  using LayerObserver = std::function<void(Index node, std::span<const float> input)>;

  struct Step {
    Index node;
    std::function<void(const backend::Kernels&, const graph::Buffers&)> run;
    std::vector<Location> inputs;
    Location output;
    backend::ScratchSize scratch_size;
    Index scratch_block, auxiliary_block;
    std::size_t layer_input_size = 0;
    std::vector<const void*> pointers = {};  ///< bind() sets these two
    graph::Buffers buffers = {};
  };

  Plan() = default;
  Plan(Plan&&) = default;
  Plan& operator=(Plan&&) = default;

  /// Copies and packs the constants, once the arena has its memory.
  VISOR_API Status bind(const Arena& arena);

  Index get_end_time() const { return end_time_; }
  const std::vector<Step>& get_steps() const { return steps_; }
  /// Write all but the states before each run().
  const std::vector<Port>& get_inputs() const { return inputs_; }
  /// They remain valid until an input is next written.
  const std::vector<Port>& get_outputs() const { return outputs_; }

  void run() const {
    for (const Step& step : steps_) {
      if (layer_observer && step.layer_input_size > 0)
        layer_observer(step.node, {step.buffers.get_input(0), step.layer_input_size});
      step.run(*kernels_, step.buffers);
    }
  }
  /// Sets every state to zero.
  void reset() const {
    for (const Port& input : inputs_) {
      if (input.is_state) std::memset(input.data, 0, input.type.get_byte_count());
    }
  }

  /// If set, run() shows it each layer's node and input.
  LayerObserver layer_observer;

 private:
  friend class Planner;

  /// Writes a constant into its block of the arena.
  struct Upload {
    Index block;
    std::function<Status(float*)> write;
  };

  const backend::Kernels* kernels_ = nullptr;
  std::vector<Step> steps_;
  std::vector<Upload> uploads_;
  std::vector<Port> inputs_, outputs_;
  Index end_time_ = 0;
};

#ifdef VISOR_DEFINITIONS
VISOR_API Status Plan::bind(const Arena& arena) {
  const auto get_block = [&arena](Index block) { return block == graph::Node::absent ? nullptr : arena.at(block); };
  const auto get_address = [&](Location location) {
    return reinterpret_cast<char*>(get_block(location.block)) + location.byte_offset;
  };
  for (const Upload& upload : std::exchange(uploads_, {})) VISOR_TRY(upload.write(arena.at(upload.block)));
  for (Step& step : steps_) {
    for (const Location& input : step.inputs)
      step.pointers.push_back(input.borrowed != nullptr ? input.borrowed + input.byte_offset : get_address(input));
    const auto [shared, per_worker, workers] = step.scratch_size;
    float* scratch = get_block(step.scratch_block);
    step.buffers = {step.pointers,
                    get_address(step.output),
                    {scratch, scratch + shared, per_worker, workers},
                    get_block(step.auxiliary_block)};
  }
  for (Port& port : inputs_) port.data = get_address(port.location);
  for (Port& port : outputs_) port.data = get_address(port.location);
  return {};
}
#endif

}  // namespace visor::runtime
