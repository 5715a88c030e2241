// Detects labels that were anti-aliased, interpolated or compressed with loss. Between two uniform regions, such labels
// have a ramp of intermediate values where true labels have a step.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>
#include <span>
#include <vector>

#include "visor/core/host.hpp"
#include "visor/image/image.hpp"

namespace visor::io {

using LabelColor = std::array<int, 3>;

namespace detail {

inline LabelColor get_label_color(const Image& label, Index pixel) {
  LabelColor color;
  for (Index c = 0; c < 3; ++c) color[c] = label.get_sample(3 * pixel + c);
  return color;
}

/// The largest difference in one channel. It is 1 for consecutive ids.
inline int get_contrast(const LabelColor& a, const LabelColor& b) {
  return std::max({std::abs(a[0] - b[0]), std::abs(a[1] - b[1]), std::abs(a[2] - b[2])});
}

inline bool is_between(const LabelColor& color, const LabelColor& a, const LabelColor& b, int tolerance = 0) {
  return std::ranges::all_of(std::views::iota(0, 3), [&](int c) {
    return color[c] >= std::min(a[c], b[c]) - tolerance && color[c] <= std::max(a[c], b[c]) + tolerance;
  });
}

}  // namespace detail

/// Statistics by pair of adjacent regions. They detect interpolation even where its values are also valid ids.
class LabelEdges {
 public:
  /// Examines up to 64 rows and 64 columns.
  void add_image(const Image& label) {
    const auto [height, width] = label.size;
    for (Index row = 0; row < height; row += divide_up(height, 64)) add_line(label, row * width, 1, width);
    for (Index column = 0; column < width; column += divide_up(width, 64)) add_line(label, column, width, height);
  }

  /// The fraction of edges that are ramps. Two classes count only if `min_value_count` different values lie between
  /// them, since a thin class, such as a kerb between road and pavement, gives one. Noise has no edges to judge by.
  double get_ramp_fraction(Index min_value_count) const {
    Index ramp_count = 0, consecutive_count = 0, edge_count = 0;
    for (const Boundary& boundary : boundaries_ | std::views::values) {
      if (std::ssize(boundary.ramp_values) >= min_value_count) {
        ramp_count += boundary.ramp_count;
        consecutive_count += boundary.consecutive_count;
      }
      edge_count += boundary.edge_count;
    }
    if (edge_count == 0 || 2 * uniform_pixel_count_ < pixel_count_) return 0;
    // Thin classes with consecutive ids skip no id, whereas interpolation does at most subpixel offsets.
    if (10 * consecutive_count >= 9 * ramp_count) return 0;
    return static_cast<double>(ramp_count) / static_cast<double>(edge_count);
  }

  /// Whether `color` is the mean of two classes, and is absent from at least 1/4 of their edges. An outline class
  /// separates them everywhere; anti-aliasing does not where the edge is aligned with the pixel grid.
  bool is_intermittent_mean(const LabelColor& color) const {
    for (const auto& [classes, boundary] : boundaries_) {
      LabelColor mean;
      for (Index c = 0; c < 3; ++c) mean[c] = (classes.first[c] + classes.second[c]) / 2;
      if (boundary.ramp_values.contains(color) && detail::get_contrast(color, mean) <= 1 &&
          4 * boundary.ramp_count <= 3 * boundary.edge_count)
        return true;
    }
    return false;
  }

 private:
  using Color = LabelColor;
  static constexpr Index min_region_length = 3, max_ramp_length = 24, max_stacked_thin_classes = 3;

  struct Boundary {
    Index edge_count = 0, ramp_count = 0;
    Index consecutive_count = 0;  ///< ramps that pass through each of a few consecutive ids
    std::set<Color> ramp_values;
  };

  void add_line(const Image& label, Index first_pixel, Index stride, Index length) {
    std::vector<Color> line(length);
    for (Index k = 0; k < length; ++k) line[k] = detail::get_label_color(label, first_pixel + k * stride);
    pixel_count_ += length;
    Index region_end = 0;
    for (Index start = 0, end = 0; start < length; start = end) {
      while (end < length && line[end] == line[start]) ++end;
      if (end - start < min_region_length) continue;
      uniform_pixel_count_ += end - start;
      if (region_end > 0 && start - region_end <= max_ramp_length)
        add_edge(line[region_end - 1], std::span(line).subspan(region_end, start - region_end), line[start]);
      region_end = end;
    }
  }

  void add_edge(const Color& before, std::span<const Color> gap, const Color& after) {
    const int contrast = detail::get_contrast(before, after);
    if (contrast < 2) return;  // no value lies between
    const auto is_in_range = [&](const Color& color) {
      const int overshoot = contrast / 6;  // bicubic and Lanczos filters ring
      return detail::is_between(color, before, after, overshoot);
    };
    Boundary& boundary = boundaries_[std::minmax(before, after)];
    ++boundary.edge_count;
    if (!std::ranges::all_of(gap, is_in_range)) return;
    std::set<Color> values(gap.begin(), gap.end());
    values.erase(before);
    values.erase(after);
    if (values.empty()) return;
    ++boundary.ramp_count;
    if (std::ssize(values) == contrast - 1 && std::ssize(values) <= max_stacked_thin_classes)
      ++boundary.consecutive_count;
    boundary.ramp_values.merge(values);
  }

  std::map<std::pair<Color, Color>, Boundary> boundaries_;
  Index pixel_count_ = 0, uniform_pixel_count_ = 0;
};

/// Statistics by pixel value. They detect anti-aliasing that affects few edges or few images of a set.
class LabelBlends {
 public:
  void add_image(const Image& label) {
    const auto [height, width] = label.size;
    auto entry = counts_.end();
    for (Index pixel = 0; pixel < height * width; ++pixel) {
      const LabelColor color = detail::get_label_color(label, pixel);
      if (entry == counts_.end() || entry->first != color) entry = counts_.try_emplace(color).first;
      Counts& counts = entry->second;
      if (counts.has_region) continue;
      const Index row = pixel / width, column = pixel % width;
      counts.has_region = is_region_center(label, row, column);
      ++counts.pixel_count;
      if (is_transition(label, row * width, 1, width, column) || is_transition(label, column, width, height, row))
        ++counts.transition_count;
    }
  }

  /// The values that fill no 3x3 block, and occur mostly in runs of 1 or 2 pixels between a lower and a higher value.
  /// An id whose predecessor and successor both occur is a class, however thin.
  std::vector<LabelColor> find_blends() const {
    if (std::ranges::none_of(counts_ | std::views::values, &Counts::has_region)) return {};  // noise
    std::vector<LabelColor> blends;
    Index transition_count = 0;
    for (const auto& [previous, entry, next] : counts_ | std::views::adjacent<3>) {
      const auto& [color, counts] = entry;
      if (counts.has_region || 3 * counts.transition_count < 2 * counts.pixel_count) continue;
      if (detail::get_contrast(previous.first, color) == 1 && detail::get_contrast(color, next.first) == 1) continue;
      blends.push_back(color);
      transition_count += counts.transition_count;
    }
    if (transition_count < min_transition_count) return {};
    return blends;
  }

 private:
  /// Fewer pixels of a rare class can lie between their neighbours by chance.
  static constexpr Index min_transition_count = 8;

  struct Counts {
    Index pixel_count = 0, transition_count = 0;
    bool has_region = false;
  };

  static bool is_region_center(const Image& label, Index row, Index column) {
    const auto [height, width] = label.size;
    if (row == 0 || column == 0 || row == height - 1 || column == width - 1) return false;
    const LabelColor color = detail::get_label_color(label, row * width + column);
    for (Index k = 0; k < 9; ++k) {
      if (detail::get_label_color(label, (row + k / 3 - 1) * width + column + k % 3 - 1) != color) return false;
    }
    return true;
  }

  /// Whether pixel `index` of a row or a column is in a run of 1 or 2 whose value lies between the run's neighbours.
  static bool is_transition(const Image& label, Index first_pixel, Index stride, Index length, Index index) {
    const auto get_color = [&](Index k) { return detail::get_label_color(label, first_pixel + k * stride); };
    const LabelColor color = get_color(index);
    Index before = index - 1, after = index + 1;
    if (before >= 0 && get_color(before) == color) {
      --before;
    } else if (after < length && get_color(after) == color) {
      ++after;
    }
    if (before < 0 || after >= length) return false;
    const LabelColor a = get_color(before), b = get_color(after);
    return a != color && b != color && detail::is_between(color, a, b);
  }

  std::map<LabelColor, Counts> counts_;
};

}  // namespace visor::io
