// The tree of a module's parameters and children. Its nodes are shared, so modules can move while parents track them.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "visor/tensor/tape.hpp"

namespace visor::nn {

struct NamedParameter {
  std::string name;
  Tensor value;
  bool is_kernel = false;  ///< a convolution's weight, whose last axis PyTorch has second
  bool is_buffer = false;  ///< stored and moved with the rest, but never learnt
};

}  // namespace visor::nn

namespace visor::detail {

inline std::string join_names(const std::string& prefix, const std::string& name) {
  return prefix.empty() || name.empty() ? prefix + name : prefix + "." + name;
}

struct ModuleNode {
  /// A parameter or, if `child` is set, a child module called parameter.name.
  struct Entry {
    nn::NamedParameter parameter;
    std::shared_ptr<ModuleNode> child = {};
  };

  std::vector<Entry> entries;
  /// The node that last added this one, and the name that it gave.
  std::weak_ptr<ModuleNode> parent;
  std::string name;
  /// While this lives, the module's parameter handles reject assignment; see Tensor::pin().
  std::shared_ptr<Relocation> pin_token = std::make_shared<Relocation>();
  std::atomic<bool> is_training = true;
  std::optional<Precision> precision;
  /// Whether the parameters have been listed, as optimising, saving, loading and freezing all do.
  std::atomic<bool> was_listed = false;
  /// A member is constructed, or moved into its owner, after the owner's Module base is constructed.
  std::uint64_t construction_order = next_order++, move_order = construction_order;

  static inline std::atomic<std::uint64_t> next_order = 0;

  /// Appends the subtree's parameters in registration order. A tied parameter appears under each of its names.
  VISOR_API void collect_parameters(const std::string& prefix, std::vector<nn::NamedParameter>& parameters);

  /// Null if the subtree has no parameter or buffer.
  const nn::NamedParameter* find_first_parameter() const {
    for (const Entry& entry : entries) {
      const nn::NamedParameter* parameter = entry.child ? entry.child->find_first_parameter() : &entry.parameter;
      if (parameter != nullptr) return parameter;
    }
    return nullptr;
  }

  /// Whether each parameter of the subtree is frozen or has an optimiser.
  VISOR_API bool is_frozen_or_optimized() const;

  VISOR_API bool contains(const ModuleNode& node) const;

  void set_training(bool value) {
    is_training = value;
    for (const Entry& entry : entries) {
      if (entry.child) entry.child->set_training(value);
    }
  }

  void set_precision(std::optional<Precision> value) {
    precision = value;
    for (const Entry& entry : entries) {
      if (entry.child) entry.child->set_precision(value);
    }
  }

  /// Such as "encoder.2"; empty for a root.
  VISOR_API std::string get_path() const;
};

/// The entry that add() made for a layer. It belongs to the variable that holds the layer, so a layer that is assigned
/// to that variable takes over the name.
struct ChildSlot {
  std::weak_ptr<ModuleNode> parent;
  std::size_t index = 0;

  /// Null if the parent was destroyed or replaced.
  ModuleNode* get_child() const {
    const std::shared_ptr<ModuleNode> owner = parent.lock();
    return owner && index < owner->entries.size() ? owner->entries[index].child.get() : nullptr;
  }

  /// A null `child` leaves the slot without parameters.
  VISOR_API void set_child(const std::shared_ptr<ModuleNode>& child) const;

  bool is_moving_with_parent(const void* source, const void* target) const {
    const std::shared_ptr<ModuleNode> owner = parent.lock();
    return owner && owner->pin_token && owner->pin_token->includes_move(source, target);
  }
};

#ifdef VISOR_DEFINITIONS
VISOR_API void ModuleNode::collect_parameters(const std::string& prefix, std::vector<nn::NamedParameter>& parameters) {
  was_listed = true;
  for (const Entry& entry : entries) {
    const std::string path = join_names(prefix, entry.parameter.name);
    if (entry.child) {
      entry.child->collect_parameters(path, parameters);
    } else {
      parameters.emplace_back(entry.parameter).name = path;
    }
  }
}

VISOR_API bool ModuleNode::is_frozen_or_optimized() const {
  return std::ranges::all_of(entries, [](const Entry& entry) {
    if (entry.child) return entry.child->is_frozen_or_optimized();
    const Tensor& value = entry.parameter.value;
    return !value.requires_grad() || value.impl().node->has_optimizer;
  });
}

VISOR_API bool ModuleNode::contains(const ModuleNode& node) const {
  const auto contains_node = [&node](const Entry& entry) { return entry.child && entry.child->contains(node); };
  return &node == this || std::ranges::any_of(entries, contains_node);
}

VISOR_API std::string ModuleNode::get_path() const {
  const std::shared_ptr<ModuleNode> owner = parent.lock();
  return owner ? join_names(owner->get_path(), name) : "";
}

VISOR_API void ChildSlot::set_child(const std::shared_ptr<ModuleNode>& child) const {
  const std::shared_ptr<ModuleNode> owner = parent.lock();
  ModuleNode::Entry& entry = owner->entries[index];
  if (entry.child && entry.child->parent.lock() == owner) entry.child->parent.reset();
  entry.child = child ? child : std::make_shared<ModuleNode>();
  entry.child->parent = owner;
  entry.child->name = entry.parameter.name;
}
#endif

}  // namespace visor::detail
