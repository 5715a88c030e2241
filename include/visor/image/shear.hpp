// Detects raw frames that are read with the wrong width, stride or encoding. Nothing is allocated.
#pragma once

#include <cstdlib>
#include <limits>

#include "visor/image/frame.hpp"

namespace visor {
namespace detail {

/// How much a frame's bytes differ from those `lag` bytes later, over a fixed set of short runs.
class LagDifference {
 public:
  static constexpr Index run_count = 64, run_bytes = 16, byte_count = run_count * run_bytes;

  /// The runs start in the first `row_count` rows.
  LagDifference(const Frame& frame, Index row_count) {
    for (Index k = 0; k < run_count; ++k) {
      const Index column = (k * 27 % run_count) * (frame.row_bytes() - run_bytes) / run_count;
      runs_[k * 19 % run_count] = frame.pixels + k * row_count / run_count * frame.row_stride() + column;
    }
  }

  /// The sum of absolute differences, or a partial sum once that has reached `limit`.
  Index get_sum(Index lag, Index limit = std::numeric_limits<Index>::max()) const {
    Index sum = 0;
    for (Index k = 0; k < run_count && sum < limit; ++k) sum += get_run_sum(runs_[k], lag);
    return sum;
  }

  /// The number of runs that differ less at `lag` than at `other_lag`.
  Index count_closer_runs(Index lag, Index other_lag) const {
    return std::count_if(runs_.begin(), runs_.end(),
                         [=](const std::uint8_t* run) { return get_run_sum(run, lag) < get_run_sum(run, other_lag); });
  }

 private:
  static int get_run_sum(const std::uint8_t* run, Index lag) {
    int sum = 0;
    for (Index i = 0; i < run_bytes; ++i) sum += std::abs(run[i] - run[i + lag]);
    return sum;
  }

  std::array<const std::uint8_t*, run_count> runs_{};
};

}  // namespace detail

/// If the frame is plainly sheared, the row stride in bytes that its content has; otherwise 0. A byte resembles the one
/// a true row later, so the true stride is the lag with the least difference. Strides of 1/4 to 4 times the stated one
/// are tried.
inline Index estimate_other_stride(const Frame& frame) {
  const Index rows_per_period = frame.is_bayer() ? 2 : 1;  // until the same colour recurs
  const Index stated_lag = rows_per_period * frame.row_stride(), max_lag = 4 * stated_lag;
  const Index row_count = frame.height - 8 * rows_per_period - 1;  // leaves room for 2 max_lag
  if (row_count < 8 || frame.width < 32) return 0;
  const detail::LagDifference difference(frame, row_count);
  const Index stated_sum = difference.get_sum(stated_lag);
  Index horizontal_sum = stated_sum;
  for (Index lag = 1; lag <= 4; ++lag)  // the true pixel size is unknown; a part of a pixel is scaled to a whole one
    horizontal_sum = std::min(horizontal_sum, difference.get_sum(lag) * std::max(lag, frame.get_pixel_bytes()) / lag);
  // Rows that match about as well as columns do are not sheared. This spares nearly every good frame the search.
  if (stated_sum < 2 * detail::LagDifference::byte_count || 100 * stated_sum < 130 * horizontal_sum) return 0;

  Index best_lag = 0, best_sum = stated_sum * 55 / 100;
  for (Index lag = stated_lag / 4; lag <= max_lag; ++lag) {
    const Index sum = difference.get_sum(lag, best_sum);
    if (sum >= best_sum) continue;
    best_lag = lag;
    best_sum = sum;
  }
  if (best_lag == 0) return 0;
  // A scene differs more two rows apart than one. A periodic pattern, such as stripes, does not.
  bool is_periodic = 100 * difference.get_sum(2 * best_lag) <= 110 * best_sum;
  for (Index divisor = 2; divisor <= 8 && best_lag / divisor >= 12; ++divisor)
    is_periodic = is_periodic || difference.get_sum(best_lag / divisor) <= best_sum;
  const bool is_horizontal_trend = best_lag < stated_lag / 4 + 12;
  // Slanted edges imitate a slight shear, but weakly, or only in parts of the frame.
  const Index rows = std::max<Index>(1, (best_lag + stated_lag / 2) / stated_lag);
  const Index shift = std::abs(best_lag - rows * stated_lag) / frame.get_pixel_bytes();  // pixels in that many rows
  const bool is_weak = 100 * best_sum > 40 * stated_sum || difference.count_closer_runs(best_lag, stated_lag) < 54;
  const bool is_slant = shift > 0 && shift < 8 && (is_weak || rows > 1);
  // A smooth diagonal gradient imitates one too, but its rows still match far better than pixels half a row apart.
  const bool is_gradient = 100 * stated_sum < 18 * difference.get_sum(best_lag + best_lag / 24 * 12);
  return is_gradient || is_periodic || is_horizontal_trend || is_slant ? 0 : best_lag / rows_per_period;
}

/// A layout is right or wrong for a whole stream, so the frames vote. A plain scene hides a shear and casts a weak vote
/// against; once the layout is confirmed, no frame is examined until it changes.
class ShearDetector {
 public:
  void add_frame(const Frame& frame) {
    const std::array<Index, 3> layout = {frame.width, frame.row_stride(), static_cast<Index>(frame.encoding)};
    if (layout != layout_) score_ = 0;
    layout_ = layout;
    if (score_ <= -max_score) return;
    const Index stride = estimate_other_stride(frame);
    if (stride != 0) estimated_stride_ = stride;
    score_ = std::min(score_ + (stride != 0 ? vote_weight : -1), max_score);
  }

  bool is_sheared() const { return score_ > 0; }
  /// Several frames agree.
  bool is_certain() const { return score_ >= 3 * vote_weight; }
  Index get_estimated_stride() const { return estimated_stride_; }

 private:
  static constexpr Index vote_weight = 4, max_score = 30;

  std::array<Index, 3> layout_{};
  Index score_ = 0, estimated_stride_ = 0;
};

}  // namespace visor
