#pragma once

#include "visor/core/host.hpp"

#include <algorithm>
#include <cstdint>

namespace visor::detail {

/// A module's last move. C++ moves the members after the Module base, each by the same displacement, which
/// distinguishes that from a move of one member out of a module that stays in use.
class Relocation {
 public:
  void record_move(const void* source, const void* target) {
    source_ = get_address(source);
    target_ = get_address(target);
  }

  bool includes_move(const void* source, const void* target) const {
    const std::uintptr_t offset = get_address(source) - source_;
    const std::uintptr_t max_object_size = std::max(source_, target_) - std::min(source_, target_);
    return offset == get_address(target) - target_ && offset < max_object_size;
  }

 private:
  static std::uintptr_t get_address(const void* object) { return reinterpret_cast<std::uintptr_t>(object); }

  std::uintptr_t source_ = 0, target_ = 0;
};

}  // namespace visor::detail
