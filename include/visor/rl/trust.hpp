// Signs, that need no labels, of whether a policy can drive through some goggles.
#pragma once

#include "visor/core/host.hpp"

#include "visor/rl/goggles.hpp"
#include "visor/vision/translation_eval.hpp"

namespace visor::rl {

/// Continuous actions differ if a value moves by a tenth of its range, or by 0.2 where it has none.
inline bool actions_differ(const Action& a, const Action& b, const Space& space) {
  if (space.is_discrete()) return a != b;
  for (Index k = 0; k < space.size(); ++k) {
    if (std::abs(a[k] - b[k]) > (space.is_bounded(k) ? 0.1F * (space.high[k] - space.low[k]) : 0.2F)) return true;
  }
  return false;
}

struct TrustReport {
  vision::TranslationReport goggles;
  /// How often the action changes when the camera frame moves by 1 to 3 pixels and the goggles' view is moved back.
  double shift_flips = 0;
  /// How often it changes from one frame to the next, rightly or not. NaN if no frame follows another.
  double frame_flips = 0;

  /// None of these sees a swap of two classes; vision::judge_goggles looks for that.
  std::vector<std::string> warnings() const {
    std::vector<std::string> messages;
    if (goggles.shift_error > vision::max_shift_error)
      messages.push_back(text("the view flickers: the shift error is over ", vision::max_shift_error));
    if (goggles.brightness_correlation < -0.3) messages.emplace_back("the view is much like a photographic negative");
    if (goggles.contrast < 0.02) messages.emplace_back("the view is nearly blank");
    if (shift_flips > 0.15) messages.emplace_back("a shift of a few pixels changes over 15% of the actions");
    if (frame_flips == 0) messages.emplace_back("the action never changes");
    return messages;
  }
};

VISOR_API Result<TrustReport> evaluate(const vision::Goggles& goggles, const Path& input, const Policy& policy);

}  // namespace visor::rl

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::rl {

VISOR_API Result<TrustReport> evaluate(const vision::Goggles& goggles, const Path& input, const Policy& policy) {
  double shift_flips = 0, shifts = 0, frame_flips = 0, pairs = 0;
  Action before;
  const auto flips = [&policy](const Action& a, const Action& b) {
    return actions_differ(a, b, policy.spec().actions) ? 1 : 0;
  };
  const auto count = [&](const vision::ShiftedViews& views, bool follows) -> Status {
    const Index max_shift = std::ssize(views) - 1;
    const Size2 common(views[0].size(1) - max_shift, views[0].size(2) - max_shift);
    const auto act = [&](Index k) {
      return action_for(policy, to_image(crop(views[k], max_shift - k, max_shift - k, common)));
    };
    const Action action = VISOR_TRY(act(0));
    for (Index k = 1; k <= max_shift; ++k, ++shifts) shift_flips += flips(action, VISOR_TRY(act(k)));
    if (follows) {
      ++pairs;
      frame_flips += flips(action, before);
    }
    before = action;
    return {};
  };
  const vision::TranslationReport report = VISOR_TRY(vision::evaluate(goggles, input, count));
  return TrustReport{report, shift_flips / shifts, frame_flips / pairs};
}

}  // namespace visor::rl
#endif
