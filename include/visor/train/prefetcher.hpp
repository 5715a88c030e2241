#pragma once

#include "visor/core/host.hpp"

#include <functional>
#include <future>
#include <map>

#include "visor/core/config.hpp"

namespace visor::train {

/// Makes the next few steps' inputs on other threads while the present step runs. `make` must depend on the step alone.
template <class Batch>
class Prefetcher {
 public:
  /// With `ahead` 0, each batch is made when it is taken.
  Prefetcher(std::function<Batch(Index step)> make, Index ahead) : make_(std::move(make)), ahead_(ahead) {}

  Batch take(Index step) {
    for (Index later = step + 1; later <= step + ahead_; ++later) {
      if (!started_.contains(later)) started_[later] = std::async(std::launch::async, make_, later);
    }
    auto started = started_.extract(step);
    return started ? started.mapped().get() : make_(step);
  }

 private:
  std::function<Batch(Index)> make_;
  Index ahead_;
  std::map<Index, std::future<Batch>> started_;
};

}  // namespace visor::train
