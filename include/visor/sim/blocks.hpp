// Furniture is made of boxes, which a level camera can trace a column at a time.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "visor/sim/camera.hpp"

namespace visor::sim {

/// An upright box, turned by `heading` about its centre.
struct Block {
  Label label;
  float x, y, heading;
  float half_length, half_width;  ///< along the heading, and across it
  float bottom, top;
};

namespace detail {

class BlockTracer {
 public:
  BlockTracer(const std::vector<Block>& blocks, const Projection& view) : view_(view), nearest_(view.size.height) {
    for (const Block& block : blocks) {
      const float cosine = std::cos(block.heading), sine = std::sin(block.heading);
      const float x = view.eye.x - block.x, y = view.eye.y - block.y;
      placed_.push_back({block, cosine, sine, {x * cosine + y * sine, y * cosine - x * sine}});
    }
  }

  /// Calls see(row, column, hit) for each block's pixel that is nearer than `limit` and than those before it.
  template <class See>
  void trace_column(Index column, float limit, const See& see) {
    if (!placed_.empty()) std::ranges::fill(nearest_, limit);
    const Point ray = view_.ray(0, column);
    for (const auto& [block, cosine, sine, eye] : placed_) {
      // In the block's own frame, the ray is inside it where it is between both pairs of faces.
      const float along = ray.x * cosine + ray.y * sine, across = ray.y * cosine - ray.x * sine;
      const float end = std::copysign(block.half_length, along), side = std::copysign(block.half_width, across);
      const float at_end = (-end - eye.x) / along, at_side = (-side - eye.y) / across;
      const float enter = std::max(at_end, at_side), leave = std::min((end - eye.x) / along, (side - eye.y) / across);
      if (!(enter < leave && leave > 0)) continue;

      const float front = std::max(enter, 1e-3F);
      const auto row_of = [&](float z, float depth) { return view_.first_row_below(z, depth); };
      const Index top = row_of(block.top, front), bottom = row_of(block.bottom, front);
      const Index last = std::max(bottom, row_of(block.bottom, leave));
      for (Index row = std::min(top, row_of(block.top, leave)); row < last; ++row) {
        const bool is_level = row < top || row >= bottom;
        const float depth = is_level ? ((row < top ? block.top : block.bottom) - view_.eye.z) / view_.rise(row) : front;
        if (!(depth > 0 && depth < nearest_[row])) continue;
        nearest_[row] = depth;
        const float u = eye.x + depth * along, v = eye.y + depth * across, z = view_.eye.z + depth * view_.rise(row);
        see(row, column,
            is_level           ? Hit{block.label, depth, u, v, row < top ? Face::up : Face::down}
            : at_end > at_side ? Hit{block.label, depth, v, z, Face::end}
                               : Hit{block.label, depth, u, z, Face::side});
      }
    }
  }

 private:
  struct Placed {
    Block block;
    float cosine, sine;
    Point eye;  ///< in the block's frame
  };

  const Projection& view_;
  std::vector<Placed> placed_;
  std::vector<float> nearest_;
};

}  // namespace detail
}  // namespace visor::sim
