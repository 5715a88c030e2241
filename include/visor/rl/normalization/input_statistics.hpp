// The mean and scale that standardise an MLP's inputs, estimated so that outliers do not affect them.
#pragma once

#include "visor/core/host.hpp"

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

#include "visor/core/schema.hpp"
#include "visor/rl/normalization/running_moments.hpp"
#include "visor/rl/policy.hpp"
#include "visor/train/archive.hpp"

namespace visor::rl {

/// PolicySpec::input_clip of a policy that is trained with Recipe::scale_inputs.
inline constexpr float default_input_clip = 10;

struct Standardisation {
  float mean = 0, scale = 1;
};

/// The mean and 1 / standard deviation of the samples within 10 r of the median. The radius r is the 95th percentile
/// of the nonzero distances from the median, over all samples or over distinct distances, whichever is smaller. The
/// first excludes rare outliers of any value; the second excludes a frequent invalid-reading code.
VISOR_API Standardisation estimate_standardisation(std::vector<float> samples);

/// Leaves an input as it is if its deviation is in [1/32, 2] and its mean is within one deviation of 0. The correction
/// grows continuously outside those ranges. DQN uses this: with every input standardised it learnt CartPole sooner,
/// but more often lost the policy late in the run.
VISOR_API Standardisation relax_standardisation(const Standardisation& full);

/// A uniform sample of a run's observations (Vitter's reservoir algorithm R). Unlike running moments, it lets each
/// estimate reclassify earlier observations, so it does not matter when an outlier arrives.
class InputStatistics {
 public:
  explicit InputStatistics(Index input_count);

  /// `observation` is the bytes of input_count floats.
  void add(std::span<const std::uint8_t> observation);

  bool has_estimate() const { return estimated_count_ > 0; }
  /// True once the observation count has grown by 1/16 since the last estimate.
  bool is_stale() const { return count_ >= 8 && count_ > estimated_count_ + estimated_count_ / 16; }

  /// Writes a new estimate to the policy's input_mean and input_scale.
  void update_policy(const Policy& policy);

  /// Stands in for `count` observations of which only the policy's mean and scale are known.
  void initialise_from_policy(const Policy& policy, Index count);

  void archive(train::Archive& archive, const std::string& name);

 private:
  Index input_count_, capacity_;
  Index count_ = 0, estimated_count_ = 0;  ///< observations added in all, and at the last estimate
  std::vector<float> samples_;             ///< [min(count, capacity), input_count]
};

VISOR_API void copy_input_statistics(const Policy& destination, const Policy& source);

}  // namespace visor::rl

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::rl {

VISOR_API Standardisation estimate_standardisation(std::vector<float> samples) {
  std::ranges::nth_element(samples, samples.begin() + (std::ssize(samples) - 1) / 2);
  const double median = samples[(samples.size() - 1) / 2];
  std::vector<double> distances;
  for (const float sample : samples) {
    if (sample != median) distances.push_back(std::abs(sample - median));
  }
  if (distances.empty()) return {static_cast<float>(median), 1};

  const auto get_percentile = [&distances] { return distances[(distances.size() - 1) * 95 / 100]; };
  std::ranges::sort(distances);
  double radius = get_percentile();
  distances.erase(std::ranges::unique(distances).begin(), distances.end());
  radius = std::min(radius, get_percentile());

  RunningMoments inliers;
  for (const float sample : samples) {
    if (std::abs(sample - median) <= 10 * radius) inliers.add(sample);
  }
  // The floors keep a sparse input, such as a one-hot element, and float rounding noise from being amplified.
  const double deviation = std::max({inliers.deviation(), radius / 3, 1e-6 * std::max(1.0, std::abs(inliers.mean))});
  return {static_cast<float>(inliers.mean), static_cast<float>(1 / deviation)};
}

VISOR_API Standardisation relax_standardisation(const Standardisation& full) {
  const float centring = std::clamp(std::abs(full.mean) * full.scale - 1, 0.F, 1.F);
  const float amplification = full.scale / 32;
  if (amplification > 1) return {centring * full.mean, std::min(amplification * amplification, full.scale)};
  return {centring * full.mean, std::min(1.F, 2 * full.scale)};
}

VISOR_API InputStatistics::InputStatistics(Index input_count)
    : input_count_(input_count), capacity_(std::clamp<Index>((Index{1} << 20) / input_count, 64, 4096)) {}

VISOR_API void InputStatistics::add(std::span<const std::uint8_t> observation) {
  const Index row = count_ < capacity_ ? count_ : Rng(0).fork(count_).below(count_ + 1);
  if (count_++ < capacity_) samples_.resize(count_ * input_count_);
  if (row < capacity_) std::memcpy(&samples_[row * input_count_], observation.data(), input_count_ * sizeof(float));
}

VISOR_API void InputStatistics::update_policy(const Policy& policy) {
  std::vector<float> means(input_count_), scales(input_count_), column(samples_.size() / input_count_);
  for (Index input = 0; input < input_count_; ++input) {
    for (Index row = 0; row < std::ssize(column); ++row) column[row] = samples_[row * input_count_ + input];
    Standardisation estimate = estimate_standardisation(column);
    if (policy.spec().algorithm == Algorithm::dqn) estimate = relax_standardisation(estimate);
    means[input] = estimate.mean;
    scales[input] = estimate.scale;
  }
  copy_(policy.input_mean.detach(), tensor(means, {input_count_}));
  copy_(policy.input_scale.detach(), tensor(scales, {input_count_}));
  estimated_count_ = count_;
}

VISOR_API void InputStatistics::initialise_from_policy(const Policy& policy, Index count) {
  const std::vector<float> means = policy.input_mean.to_vector(), scales = policy.input_scale.to_vector();
  Rng rng(0);
  samples_.resize(std::min(count, capacity_) * input_count_);
  for (Index i = 0; i < std::ssize(samples_); ++i)
    samples_[i] = means[i % input_count_] + rng.normal() / std::max(scales[i % input_count_], 1e-20F);
  count_ = count;
  estimated_count_ = count;
}

VISOR_API void InputStatistics::archive(train::Archive& archive, const std::string& name) {
  archive(name, samples_);
  archive.count(name + schema::agent::sample_count, count_);
  archive.count(name + schema::agent::estimated_count, estimated_count_);
  archive.check(name,
                std::ssize(samples_) == std::clamp<Index>(count_, 0, capacity_) * input_count_ && all_finite(samples_));
}

VISOR_API void copy_input_statistics(const Policy& destination, const Policy& source) {
  if (!source.input_mean.defined()) return;
  copy_(destination.input_mean.detach(), source.input_mean.detach());
  copy_(destination.input_scale.detach(), source.input_scale.detach());
}

}  // namespace visor::rl
#endif
