#pragma once

#include "visor/core/config.hpp"

#include <cstddef>
#include <memory>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace visor {

inline constexpr std::size_t huge_page = std::size_t{2} << 20U;

/// For memory that has not been touched yet. Winograd's strides would otherwise miss the address cache on most loads.
inline void ask_for_huge_pages([[maybe_unused]] void* block, [[maybe_unused]] std::size_t bytes) {
#ifdef __linux__
  if (std::align(huge_page, huge_page, block, bytes) != nullptr) madvise(block, bytes, MADV_HUGEPAGE);
#endif
}

}  // namespace visor
