// The reasons not to drive: where what the goggles show differs from what the teacher expects.
#pragma once

#include "visor/core/host.hpp"

#include <format>

#include "visor/vision/distill/verdict_sample.hpp"

namespace visor::vision::distill {

struct Fault {
  std::string reason;
  Tensor errors;           ///< [frames, rows, columns]: each token's error
  bool is_certain = true;  ///< false if the frames cannot show whether the goggles are right
};

/// "red (#c11b1b)", for an RGB colour in [-1, 1].
inline std::string describe_color(const Tensor& color) {
  const std::vector<float> rgb = affine(color, 127.5F, 127.5F).to_vector();
  const auto [low, high] = std::ranges::minmax(rgb);
  const float angle = std::atan2(std::numbers::sqrt3_v<float> * (rgb[1] - rgb[2]), 2 * rgb[0] - rgb[1] - rgb[2]);
  constexpr std::array hues = {"red",  "brown", "yellow", "green",  "green",   "green",
                               "cyan", "blue",  "blue",   "purple", "magenta", "pink"};  // 30 degrees apart
  const char* grey = high < 50 ? "black" : low > 195 ? "white" : "grey";
  const char* name = high - low < 25 ? grey : hues[(std::lround(6 * angle / std::numbers::pi_v<float>) + 12) % 12];
  return std::format("{} (#{:02x}{:02x}{:02x})", name, std::lround(rgb[0]), std::lround(rgb[1]), std::lround(rgb[2]));
}

/// A simulator's goal is usually vivid, so such a class must be found, and is held to stricter limits.
inline bool is_vivid(const Tensor& color) { return (amax(color) - amin(color)).item() > 100 / 127.5F; }

/// The fault of one class, if it has one. `shown` and `expected` are its share of each token, [frames, rows, columns,
/// 1].
inline std::optional<Fault> find_class_fault(const Tensor& shown, const Tensor& expected, const Tensor& color,
                                             float prior) {
  const auto dilate = [](const Tensor& x) { return max_pool2d(x, {.kernel = 3, .stride = 1, .padding = 1}); };
  const auto to_percent = [](float share) { return std::format("{:.0f}%", 100 * share); };
  const Tensor confident = expected * (expected > 0.5F);
  const Tensor unsupported = relu(shown - dilate(expected)), missed = relu(confident - dilate(shown));
  const float shown_share = mean(shown).item(), confident_share = mean(confident).item(), min_share = 0.05F * prior;
  const std::string name = describe_color(color);
  if (const float precision = 1 - mean(unsupported).item() / shown_share;
      shown_share > 4 * min_share && precision < (is_vivid(color) ? 0.5F : 0.3F)) {
    return Fault{text("most of what becomes ", name, " is something else: only ", to_percent(precision),
                      " of it resembles what has that colour in the simulator"),
                 squeeze(unsupported, 3)};
  }
  if (confident_share < min_share) {
    if (!is_vivid(color)) return std::nullopt;
    return Fault{text("almost nothing in these frames resembles what is ", name,
                      " in the simulator; record that object, or mark it with GogglesOptions::points"),
                 squeeze(expected, 3), false};
  }
  if (const float recall = 1 - mean(missed).item() / confident_share; recall < (is_vivid(color) ? 0.3F : 0.1F)) {
    return Fault{text(prior < 0.1F ? "small objects are" : "a surface is", " lost: only ", to_percent(recall),
                      " of what should become ", name, " does"),
                 squeeze(missed, 3)};
  }
  return std::nullopt;
}

/// Each class is taken together with its shades, and the vivid ones come first.
inline std::vector<Fault> find_faults(const VerdictSample& sample, const ClassColors& classes) {
  const Tensor affinity = compute_color_affinity(classes.colors, classes.colors);  // two labels may share a colour
  const Tensor shown = matmul(sample.shown, affinity), expected = matmul(sample.expected, affinity);
  const Tensor priors = matmul(affinity, classes.prior);
  std::vector<Index> order(classes.get_count());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index k) {
    return std::pair(is_vivid(select(classes.colors, 0, k)), classes.prior.at({k}));
  });
  std::vector<Fault> faults;
  std::vector<Index> checked;
  for (const Index k : order) {
    const auto is_shade = [&](Index other) { return affinity.at({k, other}) > 0.5F; };
    if (classes.prior.at({k}) == 0 || priors.at({k}) < 0.002F || std::ranges::any_of(checked, is_shade)) continue;
    checked.push_back(k);
    if (const auto fault = find_class_fault(slice(shown, 3, k, k + 1), slice(expected, 3, k, k + 1),
                                            select(classes.colors, 0, k), priors.at({k})))
      faults.push_back(*fault);
  }
  if (sample.shift_error > max_shift_error)
    faults.push_back({text("the view flickers: the shift error is over ", max_shift_error),
                      sum(abs(sample.shown - sample.expected), 3)});
  return faults;
}

}  // namespace visor::vision::distill
