// Measures whether a camera's frame shows a scene at all. Nothing is allocated.
#pragma once

#include <cmath>
#include <cstdlib>

#include "visor/image/resize.hpp"

namespace visor {

/// Of a grid of single pixels, so sensor noise has the same variance at any frame size. The grid is divided into cells
/// of 4x4 samples. Values are in 8-bit levels. runtime/onnx_guards.hpp computes the same in ONNX.
struct FrameStatistics {
  static constexpr Index cell_side = 4, row_count = 12, column_count = 16;
  static constexpr Index sample_rows = cell_side * row_count, sample_columns = cell_side * column_count;
  static constexpr Index second_difference_count = row_count * (column_count - 2) + (row_count - 2) * column_count;
  static constexpr float noise_per_mean_difference = 0.886F;  ///< sqrt(pi) / 2, for Gaussian noise
  // Thresholds; docs/robot.md has their false stops and misses.
  static constexpr float min_contrast = 0.15F, relative_min_contrast = 0.006F, noise_margin = 1.8F;
  static constexpr float noiseless_dark_level = 20, dark_level = 32, max_dark_level = 56;
  static constexpr float white_level = 232, saturated_level = 252;
  static constexpr float min_sensor_noise = 0.25F, max_glow_ratio = 0.25F;

  std::array<float, 3> mean_levels{};  ///< of R, G and B
  float max_cell_level = 0;            ///< of grey = (R + G + B) / 3
  float pixels_per_cell = 0;           ///< distinct ones: fewer than 16 in a frame that is smaller than the grid
  /// Grey's standard deviation, from the mean absolute difference of samples two apart (compression correlates closer
  /// ones), along the axis where that is less. Edges add little to it.
  float noise = 0;
  /// The mean square second difference of the cells' means, over 6. Vignetting and gradients add almost nothing to it,
  /// and white noise adds noise^2 / pixels_per_cell.
  float contrast_variance = 0;

  /// The pixel of sample `index` of `count`, along a side of which `start_share` and `end_share` are cropped.
  static Index get_sample_position(Index index, Index count, Index side, float start_share, float end_share) {
    const float share = (static_cast<float>(index) + 0.5F) / static_cast<float>(count);
    const float position = (start_share + share * (1 - start_share - end_share)) * static_cast<float>(side);
    return std::min(static_cast<Index>(position), side - 1);
  }

  static float count_pixels_per_cell(Size2 size, const Margins& crop) {
    const float rows = static_cast<float>(size.height) * (1 - crop.top - crop.bottom) / row_count;
    const float columns = static_cast<float>(size.width) * (1 - crop.left - crop.right) / column_count;
    return std::clamp<float>(rows, 1, cell_side) * std::clamp<float>(columns, 1, cell_side);
  }

  static FrameStatistics measure(const Frame& frame, const Margins& crop = {}) {
    std::array<Index, sample_columns> columns{};
    for (Index j = 0; j < sample_columns; ++j)
      columns[j] = get_sample_position(j, sample_columns, frame.width, crop.left, crop.right);
    std::array<std::int32_t, row_count * column_count> cell_sums{};  // of R + G + B
    std::array<std::int32_t, 3> channel_sums{};
    std::array<std::array<std::int16_t, sample_columns>, 2> previous_rows{};
    std::int32_t horizontal_sum = 0, vertical_sum = 0;  // of absolute differences
    for (Index i = 0; i < sample_rows; ++i) {
      const Index row = get_sample_position(i, sample_rows, frame.height, crop.top, crop.bottom);
      std::array<std::int16_t, sample_columns>& sums = previous_rows[i % 2];
      for (Index j = 0; j < sample_columns; ++j) {
        std::array<std::uint8_t, 3> rgb{};
        frame.read(row, columns[j], 1, rgb.data());
        for (int c = 0; c < 3; ++c) channel_sums[c] += rgb[c];
        const std::int32_t sum = rgb[0] + rgb[1] + rgb[2];
        cell_sums[i / cell_side * column_count + j / cell_side] += sum;
        if (i >= 2) vertical_sum += std::abs(sum - sums[j]);
        if (j >= 2) horizontal_sum += std::abs(sum - sums[j - 2]);
        sums[j] = static_cast<std::int16_t>(sum);
      }
    }
    std::int64_t contrast_sum = 0;
    const auto add_second_difference = [&](Index cell, Index step) {
      const std::int64_t difference = cell_sums[cell - step] - 2 * cell_sums[cell] + cell_sums[cell + step];
      contrast_sum += difference * difference;
    };
    for (Index i = 0; i < row_count; ++i) {
      for (Index j = 0; j < column_count; ++j) {
        if (j > 0 && j + 1 < column_count) add_second_difference(i * column_count + j, 1);
        if (i > 0 && i + 1 < row_count) add_second_difference(i * column_count + j, column_count);
      }
    }
    FrameStatistics statistics;
    for (int c = 0; c < 3; ++c)
      statistics.mean_levels[c] = static_cast<float>(channel_sums[c]) / (sample_rows * sample_columns);
    statistics.max_cell_level = static_cast<float>(*std::ranges::max_element(cell_sums)) / 48;
    statistics.pixels_per_cell = count_pixels_per_cell({frame.height, frame.width}, crop);
    const float horizontal = static_cast<float>(horizontal_sum) / (3 * sample_rows * (sample_columns - 2));
    const float vertical = static_cast<float>(vertical_sum) / (3 * (sample_rows - 2) * sample_columns);
    statistics.noise = noise_per_mean_difference * std::min(horizontal, vertical);
    statistics.contrast_variance = static_cast<float>(contrast_sum) / (6 * 48 * 48 * second_difference_count);
    return statistics;
  }

  /// No more contrast than noise and lens shading explain: a covered lens, but also a flat wall.
  bool is_featureless() const {
    const float shading = min_contrast + relative_min_contrast * max_cell_level;
    return contrast_variance <= shading * shading + noise_margin * noise * noise / pixels_per_cell;
  }

  float get_brightest_mean() const { return std::max({mean_levels[0], mean_levels[1], mean_levels[2]}); }

  /// Featureless, and black, white, or the red of light through a finger. Gain raises a covered sensor's level along
  /// with its noise. A simulator's dark or red wall has no noise.
  bool is_blank() const {
    const auto [red, green, blue] = mean_levels;
    const bool has_noise = noise >= min_sensor_noise;
    const float dark_threshold =
        has_noise ? std::min(dark_level + noise * noise, max_dark_level) : noiseless_dark_level;
    const bool is_black = get_brightest_mean() < dark_threshold;
    const bool is_white = std::min({red, green, blue}) > white_level || max_cell_level > saturated_level;
    const bool is_red_glow = has_noise && std::max(green, blue) < max_glow_ratio * red;
    return is_featureless() && (is_black || is_white || is_red_glow);
  }
};

}  // namespace visor
