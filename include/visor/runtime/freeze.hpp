// Records one forward pass of a module as a Graph. This is the trainer's side: firmware does not include it.
#pragma once

#include "visor/io/model_file.hpp"
#include "visor/runtime/network.hpp"

namespace visor::runtime {

struct Frozen {
  Graph graph;
  Tensor example_output;  ///< the module's own, sampled

  /// Adds the network to a file, under `name`.
  VISOR_API void store(const std::string& name, io::Safetensors& file) const;
};

struct InputSpec {
  std::string name;
  Shape shape;
  DType dtype = DType::float32;
};

/// A state is an input that starts at zero. The output of the same name is its value in the next run.
struct Signature {
  std::vector<InputSpec> inputs;
  std::vector<InputSpec> states = {};
};

namespace detail {
VISOR_API Result<Frozen> freeze_by_name(const std::function<StateDict(const StateDict&)>& forward,
                                        const Signature& signature, const std::optional<graph::SizeRange>& sizes);
}  // namespace detail

/// `forward` runs on the CPU, in evaluation mode, and is made of visor's ops. It maps a StateDict of the inputs and the
/// states to one of the outputs. `sizes` are the first input's image sizes at which it runs the same ops, if known.
template <class Forward>
Result<Frozen> freeze(const Forward& forward, const Signature& signature,
                      const std::optional<graph::SizeRange>& sizes = {}) {
  return detail::freeze_by_name(forward, signature, sizes);
}
/// One float32 input called "input", and one output called "output".
VISOR_API Result<Frozen> freeze(const std::function<Tensor(const Tensor&)>& forward, const Shape& shape,
                                const std::optional<graph::SizeRange>& sizes = {});
/// The result keeps a precision of 16 bits that is the module's own.
VISOR_API Result<Frozen> freeze(const nn::Module& module, const Shape& shape);

/// The fp32 network that store() put in a file. It shares the file's tensors.
VISOR_API Result<Graph> read_stored_graph(const io::Safetensors& file, const std::string& name);

/// Adds the checksum.
VISOR_API Status write_frozen(const Path& path, const std::string& kind, io::Safetensors file);

/// For Network::load().
inline Status save(const Frozen& frozen, const Path& path) {
  io::Safetensors file;
  frozen.store(schema::frozen::network, file);
  return write_frozen(path, schema::kind::frozen, std::move(file));
}

}  // namespace visor::runtime

#ifdef VISOR_DEFINITIONS
#include "visor/freeze/checks.hpp"
#include "visor/freeze/graph_tracer.hpp"
#include "visor/graph/passes.hpp"

namespace visor::runtime {

VISOR_API void Frozen::store(const std::string& name, io::Safetensors& file) const {
  namespace key = schema::network;
  file.metadata[name + key::graph] = serialize_graph(graph);
  file.metadata[name + key::size] = graph.has_free_size ? key::free_size : key::fixed_size;
  if (graph.has_free_size && graph.sizes != graph::SizeRange()) {
    file.metadata[name + key::min_side] = text(graph.sizes.min_side);
    file.metadata[name + key::min_pixels] = text(graph.sizes.min_pixels);
    file.metadata[name + key::max_pixels] = text(graph.sizes.max_pixels);
  }
  if (graph.precision != Precision::fp32) file.metadata[name + key::precision] = name_of(graph.precision);
  file.tensors[name + key::example] = example_output;
  for (Index value = 0; value < std::ssize(graph.nodes); ++value) {
    const auto* constant = graph.find_op<graph::Constant>(value);
    if (constant == nullptr) continue;
    const Tensor& x = file.tensors[text(name, ".", value)] = empty(constant->shape, constant->dtype);
    constant->copy_to(x.write_bytes());
  }
}

VISOR_API Result<Graph> read_stored_graph(const io::Safetensors& file, const std::string& name) {
  const auto stored = file.metadata.find(name + schema::network::graph);
  if (stored == file.metadata.end()) return error(ErrorCode::invalid_data, "the file has no network '", name, "'");
  Graph graph = VISOR_TRY(graph::parse_graph(stored->second));
  for (Index value = 0; value < std::ssize(graph.nodes); ++value) {
    if (graph.find_op<graph::Constant>(value) == nullptr) continue;
    const auto entry = file.tensors.find(text(name, ".", value));
    if (entry == file.tensors.end())
      return error(ErrorCode::invalid_data, "tensor '", name, ".", value, "' is missing");
    const auto x = std::make_shared<const Tensor>(entry->second);
    graph.nodes[value].op = graph::Constant{x->shape(), x->dtype(), x->read_bytes(), x};
  }
  VISOR_TRY(infer_layouts(graph));
  return graph;
}

VISOR_API Status write_frozen(const Path& path, const std::string& kind, io::Safetensors file) {
  std::uint32_t checksum = metadata_checksum(file.metadata);
  for (const auto& [name, x] : file.tensors) {
    std::string bytes(x.impl().layout.get_byte_count(), 0);
    visor::detail::read_to_host(x, bytes.data());
    checksum ^= named_checksum(name, bytes);
  }
  for (const auto& [name, raw] : file.raw) checksum ^= named_checksum(schema::file::raw_prefix + name, raw.view);
  file.metadata[schema::frozen::checksum] = text(checksum);
  return io::write_model(path, kind, std::move(file));
}

namespace detail {

/// Runs the example input. The outputs are in the order of their names, with the states last.
inline Result<Frozen> trace_example(const ForwardByName& forward, const Signature& signature, bool prefers_factors) {
  std::optional<GraphTracer> tracer(std::in_place, prefers_factors);
  Rng rng(0);
  StateDict inputs;
  for (const std::vector<InputSpec>* list : {&signature.inputs, &signature.states}) {
    for (const auto& [name, shape, dtype] : *list) {
      if (!graph::is_valid_shape(shape))
        return error(ErrorCode::invalid_argument, "freeze: the input cannot be ", shape);
      inputs[name] = make_random_input({shape, dtype}, rng);
      tracer->add_input({name, shape, dtype, list == &signature.states}, inputs[name]);
    }
  }
  auto outputs = std::vector<std::pair<std::string, Tensor>>(std::from_range, forward(inputs));
  std::ranges::stable_partition(outputs, [&](const auto& output) {
    return !std::ranges::contains(signature.states, output.first, &InputSpec::name);
  });
  const Graph graph = remove_dead_nodes(VISOR_TRY(tracer->finish(outputs)));
  tracer.reset();
  if (const auto layouts = infer_layouts(graph); !layouts) return error("freeze: ", layouts.error());
  VISOR_TRY(check_constants(graph));

  std::vector<float> samples;
  for (const auto& [name, output] : outputs) {
    const Tensor values = contiguous(output);
    for (Index k = 0; k < example_sample_count; ++k)
      samples.push_back(read_example_sample(values.impl().layout, values.read_bytes(), k));
  }
  return Frozen{optimize_graph(graph), tensor(samples, {std::ssize(samples)})};
}

}  // namespace detail

VISOR_API Result<Frozen> detail::freeze_by_name(const std::function<StateDict(const StateDict&)>& forward,
                                                const Signature& signature,
                                                const std::optional<graph::SizeRange>& sizes) {
  const NoGrad no_grad;
  const backend::PrecisionScope precision(Precision::fp32, true);
  if (signature.inputs.empty()) return error(ErrorCode::invalid_argument, "freeze: the signature has no input");
  Frozen frozen;
  for (const bool prefers_factors : {false, true}) {
    frozen = VISOR_TRY(detail::trace_example(forward, signature, prefers_factors));
    if (const Status agrees = detail::check_agreement(frozen.graph, forward); !agrees)
      return error("freeze: ", agrees.error());
    if (signature.inputs[0].shape.rank() != 4) break;
    frozen.graph.sizes = sizes.value_or(graph::SizeRange());
    frozen.graph.has_free_size = true;
    frozen.graph.has_free_size = detail::agrees_at_other_sizes(frozen.graph, forward, sizes.has_value());
    if (frozen.graph.has_free_size) break;
  }
  return frozen;
}

VISOR_API Result<Frozen> freeze(const std::function<Tensor(const Tensor&)>& forward, const Shape& shape,
                                const std::optional<graph::SizeRange>& sizes) {
  const auto forward_by_name = [&forward](const StateDict& inputs) {
    return StateDict{{"output", forward(inputs.at("input"))}};
  };
  return freeze(forward_by_name, Signature{{{"input", shape}}}, sizes);
}

VISOR_API Result<Frozen> freeze(const nn::Module& module, const Shape& shape) {
  const Precision precision = module.get_precision().value_or(Precision::fp32);
  if (precision == Precision::int8)
    return error(ErrorCode::unsupported, "freeze: int8 needs calibration, which pack() does");
  const nn::EvalMode eval_mode;
  Result<Frozen> frozen = freeze([&module](const Tensor& x) { return module(x); }, shape);
  if (eval_mode.has_overridden_training())
    return error(ErrorCode::invalid_argument, "freeze: a layer is in training mode; call eval() first");
  if (frozen) frozen->graph.precision = precision;
  return frozen;
}

}  // namespace visor::runtime
#endif
