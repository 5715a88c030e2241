#pragma once

#include <atomic>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "visor/core/config.hpp"
#include "visor/core/error.hpp"

#ifdef __linux__
#include <unistd.h>
#endif

namespace visor {

/// Counter-based random numbers (SplitMix64): draw n is a hash of (key, n), the same on every platform.
/// A trainer takes `Rng(seed).fork(step)` for each step, so a checkpoint needs no generator state.
class Rng {
 public:
  explicit Rng(std::uint64_t seed = 0) : key_(mix(seed + golden_gamma)) {}

  /// An independent generator, decided by this one's seed and `stream` alone.
  Rng fork(std::uint64_t stream) const { return Rng(key_ ^ mix(stream + 1)); }

  std::uint64_t bits() { return mix(key_ + ++counter_ * golden_gamma); }
  void skip(std::uint64_t draws) { counter_ += draws; }
  /// Uniform on [0, 1).
  float uniform() { return static_cast<float>(bits() >> 40U) * 0x1p-24F; }
  float uniform(float low, float high) { return low + (high - low) * uniform(); }
  /// Uniform on 0, 1, ..., count - 1.
  Index below(Index count) {
    require(count > 0, "Rng::below: count must be positive, found ", count);
    return static_cast<Index>(bits() % static_cast<std::uint64_t>(count));
  }
  /// Box-Muller: sqrt(-2 ln u) cos(2 pi v).
  float normal() {
    const float radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi_v<float> * uniform());
  }

 private:
  static constexpr std::uint64_t golden_gamma = 0x9E3779B97F4A7C15;
  static constexpr std::uint64_t mix(std::uint64_t z) {
    z = (z ^ (z >> 30U)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27U)) * 0x94D049BB133111EB;
    return z ^ (z >> 31U);
  }

  std::uint64_t key_;
  std::uint64_t counter_ = 0;
};

namespace detail {

inline bool is_main_thread() {
#ifdef __linux__
  return gettid() == getpid();
#else
  return true;
#endif
}

/// The main thread's last seed, and how many other threads have taken a stream from it since.
inline std::atomic<std::uint64_t> main_thread_seed = 0, thread_stream_count = 0;

inline Rng make_thread_rng() {
  constexpr std::uint64_t first_thread_stream = std::uint64_t{1} << 63U;  // far from any step number
  return is_main_thread() ? Rng() : Rng(main_thread_seed).fork(first_thread_stream + thread_stream_count++);
}

}  // namespace detail

/// The calling thread's generator, which initialisers and randn() use unless given another. The main thread's starts
/// from seed 0. At its first draw, each other thread gets the next independent stream of the main thread's seed.
inline Rng& default_rng() {
  thread_local Rng rng = detail::make_thread_rng();
  return rng;
}

inline void manual_seed(std::uint64_t seed) {
  default_rng() = Rng(seed);
  if (!detail::is_main_thread()) return;
  detail::main_thread_seed = seed;
  detail::thread_stream_count = 0;
}

}  // namespace visor
