#pragma once

#include "visor/core/host.hpp"

#include "visor/core/config.hpp"

#include <array>
#include <span>
#include <vector>

namespace visor::detail {

/// `size` value-initialised elements, which need no allocation if there are at most `InlineCount`.
template <class T, std::size_t InlineCount = 4>
class SmallArray {
 public:
  explicit SmallArray(std::size_t size) : size_(size), overflow_(size > InlineCount ? size : 0) {}

  std::size_t size() const { return size_; }
  T& operator[](std::size_t k) { return size_ > InlineCount ? overflow_[k] : inline_[k]; }
  const T& operator[](std::size_t k) const { return get_span()[k]; }
  std::span<const T> get_span() const { return {size_ > InlineCount ? overflow_.data() : inline_.data(), size_}; }

 private:
  std::size_t size_;
  std::array<T, InlineCount> inline_ = {};
  std::vector<T> overflow_;
};

}  // namespace visor::detail
