// Any frozen module, ready to run. After load(), nothing allocates, throws, or touches a file.
#pragma once

#include "visor/core/parallel.hpp"
#include "visor/runtime/kernel_choice.hpp"
#include "visor/runtime/planner.hpp"
#include "visor/runtime/stored_model.hpp"

namespace visor::runtime {

namespace detail {

/// Loads from a copy of the file, which goes afterwards.
template <class Model>
Result<Model> load_from_path(const char* path, const Options& options) {
  Result<std::vector<std::uint8_t>> bytes = StoredModel::read_bytes(path);
  Result<Model> model = bytes ? Model::load(*bytes, options, false) : bytes.error();
  if (!model) return error(path, ": ", model.error());
  return model;
}

}  // namespace detail

class Network {
 public:
  VISOR_API static Result<Network> load(const char* path, const Options& options = {});

  VISOR_API static Result<Network> load(std::span<const std::uint8_t> bytes, const Options& options = {},
                                        bool bytes_stay = true);

  VISOR_API static Result<Network> of(const Graph& graph, const Options& options = {}, bool constants_stay = false);

  /// Their names and types. A state is in both lists.
  const std::vector<Port>& get_inputs() const { return plan_.get_inputs(); }
  const std::vector<Port>& get_outputs() const { return plan_.get_outputs(); }
  /// Of the first input and the first output.
  const Shape& input_shape() const { return get_inputs()[0].type.shape; }
  const Shape& output_shape() const { return get_outputs()[0].type.shape; }
  std::size_t arena_bytes() const { return arena_.bytes(); }
  /// Of the file's contents, as `visor info` prints it; 0 if there was no file.
  std::uint32_t get_checksum() const { return checksum_; }

  /// The first input. Write all of every input before each run(); a state keeps its value.
  std::span<float> input() const { return get_inputs()[0].get_elements<float>(); }
  template <class T = float>
  std::span<T> input(std::string_view name) const {
    return get_port(get_inputs(), "input", name).get_elements<T>();
  }
  /// Outputs remain valid until an input is next written.
  template <class T = float>
  std::span<const T> output(std::string_view name) const {
    return get_port(get_outputs(), "output", name).get_elements<const T>();
  }

  /// Returns the first output, or nothing if that is not float32.
  std::span<const float> run() const {
    const UseThreads scope(threads_);
    plan_.run();
    const Port& first = get_outputs()[0];
    return first.type.dtype == DType::float32 ? first.get_elements<const float>() : std::span<const float>();
  }
  /// Sets every state to zero, as after loading.
  void reset() const { plan_.reset(); }

  /// For calibration. Each run() then shows it the input of each layer.
  void watch(const Plan::LayerObserver& observer) { plan_.layer_observer = observer; }
  const Plan& get_plan() const { return plan_; }

 private:
  static const Port& get_port(const std::vector<Port>& ports, const char* kind, std::string_view name) {
    const Port* port = find_port(ports, name);
    if (port == nullptr) fail("the network has no ", kind, " '", name, "'");
    return *port;
  }
  Status check_example(const StoredModel& file) const {
    const UseThreads scope(threads_);
    return file.check_example(schema::frozen::network, plan_);
  }

  Arena arena_;
  Plan plan_;
  Index threads_ = 1;
  std::uint32_t checksum_ = 0;
};

#ifdef VISOR_DEFINITIONS
VISOR_API Result<Network> Network::load(const char* path, const Options& options) {
  return detail::load_from_path<Network>(path, options);
}

VISOR_API Result<Network> Network::load(std::span<const std::uint8_t> bytes, const Options& options, bool bytes_stay) {
  StoredModel file = VISOR_TRY(StoredModel::parse(bytes, schema::kind::frozen));
  const Graph graph = VISOR_TRY(file.read_graph(schema::frozen::network));
  if (options.size != 0) {
    Options example_options = options;
    example_options.arena = {};
    example_options.size = 0;
    const Network example = VISOR_TRY(of(graph, example_options, true));
    VISOR_TRY(example.check_example(file));
  }
  Result<Network> loaded = of(graph, options, bytes_stay);
  if (!loaded) return file.add_alignment_hint(loaded.error(), options.low_memory && bytes_stay);
  Network network = std::move(*loaded);
  if (options.size == 0) VISOR_TRY(network.check_example(file));
  network.checksum_ = file.get_checksum();
  return network;
}

VISOR_API Result<Network> Network::of(const Graph& graph, const Options& options, bool constants_stay) {
  const backend::Kernels& kernels = *VISOR_TRY(choose_kernels(options));
  const UseThreads scope(options.threads);
  Network network;
  network.threads_ = options.threads;
  network.plan_ =
      VISOR_TRY(make_plan(graph, kernels, network.arena_, {options.size, options.low_memory && constants_stay}));
  VISOR_TRY(network.arena_.lay_out());
  VISOR_TRY(network.arena_.take(options.arena));
  VISOR_TRY(check_heap(get_binding_heap_bytes(std::ssize(graph.nodes))));
  VISOR_TRY(network.plan_.bind(network.arena_));
  return network;
}
#endif

}  // namespace visor::runtime
