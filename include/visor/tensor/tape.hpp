// The tape. Each op that reads a tensor which requires a gradient adds a node that can turn the gradient of its result
// into the gradients of its inputs. backward.hpp runs the nodes in reverse.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "visor/tensor/copy.hpp"
#include "visor/tensor/observer.hpp"

namespace visor {

namespace detail {
inline thread_local bool tape_is_on = true;
/// Set by gradcheck, whose perturbed inputs must not reach a layer's running statistics.
inline thread_local bool is_checking_gradients = false;
}  // namespace detail

/// Turns the tape on or off on this thread until the end of the scope.
class GradMode {
 public:
  explicit GradMode(bool is_enabled) : was_on_(std::exchange(detail::tape_is_on, is_enabled)) {}
  GradMode(const GradMode&) = delete;
  GradMode& operator=(const GradMode&) = delete;
  ~GradMode() { detail::tape_is_on = was_on_; }

 private:
  bool was_on_;
};

struct NoGrad : GradMode {
  NoGrad() : GradMode(false) {}
};

/// needs[i] says whether input i needs its gradient.
using Needs = std::vector<bool>;
/// One per input, in its shape, as float32. Those that are not needed may be undefined.
using Gradients = std::vector<Tensor>;
using GradientRule = std::function<Gradients(const Tensor& dy, const Needs& needs)>;

/// How often an op can be differentiated. For `all`, its rule must be made of differentiable ops on dy and on Saved
/// tensors that were not detached. Otherwise differentiating its gradient is an error.
enum class Derivatives { first, all };

namespace detail {

/// The gradient rule of an op that reads a small part of its one input. It adds that part's gradient to `total`, which
/// is dense, so a loop of such ops takes time in proportion to what they read.
using ScatterRule = std::function<void(const Tensor& dy, const Tensor& total)>;

struct Node {
  struct Input {
    std::shared_ptr<Node> node;  ///< null if the input needs no gradient
    Shape shape;
  };

  /// The dense tensor that a chain of views starts from, and the position of its first element.
  struct ViewBase {
    Input input;
    const Storage* storage;
    Index offset;
  };

  const char* op = nullptr;  ///< null for a leaf
  std::optional<ViewBase> view_base;
  std::vector<Input> inputs;
  GradientRule rule;
  Derivatives derivatives = Derivatives::all;
  /// Faster forms of `rule` for a first derivative. The second adds to the gradient of view_base directly.
  ScatterRule scatter_rule, base_scatter_rule;
  /// A node is always made after its inputs, so falling order is a valid order for backward().
  std::uint64_t order = next_order++;

  bool requires_grad = true;  ///< false for a frozen leaf
  Tensor grad;                ///< a leaf's gradient so far
  std::mutex mutex;           ///< guards `grad` and the rules, as several threads may run backward() through one node

  std::atomic<bool> has_optimizer = false;  ///< whether this leaf was ever passed to an optimiser

  Node() = default;
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  /// Frees the chain behind it in a loop; recursion would overflow the stack on a long tape.
  VISOR_API ~Node();

  static inline std::atomic<std::uint64_t> next_order = 0;
};

inline bool is_tracked(const Tensor& x) { return tape_is_on && x.defined() && x.requires_grad(); }

/// If an input is tracked, gives `output`, a new handle, a node with no rule yet.
VISOR_API void attach_node(const char* op, std::span<const Tensor* const> inputs, const Tensor& output);
#ifdef VISOR_DEFINITIONS
VISOR_API Node::~Node() {
  thread_local std::vector<std::shared_ptr<Node>>* waiting = nullptr;
  std::vector<std::shared_ptr<Node>> own;
  if (waiting == nullptr) waiting = &own;
  for (Input& input : inputs) waiting->push_back(std::move(input.node));
  if (view_base) waiting->push_back(std::move(view_base->input.node));
  rule = nullptr;  // it holds the saved inputs' nodes too
  scatter_rule = nullptr;
  if (waiting != &own) return;
  while (!own.empty()) {
    const std::shared_ptr<Node> last = std::move(own.back());
    own.pop_back();
  }
  waiting = nullptr;
}

VISOR_API void attach_node(const char* op, std::span<const Tensor* const> inputs, const Tensor& output) {
  if (std::ranges::none_of(inputs, [](const Tensor* input) { return is_tracked(*input); })) return;
  auto node = std::make_shared<Node>();
  node->op = op;
  node->inputs.reserve(inputs.size());
  for (const Tensor* input : inputs)
    node->inputs.push_back(is_tracked(*input) ? Node::Input{input->impl().node, input->shape()} : Node::Input{});
  output.impl().node = std::move(node);
}
#endif

}  // namespace detail

/// Puts an op of your own on the tape. `op` is a string literal.
template <class Rule>
Tensor record(const char* op, const std::vector<Tensor>& inputs, Tensor result, Rule rule,
              Derivatives derivatives = Derivatives::first) {
  if (std::ranges::none_of(inputs, detail::is_tracked)) return result;
  std::vector<const Tensor*> pointers;
  for (const Tensor& input : inputs) pointers.push_back(&input);
  Tensor tracked = result.detach();
  detail::attach_node(op, pointers, tracked);
  tracked.impl().node->rule = std::move(rule);
  tracked.impl().node->derivatives = derivatives;
  return tracked;
}

/// A value that a gradient rule keeps. Reading it fails if it has been overwritten since. Writes through an earlier
/// mutable_data() span cannot be detected, so such a tensor is copied.
class Saved {
 public:
  explicit Saved(const Tensor& x) {
    if (!x.defined()) return;
    value_ = x.detach();
    node_ = x.impl().node;
    version_ = x.impl().storage->version();
    if (detail::tape_is_on && x.impl().storage->is_exposed()) snapshot_ = detail::copy_of(x);
  }

  /// For the rule of the op that made y, whose node would otherwise own itself.
  static Saved make_for_output(const Tensor& y) {
    Saved saved(y);
    saved.output_node_ = std::exchange(saved.node_, nullptr);
    return saved;
  }

  /// While a gradient's own graph is being made, the result is on the tape as the saved tensor was.
  Tensor operator*() const {
    const Tensor& value = get_value();
    if (!detail::tape_is_on || !value.defined()) return value;
    Tensor tracked = value.detach();
    tracked.impl().node = node_ ? node_ : output_node_.lock();
    return tracked;
  }
  /// Always off the tape.
  const Tensor* operator->() const { return &get_value(); }

 private:
  const Tensor& get_value() const {
    if (value_.defined() && value_.impl().storage->version() != version_) {
      fail("backward: a tensor of shape ", value_.shape(),
           " was changed after the forward pass used it; call backward() before step()");
    }
    return snapshot_.defined() ? snapshot_ : value_;
  }

  Tensor value_, snapshot_;
  std::shared_ptr<detail::Node> node_;
  std::weak_ptr<detail::Node> output_node_;
  std::uint64_t version_ = 0;
};

inline bool Tensor::requires_grad() const { return impl().node && impl().node->requires_grad; }

/// Whether no op on the tape made this tensor.
inline bool Tensor::is_leaf() const { return !impl().node || impl().node->op == nullptr; }

#ifdef VISOR_DEFINITIONS
/// Makes this tensor a leaf whose gradient backward() collects, or freezes it.
VISOR_API Tensor Tensor::requires_grad_(bool requires_grad) const {
  std::shared_ptr<detail::Node>& node = impl().node;
  require(!requires_grad || dtype() == DType::float32, "requires_grad_: a leaf must be float32, found ",
          name_of(dtype()));
  if (!node) node = std::make_shared<detail::Node>();
  require(node->op == nullptr, "requires_grad_: this tensor is the result of an op; detach() it first");
  node->requires_grad = requires_grad;
  return *this;
}

/// A leaf's gradient, summed over the backward() calls so far. Undefined before the first.
VISOR_API Tensor Tensor::grad() const {
  const std::shared_ptr<detail::Node>& node = impl().node;
  if (!node) return {};
  require(node->op == nullptr, "grad: this tensor is the result of ", node->op,
          ", and only leaves keep a gradient; call requires_grad_() after that op, not before it");
  const std::scoped_lock lock(node->mutex);
  return node->grad;
}

/// `{}` clears it.
VISOR_API void Tensor::set_grad(const Tensor& gradient) const {
  if (!gradient.defined() && !impl().node) return;
  require(impl().node && impl().node->op == nullptr, "set_grad: call requires_grad_() first");
  detail::common_device("set_grad", *this, gradient);
  if (gradient.defined() && gradient.shape() != shape()) {
    fail("set_grad: expected shape ", shape(), ", found ", gradient.shape());
  }
  const std::scoped_lock lock(impl().node->mutex);
  impl().node->grad = gradient.defined() ? detail::copy_as(gradient, DType::float32) : gradient;
}

VISOR_API Tensor Tensor::to(Device target) const {
  if (device() == target) return *this;
  return record(
      "to", {*this}, detail::on_device(*this, target),
      [home = device()](const Tensor& dy, const Needs&) { return Gradients{dy.to(home)}; }, Derivatives::all);
}
#endif

}  // namespace visor
