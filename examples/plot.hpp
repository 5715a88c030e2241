// Line plots as SVG, in a grid of panels with one legend.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <vector>
#include <visor/core/error.hpp>

namespace plot {

using visor::text;

struct Point {
  double x, y;
};
using Line = std::vector<Point>;

/// For the means of equal parts of 0 to `x_end`, each drawn at its part's middle.
inline Line binned(const std::vector<double>& means, double x_end) {
  Line line;
  const double step = x_end / static_cast<double>(means.size());
  for (const double mean : means) line.push_back({(static_cast<double>(line.size()) + 0.5) * step, mean});
  return line;
}

struct Range {
  double low, high;
};

struct Panel {
  std::string title, x_name, y_name;
  std::vector<Line> lines = {};       ///< in the legend's order
  std::optional<Range> y_range = {};  ///< by default, that of the points
};

inline constexpr int width = 270, height = 180, left = 60, top = 60, gap_x = 70, gap_y = 80;
// Okabe and Ito's, which stay distinct for colour-blind readers.
inline constexpr std::array colours = {"#E69F00", "#0072B2", "#009E73", "#CC79A7", "#000000", "#D55E00", "#56B4E9"};

/// A range widened to whole steps of 1, 2 or 5 times a power of ten.
struct Axis {
  double step, low, high;

  explicit Axis(Range range) {
    const double rough = (range.high > range.low ? range.high - range.low : 1) / 5;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    step = power * (rough <= power ? 1 : rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
    low = step * std::floor(range.low / step + 1e-6);
    high = std::max(low + step, step * std::ceil(range.high / step - 1e-6));
  }
  double share(double value) const { return (value - low) / (high - low); }
  std::vector<double> ticks() const {
    std::vector<double> all;
    for (long k = std::lround(low / step); k <= std::lround(high / step); ++k)
      all.push_back(static_cast<double>(k) * step);
    return all;
  }
  std::string name_of(double tick) const { return step >= 1000 && tick != 0 ? text(tick / 1000, "k") : text(tick); }
};

inline Range range_of(const std::vector<Line>& lines, double Point::* coordinate) {
  Range range = {HUGE_VAL, -HUGE_VAL};
  for (const Line& line : lines) {
    for (const Point& point : line) {
      if (std::isfinite(point.*coordinate))
        range = {std::min(range.low, point.*coordinate), std::max(range.high, point.*coordinate)};
    }
  }
  return range.low <= range.high ? range : Range{0, 1};
}

inline std::string label(double x, double y, const std::string& words,
                         const char* attributes = "text-anchor='middle'") {
  return text("<text x='", x, "' y='", y, "' ", attributes, ">", words, "</text>\n");
}

inline std::string draw(const Panel& panel) {
  const Axis x(range_of(panel.lines, &Point::x)), y(panel.y_range.value_or(range_of(panel.lines, &Point::y)));
  std::string svg = label(width / 2.0, -8, panel.title) + label(width / 2.0, height + 34, panel.x_name);
  svg += label(-height / 2.0, -44, panel.y_name, "text-anchor='middle' transform='rotate(-90)'");
  for (const double tick : y.ticks()) {
    const double at = height * (1 - y.share(tick));
    svg += text("<path d='M0 ", at, "h", width, "' stroke='#ddd'/>") +
           label(-5, at + 4, y.name_of(tick), "text-anchor='end'");
  }
  for (const double tick : x.ticks()) svg += label(width * x.share(tick), height + 16, x.name_of(tick));
  for (std::size_t k = 0; k < panel.lines.size(); ++k) {
    svg +=
        text("<polyline fill='none' stroke-width='1.6' stroke-linejoin='round' stroke='", colours.at(k), "' points='");
    for (const Point& p : panel.lines[k]) {
      if (std::isfinite(p.x + p.y)) svg += text(width * x.share(p.x), ",", height * (1 - y.share(p.y)), " ");
    }
    svg += "'/>\n";
  }
  return svg;
}

inline std::string figure(const std::vector<Panel>& panels, int columns, const std::vector<std::string>& legend) {
  const int count = static_cast<int>(panels.size()), rows = (count + columns - 1) / columns;
  std::string svg = text("<svg xmlns='http://www.w3.org/2000/svg' font-family='sans-serif' font-size='12' width='",
                         left + columns * (width + gap_x) - 30, "' height='", top + rows * (height + gap_y) - 30,
                         "'><rect width='100%' height='100%' fill='white'/>\n");
  double x = 20;
  for (std::size_t k = 0; k < legend.size(); ++k) {
    svg += text("<path d='M", x, " 16h14' stroke-width='3' stroke='", colours.at(k), "'/>") +
           label(x + 18, 20, legend[k], "");
    x += 30 + 7 * static_cast<double>(legend[k].size());
  }
  for (int k = 0; k < count; ++k) {
    svg += text("<g transform='translate(", left + k % columns * (width + gap_x), " ",
                top + k / columns * (height + gap_y), ")'>", draw(panels[k]), "</g>\n");
  }
  return svg + "</svg>\n";
}

}  // namespace plot
