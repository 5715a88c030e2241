// Turns each node of a graph into a step, and gives each value a block of the arena for as long as it is read.
#pragma once

#include "visor/runtime/heap.hpp"
#include "visor/runtime/plan.hpp"
#include "visor/runtime/quantized_layer.hpp"
#include "visor/runtime/unpacked_linear.hpp"

namespace visor::runtime {

/// Reserves the plan's memory in `arena`.
VISOR_API Result<Plan> make_plan(const Graph& graph, const backend::Kernels& kernels, Arena& arena,
                                 const PlanOptions& options = {});

#ifdef VISOR_DEFINITIONS
class Planner {
 public:
  Planner(const Graph& graph, std::vector<graph::Layout> layouts, const backend::Kernels& kernels, Arena& arena,
          const PlanOptions& options)
      : graph_(graph),
        layouts_(std::move(layouts)),
        arena_(arena),
        options_(options),
        locations_(layouts_.size()),
        is_computed_(layouts_.size()),
        quantization_(graph, kernels, options.takes_pixels) {
    plan_.kernels_ = &kernels;
    plan_.steps_.reserve(graph.nodes.size());  // growing it would fragment a small heap
  }

  Result<Plan> make_plan() {
    for (node_ = 0; node_ < std::ssize(graph_.nodes); ++node_) {
      const Status added = std::visit([this](const auto& op) { return add_node(op); }, graph_.nodes[node_].op);
      if (!added) return error("node ", node_, " (", get_name(graph_.nodes[node_].op), "): ", added.error());
    }
    for (const graph::Output& output : graph_.outputs) add_output(output);
    for (const Port& output : plan_.outputs_) add_state_update(output);
    plan_.end_time_ = get_time() + 1;
    return std::move(plan_);
  }

 private:
  using Node = graph::Node;

  Index get_time() const { return options_.start_time + node_; }
  Location reserve_now(const graph::TensorType& type) {
    return {arena_.reserve_bytes(type.get_byte_count(), get_time(), get_time())};
  }

  Location add_upload(Index byte_count, std::function<Status(float*)> write) {
    plan_.uploads_.push_back({arena_.reserve_constant(byte_count), std::move(write)});
    return {plan_.uploads_.back().block};
  }

  /// A value that is read now. A constant is borrowed, or enters the arena, at its first such use.
  Location use_value(Index value) {
    if (value == Node::absent) return {};
    Location& location = locations_[value];
    if (!location.is_set()) {
      const graph::Constant& constant = *graph_.find_op<graph::Constant>(value);
      location = options_.borrows_weights && constant.find_aligned_floats() != nullptr
                     ? Location{.borrowed = static_cast<const char*>(constant.data)}
                     : add_upload(layouts_[value].get_byte_count(), [constant](float* target) {
                         constant.copy_to(target);
                         return Status();
                       });
    }
    if (location.borrowed == nullptr) arena_.keep_until(location.block, get_time());
    return location;
  }

  /// Layers that share a weight share its packed form.
  Location use_packed_weight(const graph::Constant& weight, const backend::ConvPlan& packing) {
    for (const PackedWeight& packed : packed_weights_) {
      if (packed.data == weight.data && packed.key == packing.get_packing_key()) return packed.location;
    }
    const auto pack = [weight, packing, kernels = plan_.kernels_](float* target) -> Status {
      const float* floats = weight.find_aligned_floats();
      if (floats == nullptr) VISOR_TRY(check_heap(weight.shape.numel() * Index{sizeof(float)}));
      std::vector<float> aligned(floats == nullptr ? weight.shape.numel() : 0);
      if (floats == nullptr) weight.copy_to(aligned.data());
      kernels->pack_weights(packing, floats == nullptr ? aligned.data() : floats, target);
      return {};
    };
    const Location location = add_upload(packing.packed_size * Index{sizeof(float)}, pack);
    packed_weights_.push_back({weight.data, packing.get_packing_key(), location});
    return location;
  }

  Status add_node(const graph::Constant& /*op*/) { return {}; }

  Status add_node(const graph::Input& op) {
    graph::TensorType type = layouts_[node_];
    if (node_ == 0 && options_.takes_pixels) type.dtype = DType::uint8;
    const Index byte_count = type.get_byte_count(), start = options_.start_time;
    if (node_ == 0 && options_.first_input.block != Node::absent) {
      locations_[0] = options_.first_input;
    } else {
      locations_[node_] = {op.is_state ? arena_.reserve_bytes(byte_count)
                                       : arena_.reserve_bytes(byte_count, start, start)};
    }
    plan_.inputs_.push_back({op.input_name, type, op.is_state, locations_[node_]});
    return {};
  }

  /// A contiguous view shares its input's memory.
  template <graph::IsView Op>
  Status add_node(const Op& op) {
    const Index source = graph_.nodes[node_].inputs[0];
    const graph::Layout& output = layouts_[node_];
    const graph::View view = op.get_view(layouts_[source], output.shape);
    Location location = use_value(source);
    location.byte_offset += view.offset * get_element_size(output.dtype);
    const graph::Layout viewed = {output, view.strides};
    locations_[node_] = viewed.is_contiguous() ? location : add_copy(viewed, location, reserve_now(viewed));
    return {};
  }

  template <class Op>
  Status add_node(const Op& op) {
    const Node& node = graph_.nodes[node_];
    const std::vector<const graph::Layout*> operands = collect_operands(node, layouts_);
    const graph::Context context = {graph::Inputs(operands), layouts_[node_], *plan_.kernels_, graph_.precision,
                                    &node.range};
    if constexpr (graph::IsLayer<Op>) {
      const auto* weight = graph_.find_op<graph::Constant>(node.inputs[1]);
      if (weight == nullptr) return error(ErrorCode::unsupported, "a layer needs a constant weight");
      const auto layer =
          backend::micro::Layer::from_pass(op.make_spec(context.inputs[0].shape, weight->shape), Op::pass);
      if (plan_.kernels_->quantized_conv != nullptr && !layer.has_valid_band())
        return error(ErrorCode::limit_exceeded, "the padded rows of ", context.inputs[0].shape,
                     " are too large for a microcontroller");
      if (quantization_.is_quantized_layer(node_)) return add_quantized_layer(layer, Op::pass, op.activation);
      const auto call = op.prepare(context);
      if (!call.packing) return add_call(call, Op::traits, std::nullopt);
      if constexpr (std::is_same_v<Op, graph::Linear>) {
        if (options_.borrows_weights && can_read_in_place(*weight))
          return add_call(prepare_unpacked_linear(op, context, *weight), Op::traits, Location());
      }
      return add_call(call, Op::traits, use_packed_weight(*weight, *call.packing));
    } else {
      return add_call(op.prepare(context), Op::traits,
                      Op::traits.has_size_input ? std::optional(Location()) : std::nullopt);
    }
  }

  Status add_quantized_layer(const backend::micro::Layer& layer, backend::ConvPass pass, Activation activation) {
    using backend::micro::Storage;
    const Node& node = graph_.nodes[node_];
    const backend::micro::QuantizedLayer quantized = quantization_.describe_layer(node_, layer, activation);
    const QuantizedWeights weights(graph_, node, quantized, pass);
    const Index channels = layer.spec.out_channels, output_size = layouts_[node_].shape.numel();
    const auto write_levels = [weights](float* target) { return weights.write_levels(target); };
    const auto write_affine = [weights](float* target) { return weights.write_scales_and_offsets(target); };
    const Location levels = options_.borrows_weights && pass == backend::ConvPass::forward
                                ? Location{.borrowed = reinterpret_cast<const char*>(weights.get_stored_levels())}
                                : add_upload(layer.spec.weight_size(), write_levels);
    const Location affine = add_upload(2 * channels * Index{sizeof(float)}, write_affine);
    const Location input = use_value(node.inputs[0]);
    locations_[node_] =
        reserve_now(quantized.output_storage == Storage::levels ? graph::TensorType{{output_size + 1}, DType::uint8}
                                                                : layouts_[node_]);
    is_computed_[node_] = true;
    const auto run = [quantized, channels](const backend::Kernels& kernels, const graph::Buffers& b) {
      const auto* weight_levels = static_cast<const std::int8_t*>(b.inputs[1]);
      kernels.quantized_conv(
          quantized, {b.inputs[0], weight_levels, b.get_input(2), b.get_input(2) + channels, b.output}, b.scratch);
    };
    const Index band_floats = quantized.needs_band() ? divide_up(layer.get_band_size(), sizeof(float)) : 0;
    add_step(run, {input, levels, affine}, locations_[node_], {band_floats}, 0);
    return {};
  }

  /// `second_input`, if given, replaces the node's own.
  template <class Run>
  Status add_call(const graph::KernelCall<Run>& call, const graph::Traits& traits,
                  std::optional<Location> second_input) {
    const Node& node = graph_.nodes[node_];
    std::vector<Location> inputs;
    for (std::size_t k = 0; k < node.inputs.size(); ++k)
      inputs.push_back(k == 1 && second_input ? *second_input : use_value(node.inputs[k]));
    const bool is_in_place = traits.can_run_in_place && layouts_[node.inputs[0]].shape == layouts_[node_].shape &&
                             can_overwrite(node.inputs[0]);
    locations_[node_] = is_in_place ? inputs[0] : reserve_now(layouts_[node_]);
    is_computed_[node_] = true;
    add_step(call.run, std::move(inputs), locations_[node_], call.scratch, call.auxiliary_size);
    if (is_layer(node.op)) plan_.steps_.back().layer_input_size = layouts_[node.inputs[0]].shape.numel();
    return {};
  }

  /// A kernel's output that only this node reads; or a state that only this node reads, and that it replaces.
  bool can_overwrite(Index value) const {
    const auto* input = graph_.find_op<graph::Input>(value);
    const bool is_replaced_state =
        input != nullptr && input->is_state && graph_.find_output(input->input_name) == node_;
    return reader_counts_[value] == 1 && (is_computed_[value] || is_replaced_state);
  }

  void add_step(decltype(Plan::Step::run) run, std::vector<Location> inputs, Location output,
                backend::ScratchSize scratch, Index auxiliary_size) {
    scratch = {round_up(scratch.shared, 16), round_up(scratch.per_worker, 16), scratch.workers};
    const auto reserve = [this](Index floats) {
      return floats > 0 ? arena_.reserve(floats, get_time(), get_time()) : Node::absent;
    };
    const Index scratch_block = reserve(scratch.shared + scratch.workers * scratch.per_worker);
    plan_.steps_.push_back(
        {node_, std::move(run), std::move(inputs), output, scratch, scratch_block, reserve(auxiliary_size)});
  }

  Location add_copy(const graph::Layout& layout, Location source, Location target) {
    const graph::StridedCopy copy(layout, 0, graph::Layout::make_dense(layout), 0);
    add_step(
        [copy](const backend::Kernels& kernels, const graph::Buffers& b) { copy.run(kernels, b.inputs[0], b.output); },
        {source}, target, {}, 0);
    return target;
  }

  void add_output(const graph::Output& output) {
    const std::vector<Port>& inputs = plan_.inputs_;
    const graph::Layout& layout = layouts_[output.value];
    const Port* state = find_port(inputs, output.name);
    if (state != nullptr && !state->is_state) state = nullptr;
    Location location = use_value(output.value);
    const bool is_updated_in_place = state != nullptr && location.block == state->location.block;
    // An output that lies in a state's memory would change when the states are updated.
    const auto holds_output = [&](const Port& input) {
      return input.is_state && input.location.block == location.block;
    };
    const bool is_constant = location.borrowed != nullptr || arena_.is_constant(location.block);
    if (is_constant || (!is_updated_in_place && std::ranges::any_of(inputs, holds_output)))
      location = add_copy(layout, location, reserve_now(layout));
    plan_.outputs_.push_back({output.name, layout, state != nullptr, location});
  }

  void add_state_update(const Port& output) {
    if (!output.is_state) return;
    const Location state = find_port(plan_.inputs_, output.name)->location;
    if (state.block != output.location.block) add_copy(graph::Layout::make_dense(output.type), output.location, state);
  }

  struct PackedWeight {
    const void* data;
    backend::ConvPlan::PackingKey key;
    Location location;
  };

  const Graph& graph_;
  std::vector<graph::Layout> layouts_;
  Arena& arena_;
  const PlanOptions& options_;
  std::vector<Index> reader_counts_ = graph_.count_readers();
  std::vector<Location> locations_;
  std::vector<bool> is_computed_;  ///< by a kernel, into memory of its own
  std::vector<PackedWeight> packed_weights_;
  GraphQuantization quantization_;
  Plan plan_;
  Index node_ = 0;
};

VISOR_API Result<Plan> make_plan(const Graph& graph, const backend::Kernels& kernels, Arena& arena,
                                 const PlanOptions& options) {
  std::vector<graph::Layout> layouts = VISOR_TRY(infer_layouts(graph, options.size));
  return Planner(graph, std::move(layouts), kernels, arena, options).make_plan();
}
#endif

}  // namespace visor::runtime
