// Per-thread state of the forward pass: the stack of running modules, and the override of their training mode.
#pragma once

#include <optional>
#include <utility>

#include "visor/nn/module_extents.hpp"
#include "visor/nn/module_tree.hpp"

namespace visor::nn {

/// Until the end of the scope, is_training() is false for every module on this thread. Unlike eval() it modifies no
/// module, so other threads can go on training the same one.
class EvalMode {
 public:
  EvalMode() : outer_(std::exchange(innermost, this)) {}
  EvalMode(const EvalMode&) = delete;
  EvalMode& operator=(const EvalMode&) = delete;
  ~EvalMode() { innermost = outer_; }

  /// Whether a module that is in training mode has called is_training() in this scope.
  bool has_overridden_training() const { return has_overridden_training_; }

 private:
  friend class Module;
  static inline thread_local const EvalMode* innermost = nullptr;

  const EvalMode* outer_;
  mutable bool has_overridden_training_ = false;
};

}  // namespace visor::nn

namespace visor::detail {

/// An Exception whose message already names a layer.
struct LayerException : Exception {
  using Exception::Exception;
};

/// Marks a module as running on this thread, and checks that the module which calls it has registered it.
class ForwardScope {
 public:
  ForwardScope(const ModuleNode& node, const void* module) : node_(node) {
    if (caller_ == nullptr) {
      check_outermost(module);
    } else if (&caller_->node_ != &node && !is_registered()) {
      handle_unregistered();
    }
    innermost = this;
  }
  ForwardScope(const ForwardScope&) = delete;
  ForwardScope& operator=(const ForwardScope&) = delete;
  ~ForwardScope() { innermost = caller_; }

 private:
  bool is_registered() const {
    if (node_.parent.lock().get() == &caller_->node_) return true;
    for (const ForwardScope* scope = caller_; scope != nullptr; scope = scope->caller_) {
      if (scope->node_.contains(node_)) return true;
    }
    return false;
  }

  /// Rejects a member that was not added when its owner's forward() is called directly. A network in training has been
  /// listed, so it skips the lookup.
  void check_outermost(const void* module) const {
    if (node_.was_listed || !node_.parent.expired() || node_.is_frozen_or_optimized()) return;
    if (ModuleExtents::get_instance().contains_member(module)) reject_parameters();
  }

  void reject_parameters() const {
    const nn::NamedParameter* parameter = node_.find_first_parameter();
    if (parameter == nullptr) return;
    fail("Module: forward() calls a layer that was not passed to add(), so its parameter '", parameter->name, "' ",
         parameter->value.shape(),
         " would not be trained or saved; add the layer, or freeze it with requires_grad_(false)");
  }

  /// A network that the program manages itself may run inside another. One that may be a member of its caller must be
  /// frozen or have an optimiser, since initialising it lists its parameters too.
  void handle_unregistered() {
    const bool is_member = node_.move_order > caller_->node_.construction_order;
    if (!node_.was_listed || (is_member && !node_.is_frozen_or_optimized())) reject_parameters();
    if (is_member && !caller_->node_.is_training) eval_mode_.emplace();  // the caller's eval() could not reach it
  }

  static inline thread_local const ForwardScope* innermost = nullptr;

  const ModuleNode& node_;
  const ForwardScope* caller_ = innermost;
  std::optional<nn::EvalMode> eval_mode_;
};

}  // namespace visor::detail
