// The Watchdog's stateless checks, and a check of the input's size, as ONNX nodes. Conditions are boolean scalars.
#pragma once

#include "visor/core/host.hpp"

#include "visor/graph/graph.hpp"
#include "visor/image/frame_statistics.hpp"
#include "visor/io/onnx.hpp"

namespace visor::runtime::detail {

class OnnxGuards {
 public:
  explicit OnnxGuards(io::OnnxModel& model) : m_(model) {}

  std::string add_is_finite(const std::string& x) {
    const std::string is_finite = m_.node("Cast", {apply("Less", m_.node("Abs", {x}), INFINITY)}, {{"to", Index{1}}});
    return apply("Greater", reduce("ReduceMin", is_finite), 0);
  }

  /// FrameStatistics::measure(frame, crop).is_blank(), for a frame of [1, 3, size] in 0..255.
  std::string add_is_blank(const std::string& frame, Size2 size, const Margins& crop) {
    using S = FrameStatistics;
    const auto gather = [this](const std::string& x, Index axis, Index count, Index side, float start, float end) {
      graph::OnnxIntegers positions(count);
      for (Index k = 0; k < count; ++k) positions[k] = S::get_sample_position(k, count, side, start, end);
      return m_.node("Gather", {x, m_.list(positions)}, {{"axis", axis}});
    };
    const std::string rows = gather(frame, 2, S::sample_rows, size.height, crop.top, crop.bottom);
    const std::string samples = gather(rows, 3, S::sample_columns, size.width, crop.left, crop.right);
    const std::string grey = m_.node("ReduceMean", {samples}, {{"axes", graph::OnnxIntegers{1}}});
    const graph::OnnxIntegers cell = {S::cell_side, S::cell_side};
    const std::string cells = m_.node("AveragePool", {grey}, {{"kernel_shape", cell}, {"strides", cell}});
    const std::string max_cell_level = reduce("ReduceMax", cells);

    std::vector<std::string> mean_differences, square_sums;  // along each axis
    for (const Shape& kernel : {Shape{1, 1, 1, 3}, Shape{1, 1, 3, 1}}) {
      const std::string difference = m_.node("Conv", {grey, m_.constant(std::array{1.F, 0.F, -1.F}, kernel)});
      mean_differences.push_back(reduce("ReduceMean", m_.node("Abs", {difference})));
      const std::string second = m_.node("Conv", {cells, m_.constant(std::array{1.F, -2.F, 1.F}, kernel)});
      square_sums.push_back(reduce("ReduceSumSquare", second));
    }
    const std::string noise = apply("Mul", m_.node("Min", mean_differences), S::noise_per_mean_difference);
    const std::string contrast_variance = apply("Div", m_.node("Add", square_sums), 6 * S::second_difference_count);
    const std::string shading = apply("Add", apply("Mul", max_cell_level, S::relative_min_contrast), S::min_contrast);
    const std::string noise_variance =
        apply("Mul", m_.node("Mul", {noise, noise}), S::noise_margin / S::count_pixels_per_cell(size, crop));
    const std::string is_featureless =
        m_.node("Less", {contrast_variance, m_.node("Add", {m_.node("Mul", {shading, shading}), noise_variance})});

    std::vector<std::string> means;  // of R, G and B
    for (Index c = 0; c < 3; ++c)
      means.push_back(reduce("ReduceMean", m_.node("Gather", {samples, m_.list({c})}, {{"axis", Index{1}}})));
    const std::string has_noise = apply("Greater", noise, S::min_sensor_noise);
    const std::string noisy_threshold =
        apply("Min", apply("Add", m_.node("Mul", {noise, noise}), S::dark_level), S::max_dark_level);
    const std::string dark_threshold =
        m_.node("Where", {has_noise, noisy_threshold, m_.scalar(S::noiseless_dark_level)});
    const std::string is_black = m_.node("Less", {m_.node("Max", means), dark_threshold});
    const std::string is_white = m_.node("Or", {apply("Greater", m_.node("Min", means), S::white_level),
                                                apply("Greater", max_cell_level, S::saturated_level)});
    const std::string is_red =
        m_.node("Less", {m_.node("Max", {means[1], means[2]}), apply("Mul", means[0], S::max_glow_ratio)});
    const std::string is_red_glow = m_.node("And", {has_noise, is_red});
    return m_.node("And", {is_featureless, m_.node("Or", {m_.node("Or", {is_black, is_white}), is_red_glow})});
  }

  /// Returns `images` unchanged, but fails at a size outside `sizes`. ONNX has no assertion, so this reshapes one
  /// element into two, in a node whose name, which runtimes report, gives the range.
  std::string add_size_check(const std::string& images, const graph::SizeRange& sizes) {
    const std::string sides = m_.node("Shape", {images}, {{"start", Index{2}}});
    const std::string pixels = m_.node("ReduceProd", {sides});
    const std::string is_outside = m_.node("Or", {m_.node("Less", {pixels, m_.list({sizes.min_pixels})}),
                                                  m_.node("Greater", {pixels, m_.list({sizes.max_pixels})})});
    const std::string is_narrow = m_.node("Less", {m_.node("ReduceMin", {sides}), m_.list({sizes.min_side})});
    const std::string count = m_.node("Where", {m_.node("Or", {is_outside, is_narrow}), m_.list({2}), m_.list({1})});
    const std::string zero = m_.add_node("Reshape", {m_.constant(std::array{0.F}, {1}), count}, {},
                                         text("the input must have ", sizes, "; export again at another size"));
    return m_.node("Add", {images, reduce("ReduceMax", zero)});
  }

 private:
  std::string apply(const char* op, const std::string& x, float number) { return m_.node(op, {x, m_.scalar(number)}); }
  std::string reduce(const char* op, const std::string& x) { return m_.node(op, {x}, {{"keepdims", Index{0}}}); }

  io::OnnxModel& m_;
};

}  // namespace visor::runtime::detail
