// A pilot's networks, planned from its file: the Model of a loaded Pilot, and what the source export writes out.
#pragma once

#include "visor/core/parallel.hpp"
#include "visor/runtime/kernel_choice.hpp"
#include "visor/runtime/pilot_layout.hpp"
#include "visor/runtime/planner.hpp"
#include "visor/runtime/preprocessing.hpp"

namespace visor::runtime {

class PlannedModel {
 public:
  /// Plans the networks, and runs their stored examples. With `borrows_weights`, the file's bytes must outlive it.
  VISOR_API static Result<PlannedModel> load(StoredModel& file, const Options& options, bool borrows_weights);

  const PilotLayout& get_layout() const { return layout_; }
  std::uint8_t* get_arena() const { return reinterpret_cast<std::uint8_t*>(arena.get_variables().data()); }
  void run_goggles() const { run_plan(goggles); }
  void run_preprocessing() const { run_plan(preprocessing); }
  void run_policy() const { run_plan(policy); }

  PilotSpec spec;
  Arena arena;
  Plan goggles, preprocessing, policy;  ///< they run in turn; the first may have no steps

 private:
  void run_plan(const Plan& plan) const {
    const UseThreads scope(threads_);
    plan.run();
  }

  VISOR_API Status plan_networks(StoredModel& file, const backend::Kernels& kernels, bool borrows_weights);
  VISOR_API Status plan_goggles(const Graph& graph, const backend::Kernels& kernels, const PlanOptions& options);
  VISOR_API void fill_layout();

  Index threads_ = 1;
  Index view_block_ = 0;
  std::size_t scores_port_ = 0;
  std::vector<Index> pending_blocks_;  ///< for each extra input: its values, and then its flag

  PilotLayout layout_ = {};  ///< its spans point into spec, the ports' names and these vectors, which a move keeps
  std::vector<Region> frame_stacks_, states_;
  std::vector<NamedRegion> outputs_;
  std::vector<ExtraInput> extra_inputs_;
};

#ifdef VISOR_DEFINITIONS
VISOR_API Result<PlannedModel> PlannedModel::load(StoredModel& file, const Options& options, bool borrows_weights) {
  const backend::Kernels& kernels = *VISOR_TRY(choose_kernels(options));
  PlannedModel model;
  const UseThreads scope(model.threads_ = options.threads);
  VISOR_TRY(model.plan_networks(file, kernels, borrows_weights));
  VISOR_TRY(model.arena.lay_out());
  if (const Status taken = model.arena.take(options.arena); !taken)
    return file.add_alignment_hint(taken.error(), borrows_weights);
  VISOR_TRY(check_heap(get_binding_heap_bytes(model.policy.get_end_time())));
  for (Plan* plan : {&model.goggles, &model.preprocessing, &model.policy}) VISOR_TRY(plan->bind(model.arena));
  if (model.layout_.view_size != 0) VISOR_TRY(file.check_example(schema::frozen::goggles, model.goggles));
  VISOR_TRY(file.check_example(schema::frozen::policy, model.policy));
  model.fill_layout();
  model.layout_.checksum = file.get_checksum();
  return model;
}

VISOR_API Status PlannedModel::plan_networks(StoredModel& file, const backend::Kernels& kernels, bool borrows_weights) {
  PlanOptions options = {.borrows_weights = borrows_weights};
  if (file.has_graph(schema::frozen::goggles)) {
    const Graph graph = VISOR_TRY(file.read_graph(schema::frozen::goggles));
    VISOR_TRY(plan_goggles(graph, kernels, options));
    options.start_time = goggles.get_end_time();
  }
  const Graph graph = VISOR_TRY(file.read_graph(schema::frozen::policy));
  const std::vector<graph::Layout> layouts = VISOR_TRY(infer_layouts(graph));
  scores_port_ = VISOR_TRY(find_scores_output(graph, layouts));
  spec = VISOR_TRY(PilotSpec::read(file, layouts[graph.outputs[scores_port_].value].shape.numel()));

  const bool takes_frames = layouts[0].shape.rank() == 4;
  const bool keeps_pixels = takes_frames && GraphQuantization(graph, kernels).can_take_pixels();
  if (takes_frames) layout_.frame_size = graph::get_image_size(layouts[0].shape);
  const Graph first_steps = VISOR_TRY(make_preprocessing_graph(spec, layouts[0], layout_.view_size, keeps_pixels));
  preprocessing = VISOR_TRY(make_plan(first_steps, kernels, arena, options));
  options.start_time = preprocessing.get_end_time();
  options.first_input = preprocessing.get_outputs()[0].location;
  options.takes_pixels = keeps_pixels;
  policy = VISOR_TRY(make_plan(graph, kernels, arena, options));
  for (const Port& port : std::span(policy.get_inputs()).subspan(1)) {
    if (port.type.dtype != DType::float32)
      return error(ErrorCode::unsupported, "the policy's input '", port.name, "' must be float32, found ", port.type);
    if (!port.is_state) pending_blocks_.push_back(arena.reserve_bytes(port.type.get_byte_count() + 1));
  }
  return {};
}

VISOR_API Status PlannedModel::plan_goggles(const Graph& graph, const backend::Kernels& kernels,
                                            const PlanOptions& options) {
  goggles = VISOR_TRY(make_plan(graph, kernels, arena, options));
  const graph::TensorType& type = goggles.get_inputs()[0].type;
  const Size2 size = graph::get_image_size(type.shape);
  if (goggles.get_inputs().size() != 1 || type != graph::TensorType{{1, size.height, size.width, 3}} ||
      goggles.get_outputs()[0].type != type || std::max(size.height, size.width) > Frame::max_side)
    return error(ErrorCode::invalid_data, "the goggles must turn one RGB picture into another, found ", type, " to ",
                 goggles.get_outputs()[0].type);
  layout_.view_size = size;
  view_block_ = arena.reserve_bytes(type.shape.numel());
  return {};
}

VISOR_API void PlannedModel::fill_layout() {
  const auto get_offset = [this](const void* data) { return static_cast<const std::uint8_t*>(data) - get_arena(); };
  const auto get_region = [&](const Port& port) { return Region{get_offset(port.data), port.type.get_byte_count()}; };
  for (const Port& port : preprocessing.get_inputs()) {
    if (port.is_state) frame_stacks_.push_back(get_region(port));
  }
  for (const Port& port : std::span(policy.get_inputs()).subspan(1)) {
    if (port.is_state) {
      states_.push_back(get_region(port));
      continue;
    }
    const Index offset = get_offset(arena.at(pending_blocks_[extra_inputs_.size()]));
    const Index byte_count = port.type.get_byte_count();
    extra_inputs_.push_back({port.name, {offset, byte_count}, {offset + byte_count, 1}, get_region(port)});
  }
  for (const Port& port : policy.get_outputs()) {
    if (port.type.dtype == DType::float32) outputs_.push_back({port.name, get_region(port)});
  }
  if (layout_.view_size != 0) {
    layout_.view = {get_offset(arena.at(view_block_)), goggles.get_inputs()[0].type.shape.numel()};
    layout_.goggles_input = get_region(goggles.get_inputs()[0]);
    layout_.goggles_output = get_region(goggles.get_outputs()[0]);
  }
  layout_.observation = get_region(preprocessing.get_inputs()[0]);
  layout_.scores = get_region(policy.get_outputs()[scores_port_]);
  layout_.frame_stacks = frame_stacks_;
  layout_.states = states_;
  layout_.outputs = outputs_;
  layout_.extra_inputs = extra_inputs_;
  layout_.crop = spec.crop;
  layout_.channels = spec.channels;
  layout_.step_time = spec.step_time;
  layout_.limits = spec.limits;
  layout_.velocities = spec.velocities;
  layout_.low = spec.low;
  layout_.high = spec.high;
}
#endif

}  // namespace visor::runtime
