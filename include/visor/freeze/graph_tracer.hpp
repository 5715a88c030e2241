// Records the ops of one forward pass, and notices when the module uses its inputs' values in any other way.
#pragma once

#include "visor/core/host.hpp"

#include <map>
#include <ranges>
#include <set>

#include "visor/graph/graph.hpp"
#include "visor/tensor/copy.hpp"
#include "visor/tensor/observer.hpp"
#include "visor/tensor/trace.hpp"

namespace visor::runtime::detail {

/// A tensor is known by the elements that it refers to. One that does not come from an input is a constant.
class GraphTracer : visor::detail::Tracer, visor::detail::AccessObserver, visor::detail::OpObserver {
 public:
  /// An image's new size may be that of an earlier image, or a multiple of its own; `prefers_factors` says which to
  /// guess.
  explicit GraphTracer(bool prefers_factors) : prefers_factors_(prefers_factors) {
    Tracer::current = this;
    AccessObserver::current = this;
  }
  GraphTracer(const GraphTracer&) = delete;
  GraphTracer& operator=(const GraphTracer&) = delete;
  ~GraphTracer() override {
    Tracer::current = nullptr;
    AccessObserver::current = nullptr;
  }

  void add_input(const graph::Input& input, const Tensor& value) { add_value({input}, value); }

  /// The graph owns copies of its constants.
  Result<graph::Graph> finish(const std::vector<std::pair<std::string, Tensor>>& outputs) {
    if (violation_ != nullptr) return error(ErrorCode::unsupported, "freeze: the module ", violation_);
    for (const auto& [name, output] : outputs) {
      const Index value = find_value(output);
      if (value == absent)
        return error(ErrorCode::unsupported, "freeze: '", name, "' does not come from the input by visor's own ops");
      graph_.outputs.push_back({name, value});
    }
    return graph_;
  }

 private:
  using Storage = visor::detail::Storage;
  static constexpr Index absent = graph::Node::absent;

  void trace_op(const graph::Op& op, std::span<const Tensor* const> inputs, const Tensor& output) override {
    for (const Tensor* x : inputs) check_is_traced(*x);
    if (std::ranges::none_of(inputs, [this](const Tensor* x) { return find_value(*x) != absent; })) return;
    graph::Node node = {op};
    for (const Tensor* x : inputs) node.inputs.push_back(x->defined() ? find_or_add_constant(*x) : absent);
    if (auto* resize = std::get_if<graph::Resize>(&node.op)) generalize_size(*resize, node, inputs[0]->shape());
    if (const auto* slice = std::get_if<graph::Slice>(&op)) {  // a crop to the input image's size follows that size
      const Shape& image = values_[0].shape();
      const bool is_side = output.dim() == 4 && image.rank() == 4 && (slice->axis == 1 || slice->axis == 2);
      if (is_side && slice->count == image[slice->axis]) node.inputs.push_back(0);
    }
    add_value(node, output);
  }

  /// An op hides this observer while it runs.
  bool is_inside_op() const {
    const OpObserver* observer = OpObserver::innermost;
    while (observer != nullptr && observer != this) observer = observer->outer;
    return observer == nullptr;
  }
  bool depends_on_input(const Tensor& x) const { return x.defined() && dependent_.contains(x.impl().storage); }

  void note_access(const Tensor& x) override {
    if (!is_inside_op() && depends_on_input(x))
      violation_ =
          "reads values that depend on its input, as item(), at(), data() and to_vector() do, so it could "
          "branch on them; use where() and other ops";
  }
  void note_map(const Tensor& out, const std::array<const Tensor*, 3>& inputs) override {
    if (!is_inside_op() && depends_on_input(out)) violation_ = "writes in place to a tensor that depends on its input";
    if (std::ranges::any_of(inputs, [this](const Tensor* x) { return depends_on_input(*x); }))
      dependent_.insert(out.impl().storage);
  }
  void observe_op(const visor::detail::OpRun& run) override {
    if (std::ranges::none_of(run.inputs, [this](const Tensor& x) { return depends_on_input(x); })) return;
    for (const Tensor& result : run.results) {
      if (result.defined()) dependent_.insert(result.impl().storage);
    }
  }
  /// A value that depends on the input, but was not recorded, would be frozen as a constant.
  void check_is_traced(const Tensor& x) {
    if (depends_on_input(x) && find_value(x) == absent && violation_ == nullptr)
      violation_ = "uses a value from an op that cannot be frozen, such as one in place or in training mode";
  }

  Index add_value(const graph::Node& node, const Tensor& tensor) {
    const Index value = graph_.add_node(node.op, node.inputs);
    values_.push_back(tensor.detach());  // kept alive, so that its memory is not reused
    values_by_storage_[tensor.impl().storage.get()].push_back(value);
    if (graph_.find_op<graph::Constant>(value) == nullptr) dependent_.insert(tensor.impl().storage);
    return value;
  }

  /// The newest value with x's elements: among the constants, or among the rest.
  Index find_value(const Tensor& x, bool is_constant = false) const {
    const auto candidates = values_by_storage_.find(x.defined() ? x.impl().storage.get() : nullptr);
    if (candidates == values_by_storage_.end()) return absent;
    for (const Index value : std::views::reverse(candidates->second)) {
      const Tensor& known = values_[value];
      if ((graph_.find_op<graph::Constant>(value) != nullptr) == is_constant &&
          known.impl().offset == x.impl().offset && known.shape() == x.shape() && known.strides() == x.strides())
        return value;
    }
    return absent;
  }

  Index find_or_add_constant(const Tensor& x) {
    if (const Index known = std::max(find_value(x), find_value(x, true)); known != absent) return known;
    const auto copy = std::make_shared<const Tensor>(visor::detail::copy_of(x));
    return add_value({graph::Constant{x.shape(), x.dtype(), copy->read_bytes(), copy}}, x);
  }

  void generalize_size(graph::Resize& resize, graph::Node& node, const Shape& from) const {
    const Index factor = resize.size.height / from[1];
    const bool is_multiple =
        factor <= graph::Resize::max_factor && resize.size == Size2(factor * from[1], factor * from[2]);
    for (Index value = 0; value < std::ssize(values_) && !(is_multiple && prefers_factors_); ++value) {
      const Shape& shape = values_[value].shape();
      if (graph_.find_op<graph::Constant>(value) == nullptr && shape.rank() == 4 &&
          graph::get_image_size(shape) == resize.size)
        return node.inputs.push_back(value);
    }
    if (is_multiple) resize.factor = factor;
  }

  bool prefers_factors_;
  graph::Graph graph_;
  std::vector<Tensor> values_;
  std::map<const Storage*, std::vector<Index>> values_by_storage_;
  std::set<std::shared_ptr<Storage>> dependent_;
  const char* violation_ = nullptr;
};

}  // namespace visor::runtime::detail
