// Without exceptions, a failed `new` ends the program. So loading first checks that the heap has all that it can need.
#pragma once

#include "visor/core/error.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <span>

namespace visor::runtime {

inline bool can_allocate(Index byte_count) {
  void* volatile block = std::malloc(static_cast<std::size_t>(byte_count));  // volatile keeps the call
  const bool is_allocated = block != nullptr;
  std::free(block);
  return is_allocated;
}

inline Status check_heap(Index byte_count) {
  constexpr Index message_bytes = 1024;
  if (can_allocate(std::max(byte_count, message_bytes))) return {};
  if (!can_allocate(message_bytes)) return Error{"out of memory", ErrorCode::out_of_memory};  // fits inside a string
  return error(ErrorCode::out_of_memory, "out of memory: loading needs ", byte_count, " free bytes of heap");
}

/// A bound on what loading a file allocates, apart from the arena. It follows the number of values in the JSON header,
/// whose length the file's first 8 bytes state. tests/firmware checks it on a 32-bit processor.
inline Index get_loading_heap_bytes(std::span<const std::uint8_t> file, Index pointer_bytes = sizeof(void*)) {
  constexpr std::uint64_t max_counted_length = 1 << 22;
  std::uint64_t header_length = 0;
  if (file.size() >= sizeof header_length) std::memcpy(&header_length, file.data(), sizeof header_length);
  if (header_length > file.size()) header_length = 0;  // damaged, and refused before anything is parsed
  const auto header = file.first(static_cast<std::size_t>(std::min(header_length, max_counted_length)));
  return pointer_bytes * (2048 + 36 * std::ranges::count(header, std::uint8_t{','})) + std::ssize(header);
}

/// What a pilot's tables of actions add to that. The bound above allows for 64 actions.
inline Index get_action_heap_bytes(Index action_count, Index loading_bytes) {
  return action_count > 64 ? loading_bytes + 24 * action_count : 0;
}

/// The part of the loading heap that is taken after the arena is allocated.
inline Index get_binding_heap_bytes(Index step_count) { return Index{sizeof(void*)} * (512 + 16 * step_count); }

}  // namespace visor::runtime
