#pragma once

#include <algorithm>
#include <array>
#include <functional>

#include "visor/rl/space.hpp"
#include "visor/train/archive.hpp"
#include "visor/train/group.hpp"

namespace visor::rl {

/// The largest reward magnitude that is not an outlier, from which the learners derive their reward scale.
///
/// With the nonzero magnitudes sorted as a_1 >= a_2 >= ..., the first n are outliers if a_n > 32 n^3 a_(n+1) and they
/// are at most half of the list. So a sensor fault never sets the scale, while a large reward that recurs soon does.
class RewardBound {
 public:
  static constexpr float outlier_ratio = 32;

  void add(float reward);

  /// 0 until a nonzero reward is added.
  float get_bound() const;
  /// The magnitude to which outliers are clipped.
  float get_clip_limit() const { return outlier_ratio * get_bound(); }

  /// The result of adding every rank's rewards.
  RewardBound merge_ranks(const train::Group& group) const;

  /// The piece is optional: without it, the bound is `default_bound`.
  void archive(train::Archive& archive, const std::string& name, float default_bound);

 private:
  std::array<float, 64> magnitudes_ = {};  ///< the largest so far, in descending order
};

}  // namespace visor::rl

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::rl {

VISOR_API void RewardBound::add(float reward) {
  if (std::abs(reward) <= magnitudes_.back()) return;
  magnitudes_.back() = std::abs(reward);
  std::ranges::sort(magnitudes_, std::greater());
}

VISOR_API float RewardBound::get_bound() const {
  const Index nonzero_count = std::ranges::count_if(magnitudes_, [](float magnitude) { return magnitude > 0; });
  for (Index n = nonzero_count / 2; n > 0; --n) {
    if (magnitudes_[n - 1] > outlier_ratio * static_cast<double>(n * n * n) * magnitudes_[n]) return magnitudes_[n];
  }
  return magnitudes_[0];
}

VISOR_API RewardBound RewardBound::merge_ranks(const train::Group& group) const {
  if (group.size == 1) return *this;
  std::vector<float> gathered(group.size * magnitudes_.size());
  std::ranges::copy(magnitudes_, gathered.begin() + group.rank * std::ssize(magnitudes_));
  group.sum_floats(gathered);
  RewardBound merged;
  for (const float magnitude : gathered) merged.add(magnitude);
  return merged;
}

VISOR_API void RewardBound::archive(train::Archive& archive, const std::string& name, float default_bound) {
  if (archive.contains(name))
    archive(name, magnitudes_);
  else
    magnitudes_.fill(default_bound);
  archive.check(
      name, all_finite(magnitudes_) && magnitudes_.back() >= 0 && std::ranges::is_sorted(magnitudes_, std::greater()));
}

}  // namespace visor::rl
#endif
