// Which frames the large network reads. It is slow, so it sees a few hundred, and mostly those that show something.
#pragma once

#include <numeric>

#include "visor/vision/data/working_frames.hpp"

namespace visor::vision::distill {

/// 0 to count - 1 in random order (Fisher-Yates).
inline std::vector<Index> make_permutation(Index count, Rng& rng) {
  std::vector<Index> order(count);
  std::ranges::iota(order, 0);
  for (Index i = count - 1; i > 0; --i) std::swap(order[i], order[rng.below(i + 1)]);
  return order;
}

/// How much a frame varies along its rows. A bare wall scores little, even with its floor and ceiling in view.
inline float compute_row_variation(const Tensor& frame) {
  const Tensor small = avg_pool2d(frame);
  return mean(clamp(mean(abs(small - mean(small, 2, true)), 3), 0, 0.47F)).item();
}

/// Up to `count` indices: four fifths from the half of `variations` that is largest, and the rest from the other half.
inline std::vector<Index> select_varied_frames(const std::vector<float>& variations, Index count, Rng rng) {
  std::vector<float> sorted = variations;
  std::ranges::sort(sorted);
  const float median = sorted[sorted.size() / 2];
  std::vector<Index> order = make_permutation(std::ssize(variations), rng);
  const Index varied_count =
      std::ranges::stable_partition(order, [&](Index i) { return variations[i] >= median; }).begin() - order.begin();
  const Index plain_count = std::min(count / 5, std::ssize(order) - varied_count);
  const Index surplus = std::max<Index>(0, varied_count + plain_count - count);
  order.erase(order.begin() + varied_count - surplus, order.begin() + varied_count);
  order.resize(std::min(count, std::ssize(order)));
  return order;
}

/// Some frames of a set, at one size.
struct FrameSample {
  std::vector<Index> indices;  ///< in the set
  std::vector<Tensor> frames;  ///< each [1, height, width, 3]

  Size2 get_size() const { return detail::get_image_size(frames[0]); }
};

/// Up to `count` frames, each the middle `size` pixels at the working size. The choice depends on the frames alone.
inline Result<FrameSample> sample_frames(const WorkingFrames& all_frames, Size2 size, Index count) {
  const Index candidate_count = std::min<Index>(all_frames.count(), 2000);
  const auto get_index = [&](Index candidate) { return candidate * all_frames.count() / candidate_count; };
  std::vector<float> variations(candidate_count);
  for (Index candidate = 0; candidate < candidate_count; ++candidate)
    variations[candidate] = compute_row_variation(VISOR_TRY(all_frames.load(get_index(candidate))));
  FrameSample sample;
  for (const Index candidate : select_varied_frames(variations, count, Rng())) {
    sample.indices.push_back(get_index(candidate));
    sample.frames.push_back(contiguous(window_at(VISOR_TRY(all_frames.load(get_index(candidate))), 0.5F, 0.5F, size)));
  }
  return sample;
}

}  // namespace visor::vision::distill
