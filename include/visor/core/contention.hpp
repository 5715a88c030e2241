#pragma once

#include "visor/core/host.hpp"

#include <algorithm>

namespace visor::detail {

/// Notices when other programs hold the cores. Threads that share a core spin through whole time slices at every
/// barrier, which makes small ops 50 times slower than on one thread. Times are in seconds.
class Contention {
 public:
  bool calls_for_one_thread(double now) const { return now < alone_until_; }

  /// A parallel loop has ended, whose threads were `busy` for so long in all.
  void note(double start, double end, double busy) {
    const double loss = end - start - busy;  // against doing it all on one thread
    lost_ = std::max(0.0, lost_ + (loss < 0 || loss > shortest_stall ? loss : 0));
    if (lost_ < most_lost) return;
    lost_ = 0;
    alone_until_ = end + pause;
  }

 private:
  static constexpr double shortest_stall = 0.5e-3, most_lost = 20e-3, pause = 0.25;

  double lost_ = 0, alone_until_ = 0;
};

}  // namespace visor::detail
