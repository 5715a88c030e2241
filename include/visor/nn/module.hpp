#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "visor/nn/forward_scope.hpp"
#include "visor/ops/in_place.hpp"
#include "visor/ops/views.hpp"

namespace visor {

using StateDict = std::map<std::string, Tensor>;

/// Copies each tensor of `source` to the one of the same name in `target`, or else copies nothing and names the first
/// that is missing, misshapen or unexpected.
VISOR_API Status copy_state(const StateDict& source, const StateDict& target);

/// Adds `part` to `whole`, with "prefix." before each name.
VISOR_API void add_state(StateDict& whole, const std::string& prefix, const StateDict& part);

namespace nn {

/// A function with parameters. A module of your own adds its parts and defines forward():
///
///   struct Net : nn::Module {
///     nn::Linear hidden = add("hidden", nn::Linear(4, 16)), out = add("out", nn::Linear(16, 2));
///     Tensor forward(const Tensor& x) const override { return out(relu(hidden(x))); }
///   };
///
/// Modules can be moved but not copied, as a copy would share its parameters. load_state_dict() copies the values.
class Module {
 public:
  Module() = default;
  Module(Module&& other) noexcept : node_(nullptr) { move_from(other); }
  /// Assigning to a layer that was added to a module replaces it there too.
  VISOR_API Module& operator=(Module&& other) noexcept;
  virtual ~Module() {
    if (has_extent_) detail::ModuleExtents::get_instance().erase_module(this);
  }

  virtual Tensor forward(const Tensor& x) const = 0;
  /// Calls forward(), names the layer in any exception, and rejects layers that were not passed to add().
  Tensor operator()(const Tensor& x) const {
    return run_as_layer([&] { return forward(x); });
  }

  /// Parameters and buffers. A tied one appears once, under its first name.
  VISOR_API std::vector<NamedParameter> named_parameters() const;
  VISOR_API std::vector<Tensor> parameters() const;
  Index parameter_count() const {
    Index count = 0;
    for (const Tensor& parameter : parameters()) count += parameter.numel();
    return count;
  }

  /// `false` freezes the module: gradients still pass through it, but none is made for its parameters.
  void requires_grad_(bool requires_grad) const {
    for (const Tensor& parameter : parameters()) parameter.requires_grad_(requires_grad);
  }
  /// Sets the mode of this module and of all that it has added. A module starts in training mode.
  void train(bool on = true) const { node_->set_training(on); }
  void eval() const { train(false); }
  bool is_training() const {
    if (!node_->is_training) return false;
    if (EvalMode::innermost == nullptr) return true;
    EvalMode::innermost->has_overridden_training_ = true;
    return false;
  }
  void zero_grad() const {
    for (const Tensor& parameter : parameters()) parameter.set_grad({});
  }

  /// The precision of this module and of all that it has added, which its device must have. Without one, a module
  /// follows set_cpu_precision() and set_cuda_precision().
  void set_precision(std::optional<Precision> precision) const {
    const NamedParameter* parameter = node_->find_first_parameter();
    if (precision) check_precision(parameter != nullptr ? parameter->value.device() : Device::cpu, *precision).value();
    node_->set_precision(precision);
  }
  std::optional<Precision> get_precision() const { return node_->precision; }

  /// Moves the parameters in place, so optimisers that hold them follow. Gradients are dropped.
  VISOR_API void to(Device device) const;

  /// Views of the parameters, with PyTorch's names and axis order. A tied one appears under each name.
  VISOR_API StateDict state_dict() const;
  Status load_state_dict(const StateDict& state) const { return copy_state(state, state_dict()); }

 protected:
  /// The handle that this returns rejects assignment, since the module would keep the old tensor.
  VISOR_API Tensor add_parameter(const std::string& name, const Tensor& value, bool is_kernel = false);
  Tensor add_buffer(const std::string& name, const Tensor& value) {
    return register_tensor({name, value, false, true});
  }
  /// An undefined tensor that rejects assignment too, for a parameter that the module's options leave out.
  Tensor omit_parameter() const { return Tensor().pin(node_->pin_token); }

  /// Makes the child's parameters part of this module, as "name.weight" and so on, and hands the child back.
  template <class Child, class Self>
  Child add(this Self& self, const std::string& name, Child child) {
    static_cast<Module&>(self).register_child(name, child, std::addressof(self) + 1);
    return child;  // NOLINT(bugprone-return-const-ref-from-parameter): only if the caller names a reference type
  }

  /// What operator() does around forward(). The built-in layers use it in forward() itself.
  template <class Body>
  std::invoke_result_t<const Body&> run_as_layer(const Body& body) const {
    require(node_ != nullptr, "Module: a moved-from module was called; keep the layer that add() returns");
    const detail::ForwardScope scope(*node_, this);
    const backend::PrecisionScope precision_scope(node_->precision);
    try {
      return body();
    } catch (const detail::LayerException&) {
      throw;
    } catch (const Exception& exception) {
      const std::string path = node_->get_path();
      if (path.empty()) throw;
      throw detail::LayerException(text("layer '", path, "': ", exception.what()));
    }
  }

 private:
  std::vector<NamedParameter> collect_parameters() const {
    std::vector<NamedParameter> parameters;
    if (node_) node_->collect_parameters("", parameters);
    return parameters;
  }
  VISOR_API Tensor register_tensor(const NamedParameter& parameter);
  VISOR_API void register_child(const std::string& name, const Module& child, const void* object_end);
  VISOR_API void move_from(Module& other) noexcept;
  /// A moved-from member keeps its slot for the next assignment.
  bool has_slot() const { return slot_.get_child() != nullptr && (!node_ || slot_.get_child() == node_.get()); }
  VISOR_API void check_names_are_new(const std::vector<NamedParameter>& parameters) const;

  std::shared_ptr<detail::ModuleNode> node_ = std::make_shared<detail::ModuleNode>();
  mutable detail::ChildSlot slot_;  ///< add() also takes a const reference
  bool has_extent_ = false;
};

#ifdef VISOR_DEFINITIONS
VISOR_API void Module::move_from(Module& other) noexcept {
  slot_ = other.has_slot() ? other.slot_ : detail::ChildSlot();
  other.slot_ = slot_.is_moving_with_parent(&other, this) ? detail::ChildSlot() : slot_;
  node_ = std::move(other.node_);
  if (!node_) return;
  node_->move_order = detail::ModuleNode::next_order++;
  node_->pin_token->record_move(&other, this);
}

VISOR_API Module& Module::operator=(Module&& other) noexcept {
  if (this == &other) return *this;
  const detail::ChildSlot own_slot = has_slot() ? slot_ : detail::ChildSlot();
  const std::shared_ptr<detail::ModuleNode> replaced = node_;
  move_from(other);
  if (own_slot.get_child() != nullptr) {
    if (slot_.get_child() == own_slot.get_child()) other.slot_ = {};  // `other` was a temporary holder of this layer
    if (slot_.get_child() != nullptr) slot_.set_child(nullptr);
    slot_ = own_slot;
    slot_.set_child(node_);
  }
  if (replaced) {
    replaced->pin_token = nullptr;  // the derived class assigns its members next
    replaced->entries.clear();
  }
  return *this;
}

VISOR_API std::vector<NamedParameter> Module::named_parameters() const {
  std::vector<NamedParameter> unique;
  std::set<const detail::TensorData*> seen;
  for (NamedParameter& parameter : collect_parameters()) {
    if (seen.insert(&parameter.value.impl()).second) unique.push_back(std::move(parameter));
  }
  return unique;
}

VISOR_API Tensor Module::add_parameter(const std::string& name, const Tensor& value, bool is_kernel) {
  require(value.is_leaf(), "add_parameter: '", name,
          "' is the result of an op; detach() it for an independent parameter, or apply the op in forward()");
  const Tensor parameter = value.is_contiguous() ? value : detail::copy_of(value);
  return register_tensor({name, parameter.requires_grad_(), is_kernel});
}

VISOR_API Tensor Module::register_tensor(const NamedParameter& parameter) {
  check_names_are_new({parameter});
  node_->entries.push_back({parameter});
  return parameter.value.pin(node_->pin_token);
}

VISOR_API void Module::register_child(const std::string& name, const Module& child, const void* object_end) {
  require(child.node_ && !child.node_->contains(*node_), "add: '", name, "' is moved-from, or contains this module");
  std::vector<NamedParameter> parameters;
  child.node_->collect_parameters(name, parameters);
  check_names_are_new(parameters);
  child.slot_ = {node_, node_->entries.size()};
  node_->entries.push_back({{name, {}}});
  child.slot_.set_child(child.node_);
  detail::ModuleExtents::get_instance().insert_module(this, object_end);
  has_extent_ = true;
}

VISOR_API void Module::check_names_are_new(const std::vector<NamedParameter>& parameters) const {
  const bool was_listed = node_->was_listed;
  for (const NamedParameter& known : collect_parameters()) {
    for (const NamedParameter& parameter : parameters) {
      require(known.name != parameter.name, "Module: there is already a parameter '", known.name, "'");
    }
  }
  node_->was_listed = was_listed;
}

VISOR_API std::vector<Tensor> Module::parameters() const {
  std::vector<Tensor> values;
  for (const NamedParameter& parameter : named_parameters()) {
    if (!parameter.is_buffer) values.push_back(parameter.value);
  }
  return values;
}

VISOR_API void Module::to(Device device) const {
  if (node_ && node_->precision) check_precision(device, *node_->precision).value();
  for (const NamedParameter& parameter : named_parameters()) {
    if (parameter.value.device() == device) continue;
    parameter.value.set_grad({});
    detail::TensorData moved = detail::on_device(parameter.value, device).impl();
    moved.node = parameter.value.impl().node;
    parameter.value.impl() = std::move(moved);
  }
}

VISOR_API StateDict Module::state_dict() const {
  StateDict state;
  for (const auto& [name, value, is_kernel, is_buffer] : collect_parameters()) {
    state[name] =
        is_kernel ? permute(value.detach(), value.dim() == 3 ? Shape{0, 2, 1} : Shape{0, 3, 1, 2}) : value.detach();
  }
  return state;
}
#endif

}  // namespace nn
#ifdef VISOR_DEFINITIONS
VISOR_API Status copy_state(const StateDict& source, const StateDict& target) {
  for (const auto& [name, tensor] : target) {
    const auto found = source.find(name);
    if (found == source.end()) return error(ErrorCode::invalid_data, "tensor '", name, "' is missing");
    if (found->second.shape() != tensor.shape()) {
      return error(ErrorCode::invalid_data, "tensor '", name, "' has shape ", found->second.shape(), ", expected ",
                   tensor.shape());
    }
  }
  for (const auto& [name, tensor] : source) {
    if (!target.contains(name)) return error(ErrorCode::invalid_data, "tensor '", name, "' is not part of this model");
  }
  for (const auto& [name, tensor] : target) copy_(tensor.detach(), source.at(name).detach());
  return {};
}

VISOR_API void add_state(StateDict& whole, const std::string& prefix, const StateDict& part) {
  for (const auto& [name, tensor] : part) whole[text(prefix, ".", name)] = tensor;
}
#endif

}  // namespace visor
