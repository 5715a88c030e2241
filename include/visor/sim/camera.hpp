// A camera, and what one of its pixels can show. Angles are radians, and z is up.
#pragma once

#include "visor/core/host.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "visor/core/shape.hpp"

namespace visor::sim {

inline constexpr float degree = std::numbers::pi_v<float> / 180;

enum class Label : std::uint8_t { ceiling, wall, floor, pillar, desk, cabinet, chair };
/// Which way a surface looks.
enum class Face : std::uint8_t { up, down, end, side };

struct Point {
  float x = 0, y = 0, z = 0;
};

/// A level pinhole camera with square pixels.
struct Camera {
  Point eye;
  float heading = 0;                 ///< anticlockwise from +x
  float field_of_view = 1.5707963F;  ///< across
};

/// A camera at a resolution. The ray of pixel (row, column) is forward + across(column) right + rise(row) up, so a
/// point's depth is its distance along forward.
struct Projection {
  Point eye;
  Size2 size;
  float cosine, sine, focal;

  Projection(const Camera& camera, Size2 pixels)
      : eye(camera.eye),
        size(pixels),
        cosine(std::cos(camera.heading)),
        sine(std::sin(camera.heading)),
        focal(static_cast<float>(pixels.width) / 2 / std::tan(camera.field_of_view / 2)) {}

  float across(Index column) const { return static_cast<float>(2 * column + 1 - size.width) / (2 * focal); }
  float rise(Index row) const { return static_cast<float>(size.height - 2 * row - 1) / (2 * focal); }
  Point ray(Index row, Index column) const {
    return {cosine + across(column) * sine, sine - across(column) * cosine, rise(row)};
  }

  /// The first row that looks below height z at this depth.
  Index first_row_below(float z, float depth) const {
    const float row = static_cast<float>(size.height + 1) / 2 - focal * (z - eye.z) / depth;
    return static_cast<Index>(std::clamp(row, 0.F, static_cast<float>(size.height)));
  }

  /// {column, row, depth} of a point, with pixel centres at whole numbers.
  Point project(const Point& p) const {
    const float depth = (p.x - eye.x) * cosine + (p.y - eye.y) * sine,
                right = (p.x - eye.x) * sine - (p.y - eye.y) * cosine;
    return {static_cast<float>(size.width - 1) / 2 + focal * right / depth,
            static_cast<float>(size.height - 1) / 2 - focal * (p.z - eye.z) / depth, depth};
  }
};

/// The surface that one pixel shows.
struct Hit {
  Label label;
  float depth;
  float u, v;  ///< where on that surface
  Face face;
};

}  // namespace visor::sim
