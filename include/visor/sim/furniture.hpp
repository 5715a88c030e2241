// The office's furniture, in centimetres.
#pragma once

#include <vector>

#include "visor/sim/blocks.hpp"

namespace visor::sim {

enum class ChairKind { plain, swivel, sled, armchair };

struct Furniture {
  enum Kind { desk, cabinet, crate, chair };
  Kind kind;
  float x, y, heading;

  /// A robot must stay outside this circle.
  float radius() const { return kind == desk ? 62.F : kind == cabinet ? 42.F : 32.F; }

  void add_blocks(ChairKind chair_kind, std::vector<Block>& blocks) const {
    const Label label = kind == desk ? Label::desk : kind == chair ? Label::chair : Label::cabinet;
    const float cosine = std::cos(heading), sine = std::sin(heading);
    // A box whose centre is `ahead` and `left` of the piece's own.
    const auto box = [&](float ahead, float left, float length, float width, float bottom, float top) {
      blocks.push_back({label, x + ahead * cosine - left * sine, y + ahead * sine + left * cosine, heading, length / 2,
                        width / 2, bottom, top});
    };
    const auto pair = [&](float ahead, float left, float length, float width, float bottom, float top) {
      for (const float side : {left, -left}) box(ahead, side, length, width, bottom, top);
    };
    if (kind == desk) {
      box(0, 0, 60, 110, 66, 74);
      pair(0, 51, 56, 8, 0, 66);
    } else if (kind != chair) {
      kind == cabinet ? box(0, 0, 45, 70, 0, 130) : box(0, 0, 45, 45, 0, 34);
    } else if (chair_kind == ChairKind::plain) {
      box(0, 0, 48, 48, 38, 50), box(-20, 0, 10, 48, 50, 100);
      pair(20, 20, 8, 8, 0, 38), pair(-20, 20, 8, 8, 0, 38);
    } else if (chair_kind == ChairKind::swivel) {
      box(0, 0, 50, 50, 40, 52), box(-22, 0, 9, 44, 58, 108), box(-22, 0, 6, 10, 52, 58);
      box(0, 0, 10, 10, 8, 40), box(0, 0, 56, 9, 0, 8), box(0, 0, 9, 56, 0, 8);
    } else if (chair_kind == ChairKind::sled) {
      box(0, 0, 46, 50, 40, 49), box(-20, 0, 8, 50, 60, 92);
      pair(0, 22, 46, 6, 0, 6), pair(20, 22, 6, 6, 6, 40), pair(-20, 22, 6, 6, 49, 60);
    } else {
      box(0, 0, 50, 50, 24, 46), box(-21, 0, 13, 50, 46, 90), pair(2, 25, 46, 9, 46, 62);
      pair(20, 20, 8, 8, 0, 24), pair(-20, 20, 8, 8, 0, 24);
    }
  }
};

}  // namespace visor::sim
