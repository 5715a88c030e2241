#pragma once

#include <cmath>
#include <numbers>
#include <span>

#include "visor/ops/activations.hpp"
#include "visor/ops/indexing.hpp"
#include "visor/rl/space.hpp"

namespace visor::rl {

/// A policy's distribution over actions for a batch: categorical from logits or, given log_std, Gaussian.
class Distribution {
 public:
  /// scores [batch, n] are logits or means; log_std is [n] or undefined.
  Distribution(const Tensor& scores, const Tensor& log_std)
      : log_std_(log_std), centre_(log_std.defined() ? scores : log_softmax(scores)) {}

  /// actions [batch, action size] -> [batch].  Gaussian: -sum(z^2 / 2 + ln sigma + ln(2 pi) / 2), z = (a - mean) /
  /// sigma
  Tensor log_prob(const Tensor& actions) const {
    if (!log_std_.defined()) {
      visor::detail::check_indices("log_prob", "action", actions, centre_.size(1));
      return squeeze(gather(centre_, 1, actions), 1);
    }
    require(actions.shape() == centre_.shape(), "log_prob: expected actions ", centre_.shape(), ", found ",
            actions.shape());
    return -sum(0.5F * square((actions - centre_) * exp(-log_std_)) + (log_std_ + half_log_two_pi), 1);
  }

  /// The batch's mean.  Categorical: -sum(p ln p).  Gaussian: sum(ln sigma + ln(2 pi e) / 2)
  Tensor entropy() const {
    if (log_std_.defined()) return sum(log_std_ + (half_log_two_pi + 0.5F));
    // A masked action has p = 0 and ln p = -infinity, and adds 0. Below the clamp p is 0 in fp32 anyway.
    const Tensor probabilities = exp(centre_);
    return sum(probabilities * clamp(centre_, -1000, 1)) * (-1 / static_cast<float>(centre_.size(0)));
  }

 private:
  static constexpr float half_log_two_pi = 0.9189385332F;
  Tensor log_std_, centre_;  ///< centre_ is the log-probabilities, or the means
};

/// One draw, on the host, from one row of scores. An empty log_std means that they are logits.
inline Action sample_action(std::span<const float> scores, std::span<const float> log_std, Rng& rng) {
  Action drawn(scores.begin(), scores.end());
  for (std::size_t k = 0; k < log_std.size(); ++k) drawn[k] += std::exp(log_std[k]) * rng.normal();
  if (!log_std.empty()) return drawn;
  // Gumbel's trick: the largest of logit - ln(-ln u) falls on each choice with its softmax probability.
  for (float& logit : drawn) logit -= std::log(-std::log(std::max(rng.uniform(), 1e-10F)));
  return {static_cast<float>(std::ranges::max_element(drawn) - drawn.begin())};
}

/// How many random numbers sample_action() takes.
inline Index draws_per_action(const Space& actions) { return (actions.is_discrete() ? 1 : 2) * actions.size(); }

/// What the environment gets.
inline Action within_limits(Action action, const Space& space) {
  for (Index k = 0; k < std::ssize(space.low); ++k)
    action[k] = visor::within_limits(action[k], space.low[k], space.high[k]);
  return action;
}

}  // namespace visor::rl
