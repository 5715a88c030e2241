#pragma once

#include "visor/core/host.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "visor/core/config.hpp"

namespace visor::runtime {

/// Times in bins 1% wide, so that memory stays flat however many there are.
class Latencies {
 public:
  void add(double seconds) {
    ++counts_[std::clamp<Index>(std::lround(std::log(std::max(seconds, 1e-6) / 1e-6) / std::log(1.01)), 0,
                                std::ssize(counts_) - 1)];
    ++total_;
  }
  Index count() const { return total_; }
  /// In seconds; NaN if there are none.
  double percentile(double per_cent) const {
    double left = per_cent / 100 * static_cast<double>(total_);
    for (std::size_t k = 0; k < counts_.size() && total_ > 0; ++k) {
      left -= static_cast<double>(counts_[k]);
      if (left <= 0) return 1e-6 * std::pow(1.01, k);
    }
    return NAN;
  }

 private:
  std::array<Index, 2048> counts_{};
  Index total_ = 0;
};

}  // namespace visor::runtime
