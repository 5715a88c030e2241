#pragma once

#include "visor/core/host.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>

#include "visor/core/config.hpp"

namespace visor::detail {

/// The address ranges of the modules that have called add(). A direct call of forward() opens no ForwardScope, so
/// there a layer's address is the only evidence that it is a member of a module.
class ModuleExtents {
 public:
  static ModuleExtents& get_instance() {
    static auto* const instance = new ModuleExtents;  // never destroyed, as static modules may outlive it
    return *instance;
  }

  VISOR_API void insert_module(const void* module, const void* object_end);
  VISOR_API void erase_module(const void* module);
  VISOR_API bool contains_member(const void* layer);

 private:
  static std::uintptr_t get_address(const void* object) { return reinterpret_cast<std::uintptr_t>(object); }

  std::mutex mutex_;
  std::map<std::uintptr_t, std::uintptr_t> ends_;
};

#ifdef VISOR_DEFINITIONS
VISOR_API void ModuleExtents::insert_module(const void* module, const void* object_end) {
  const std::scoped_lock lock(mutex_);
  std::uintptr_t& end = ends_[get_address(module)];
  end = std::max(end, get_address(object_end));
}

VISOR_API void ModuleExtents::erase_module(const void* module) {
  const std::scoped_lock lock(mutex_);
  ends_.erase(get_address(module));
}

VISOR_API bool ModuleExtents::contains_member(const void* layer) {
  const std::uintptr_t address = get_address(layer);
  const std::scoped_lock lock(mutex_);
  return std::any_of(ends_.begin(), ends_.lower_bound(address),
                     [address](const auto& extent) { return address < extent.second; });
}
#endif

}  // namespace visor::detail
