// What is where, and what a camera sees of it. Lengths are Doom's map units or, in the office, centimetres.
#pragma once

#include "visor/core/host.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "visor/core/random.hpp"
#include "visor/sim/blocks.hpp"

namespace visor::sim {

/// An upright cylinder that stands on the floor and is taller than the camera.
struct Pillar {
  float x = 0, y = 0, radius = 19, height = 120;

  /// As in the paper's room: 64 to 224 from the middle along each axis.
  static Pillar at_random(Rng& rng) {
    const auto offset = [&rng] {
      const float distance = rng.uniform(64, 224);
      return rng.below(2) == 0 ? distance : -distance;
    };
    return {offset(), offset()};
  }
};

/// A square room around the origin.
struct Scene {
  float half_side = 256, height = 128;
  std::vector<Pillar> pillars = {};
  std::vector<Block> blocks = {};
};

namespace detail {

/// An upright surface as one column of pixels meets it.
struct Upright {
  Label label;
  float depth, u, top;
  Face face = Face::side;
};

inline Upright wall_along(const Scene& scene, const Point& eye, const Point& ray) {
  const auto reach = [&scene](float from, float step) {
    return std::abs((std::copysign(scene.half_side, step) - from) / step);
  };
  const float x = reach(eye.x, ray.x), y = reach(eye.y, ray.y);
  return {Label::wall, std::min(x, y), x < y ? eye.y + x * ray.y : eye.x + y * ray.x, scene.height,
          x < y ? Face::end : Face::side};
}

/// The smaller root of |eye + depth ray - centre|^2 = radius^2; a depth of infinity if there is none ahead.
inline Upright pillar_along(const Pillar& pillar, const Point& eye, const Point& ray) {
  const float x = pillar.x - eye.x, y = pillar.y - eye.y, a = ray.x * ray.x + ray.y * ray.y, b = ray.x * x + ray.y * y;
  const float discriminant = b * b - a * (x * x + y * y - pillar.radius * pillar.radius);
  const float depth = discriminant > 0 ? (b - std::sqrt(discriminant)) / a : 0;
  if (depth <= 0) return {Label::pillar, std::numeric_limits<float>::infinity(), 0, 0};
  return {Label::pillar, depth, pillar.radius * std::atan2(depth * ray.y - y, depth * ray.x - x), pillar.height};
}

}  // namespace detail

/// Calls see(row, column, hit) for each pixel, farther surfaces first; the last call for a pixel is the one that
/// counts. The camera is level, so a row has one depth for the floor or the ceiling, and a column has one for each
/// upright.
template <class See>
void trace(const Scene& scene, const Projection& view, const See see) {
  const Point eye = view.eye;
  const auto [height, width] = view.size;
  std::vector<float> rises(height), level_depths(height);
  for (Index row = 0; row < height; ++row) {
    rises[row] = view.rise(row);
    level_depths[row] = std::abs((rises[row] > 0 ? scene.height - eye.z : eye.z) / rises[row]);
  }
  std::vector<detail::Upright> uprights;
  detail::BlockTracer blocks(scene.blocks, view);
  for (Index column = 0; column < width; ++column) {
    const Point ray = view.ray(0, column);
    uprights.assign(1, detail::wall_along(scene, eye, ray));
    for (const Pillar& pillar : scene.pillars) {
      if (const detail::Upright met = detail::pillar_along(pillar, eye, ray); met.depth < uprights[0].depth)
        uprights.push_back(met);
    }
    std::sort(uprights.begin() + 1, uprights.end(), [](const auto& a, const auto& b) { return a.depth > b.depth; });
    const auto first_row_below = [&view](float z, float depth) { return view.first_row_below(z, depth); };
    const auto level = [&](Label label, Index first, Index last) {
      for (Index row = first; row < last; ++row)
        see(row, column,
            Hit{label, level_depths[row], eye.x + level_depths[row] * ray.x, eye.y + level_depths[row] * ray.y,
                label == Label::floor ? Face::up : Face::down});
    };
    level(Label::ceiling, 0, first_row_below(scene.height, uprights[0].depth));
    level(Label::floor, first_row_below(0, uprights[0].depth), height);
    for (const auto [label, depth, u, top, face] : uprights) {
      for (Index row = first_row_below(top, depth), last = first_row_below(0, depth); row < last; ++row)
        see(row, column, Hit{label, depth, u, eye.z + depth * rises[row], face});
    }
    blocks.trace_column(column, uprights.back().depth, see);
  }
}

}  // namespace visor::sim
