// What exported source includes: the pilot's logic, the kernels, and an arena of a fixed size.
#pragma once

#include "visor/backend/micro/kernels.hpp"
#include "visor/image/frame_stack.hpp"
#include "visor/runtime/basic_pilot.hpp"

namespace visor::runtime {

static_assert(std::endian::native == std::endian::little, "exported constants are little-endian");

/// The base of an exported Model, which adds the functions that call the kernels. Offsets are in bytes.
template <const PilotLayout& layout, const auto& constants, std::size_t byte_count>
class StaticModel {
 public:
  static constexpr const PilotLayout& get_layout() { return layout; }
  std::uint8_t* get_arena() const { return arena_; }

 protected:
  template <class T = float>
  T* get_variable(Index offset) const {
    return reinterpret_cast<T*>(arena_ + offset);
  }
  template <class T = float>
  static const T* get_constant(Index offset) {
    return reinterpret_cast<const T*>(reinterpret_cast<const std::uint8_t*>(constants) + offset);
  }

 private:
  alignas(8) mutable std::uint8_t arena_[byte_count] = {};
};

}  // namespace visor::runtime
