#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <string>

#include "visor/core/config.hpp"
#include "visor/core/error.hpp"

namespace visor {

/// Up to six sizes, held without allocation. Strides and lists of axes use the same type.
class Shape {
 public:
  static constexpr Index max_rank = 6;

  constexpr Shape() = default;
  constexpr Shape(std::initializer_list<Index> sizes) {
    for (const Index size : sizes) push_back(size);
  }

  constexpr Index rank() const { return rank_; }
  constexpr Index operator[](Index axis) const { return sizes_[axis]; }
  constexpr Index& operator[](Index axis) { return sizes_[axis]; }
  const Index* begin() const { return sizes_.data(); }
  const Index* end() const { return sizes_.data() + rank_; }
  bool operator==(const Shape& other) const { return std::ranges::equal(*this, other); }

  /// The product of the sizes of axes [first, last).
  constexpr Index product(Index first, Index last) const {
    Index count = 1;
    for (Index axis = first; axis < last; ++axis) count *= sizes_[axis];
    return count;
  }
  constexpr Index numel() const { return product(0, rank_); }

  constexpr void push_back(Index size) { insert(rank_, size); }
  constexpr void insert(Index axis, Index size) {
    if (rank_ >= max_rank) fail("a tensor has at most ", max_rank, " axes");
    for (Index later = rank_++; later > axis; --later) sizes_[later] = sizes_[later - 1];
    sizes_[axis] = size;
  }
  void erase(Index axis) {
    for (--rank_; axis < rank_; ++axis) sizes_[axis] = sizes_[axis + 1];
  }

  /// Checks an axis number for `op`; a negative one counts from the end.
  Index axis(Index number, const char* op) const {
    require(number >= -rank_ && number < rank_, op, ": shape ", *this, " has no axis ", number);
    return number < 0 ? number + rank_ : number;
  }

  /// Strides of a dense array of this shape: the last axis moves fastest.
  Shape dense_strides() const {
    Shape strides = *this;
    for (Index axis = 0; axis < rank_; ++axis) strides[axis] = product(axis + 1, rank_);
    return strides;
  }

  std::string string() const {
    std::string out = "[";
    for (Index axis = 0; axis < rank_; ++axis) out += text(axis > 0 ? ", " : "", sizes_[axis]);
    return out + "]";
  }

 private:
  std::array<Index, max_rank> sizes_{};
  Index rank_ = 0;
};

/// NumPy's rule: align the last axes; a size of 1 stretches to match the other.
inline std::optional<Shape> try_broadcast(const Shape& a, const Shape& b) {
  Shape result = a.rank() >= b.rank() ? a : b;
  const Shape& shorter = a.rank() >= b.rank() ? b : a;
  for (Index axis = 0; axis < shorter.rank(); ++axis) {
    Index& size = result[axis + result.rank() - shorter.rank()];
    if (size != shorter[axis] && size != 1 && shorter[axis] != 1) return {};
    if (size == 1) size = shorter[axis];
  }
  return result;
}

inline Shape broadcast_shapes(const Shape& a, const Shape& b, const char* op) {
  const std::optional<Shape> result = try_broadcast(a, b);
  require(result.has_value(), op, ": cannot broadcast ", a, " with ", b);
  return *result;
}

/// A (height, width) pair; one number stands for both.
struct Size2 {
  Index height = 0, width = 0;

  constexpr Size2() = default;
  constexpr Size2(Index both) : height(both), width(both) {}
  constexpr Size2(Index rows, Index columns) : height(rows), width(columns) {}
  bool operator==(const Size2&) const = default;
  /// Width first, as pictures are usually described.
  std::string string() const { return text(width, "x", height); }
};

}  // namespace visor
