#pragma once

#include "visor/core/host.hpp"

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "visor/core/limits.hpp"
#include "visor/core/random.hpp"
#include "visor/core/shape.hpp"

namespace visor::rl {

/// A discrete action is one float, holding its number.
using Action = std::vector<float>;

inline bool all_finite(std::span<const float> values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

inline bool is_choice(std::span<const float> action, Index choices) {
  return action.size() == 1 && action[0] >= 0 && action[0] < static_cast<float>(choices) &&
         action[0] == std::floor(action[0]);
}

inline Index choice_of(const Action& action, Index choices) {
  require(is_choice(action, choices), "expected one action, from 0 to ", choices - 1);
  return static_cast<Index>(action[0]);
}

/// The possible observations (box or pixels) or actions (discrete or box).
struct Space {
  enum Kind { discrete_kind, box_kind, pixels_kind };
  static constexpr Index max_actions = Index{1} << 16, max_observation = Index{1} << 26;

  Kind kind = box_kind;
  Shape shape;                             ///< {choices}, {values}, or {height, width, channels}
  std::vector<float> low = {}, high = {};  ///< a box's limits; observations need none
  Index frames = 1;                        ///< how many frames are stacked along the last axis, oldest first

  static Space discrete(Index choices) { return {discrete_kind, {choices}}; }
  static Space box(const std::vector<float>& low, const std::vector<float>& high) {
    return {box_kind, {std::ssize(low)}, low, high};
  }
  static Space values(Index count) { return {box_kind, {count}}; }
  static Space pixels(Size2 size, Index channels) { return {pixels_kind, {size.height, size.width, channels}}; }

  bool is_discrete() const { return kind == discrete_kind; }
  bool is_pixels() const { return kind == pixels_kind; }
  /// Pixels that are neither grey nor RGB, such as a stack of frames.
  bool is_multichannel() const { return is_pixels() && shape[2] != 1 && shape[2] != 3; }
  /// Choices, values or pixel samples.
  Index size() const { return shape.numel(); }
  /// The floats in one action.
  Index action_size() const { return is_discrete() ? 1 : size(); }
  /// The bytes in one observation.
  Index bytes() const { return size() * (is_pixels() ? 1 : 4); }
  bool is_bounded(Index k) const { return low[k] > -unbounded && high[k] < unbounded; }
  bool operator==(const Space&) const = default;

  /// Whether an environment can take it: one of the choices, or finite values. Limits are the environment's to apply.
  bool is_valid_action(std::span<const float> action) const {
    return is_discrete() ? is_choice(action, size()) : std::ssize(action) == size() && all_finite(action);
  }
  /// For actions that lie end to end.
  bool are_valid_actions(std::span<const float> actions) const {
    while (std::ssize(actions) > action_size() && is_valid_action(actions.first(action_size())))
      actions = actions.subspan(action_size());
    return actions.empty() || is_valid_action(actions);
  }

  /// A uniform action; standard normal where there is no limit.
  Action sample(Rng& rng) const {
    if (is_discrete()) return {static_cast<float>(rng.below(size()))};
    Action action(size());
    for (Index k = 0; k < size(); ++k)
      action[k] = is_bounded(k) ? rng.uniform(low[k], high[k]) : std::clamp(rng.normal(), low[k], high[k]);
    return action;
  }

  std::string string() const;
};

/// Whether an agent can work with these.
VISOR_API Status check_spaces(const Space& observations, const Space& actions);

}  // namespace visor::rl

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::rl {

VISOR_API std::string Space::string() const {
  if (is_discrete()) return text(size(), " discrete actions");
  if (is_pixels()) return text(Size2(shape[0], shape[1]), " pixels of ", shape[2], " channels");
  std::string limits;
  for (std::size_t k = 0; k < std::min<std::size_t>(low.size(), 4); ++k)
    limits += text(" [", low[k], ", ", high[k], "]");
  return text(size(), " values", limits);
}

VISOR_API Status check_spaces(const Space& observations, const Space& actions) {
  double size = 1;
  for (const Index side : observations.shape) size *= static_cast<double>(std::max<Index>(side, 0));
  if (observations.is_discrete() || size < 1 || size > Space::max_observation) {
    return error(ErrorCode::invalid_argument, "observations must be 1 to ", Space::max_observation,
                 " values or pixel samples, found ", observations.shape);
  }
  if (observations.frames < 1 || observations.shape[observations.shape.rank() - 1] % observations.frames != 0)
    return error(ErrorCode::invalid_argument, "observations of ", observations.shape, " are not a stack of ",
                 observations.frames, " frames");
  if (actions.is_pixels() || actions.size() < 1 || actions.size() > Space::max_actions) {
    return error(ErrorCode::invalid_argument, "actions must be 1 to ", Space::max_actions, " choices or values, found ",
                 actions.shape);
  }
  if (actions.is_discrete()) return {};
  const bool has_limits = std::ssize(actions.low) == actions.size() && actions.high.size() == actions.low.size();
  if (has_limits && std::equal(actions.low.begin(), actions.low.end(), actions.high.begin(), std::less_equal<>()))
    return {};
  return error(ErrorCode::invalid_argument, "each continuous action needs a lower and an upper limit, in that order");
}

}  // namespace visor::rl
#endif
