// One block of memory for everything, shared between values that are never needed at the same time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "visor/core/config.hpp"
#include "visor/core/error.hpp"
#include "visor/core/huge_pages.hpp"

namespace visor::runtime {

class Arena {
 public:
  static constexpr Index always = std::numeric_limits<Index>::max();

  /// Asks for floats that are needed from step `first` to step `last`, and returns their number for at().
  VISOR_API Index reserve(Index floats, Index first = 0, Index last = always);
  Index reserve_bytes(Index byte_count, Index first = 0, Index last = always) {
    return reserve(divide_up(byte_count, sizeof(float)), first, last);
  }
  /// For data that does not change after loading. It is stored after all the rest.
  Index reserve_constant(Index byte_count) {
    const Index block = reserve_bytes(byte_count);
    blocks_[block].is_constant = true;
    return block;
  }
  bool is_constant(Index block) const { return blocks_[block].is_constant; }
  void keep_until(Index block, Index last) { blocks_[block].last = std::max(blocks_[block].last, last); }

  /// Largest first, each in the lowest gap that is free for the whole of its life. Returns the bytes needed.
  VISOR_API Result<std::size_t> lay_out();

  /// Takes the caller's memory or, if that is empty, allocates.
  VISOR_API Status take(std::span<std::byte> memory);

  std::size_t bytes() const { return bytes_; }
  float* at(Index block) const { return start_ + blocks_[block].offset; }
  /// The two parts of the memory, once it is taken.
  std::span<std::byte> get_variables() const { return std::as_writable_bytes(std::span(start_, variable_size_)); }
  std::span<const std::byte> get_constants() const {
    return std::as_bytes(std::span(start_ + variable_size_, constant_size_));
  }

 private:
  static constexpr std::size_t alignment = 64;
  struct Block {
    Index floats, first, last, offset;
    bool is_constant = false;
  };
  struct Free {
    void operator()(std::byte* memory) const { std::free(memory); }
  };

  std::vector<Block> blocks_;
  std::size_t bytes_ = 0;
  std::size_t variable_size_ = 0, constant_size_ = 0;  ///< in floats
  std::unique_ptr<std::byte, Free> own_;
  float* start_ = nullptr;
};

#ifdef VISOR_DEFINITIONS
VISOR_API Index Arena::reserve(Index floats, Index first, Index last) {
  blocks_.push_back({round_up(floats, 16), first, last, 0});
  return std::ssize(blocks_) - 1;
}

VISOR_API Result<std::size_t> Arena::lay_out() {
  std::vector<Block*> order, placed;  // the second by offset
  order.reserve(blocks_.size());
  double all = 0;
  for (Block& block : blocks_) {
    if (!block.is_constant) order.push_back(&block);
    all += static_cast<double>(block.floats);
  }
  if (8 * all > static_cast<double>(always))
    return error(ErrorCode::limit_exceeded, "the network is too large for this processor");
  std::ranges::sort(
      order, [](const Block* a, const Block* b) { return a->floats > b->floats || (a->floats == b->floats && a < b); });
  Index end = 0;
  for (Block* block : order) {
    block->offset = 0;
    for (const Block* other : placed) {
      const bool clashes =
          other->first <= block->last && block->first <= other->last && other->offset < block->offset + block->floats;
      if (clashes) block->offset = std::max(block->offset, other->offset + other->floats);
    }
    placed.insert(std::ranges::find_if(placed, [block](const Block* other) { return other->offset > block->offset; }),
                  block);
    end = std::max(end, block->offset + block->floats);
  }
  variable_size_ = static_cast<std::size_t>(end);
  for (Block& block : blocks_) {
    if (block.is_constant) block.offset = std::exchange(end, end + block.floats);
  }
  constant_size_ = static_cast<std::size_t>(end) - variable_size_;
  return bytes_ = sizeof(float) * end + alignment;
}

VISOR_API Status Arena::take(std::span<std::byte> memory) {
  if (memory.empty()) {
    own_.reset(static_cast<std::byte*>(std::malloc(bytes_)));
    if (!own_) return error(ErrorCode::out_of_memory, "out of memory: the arena needs ", bytes_, " bytes");
    ask_for_huge_pages(own_.get(), bytes_);
    memory = {own_.get(), bytes_};
  }
  if (memory.size() < bytes_)
    return error(ErrorCode::out_of_memory, "the arena has ", memory.size(), " bytes, and needs ", bytes_);
  std::fill_n(memory.data(), bytes_, std::byte{0});  // so that no page is first touched while driving
  void* start = memory.data();
  std::size_t room = memory.size();
  start_ = static_cast<float*>(std::align(alignment, 0, start, room));
  return {};
}
#endif

}  // namespace visor::runtime
