// How the office looks: flat and clean in the simulator, and in three ways that stand in for real rooms.
#pragma once

#include <map>
#include <string>

#include "visor/sim/furniture.hpp"
#include "visor/sim/texture.hpp"

namespace visor::sim {

struct OfficeLook {
  std::string name;
  ChairKind chair;
  std::map<Label, Texture> materials;
  /// A real room also has posters in its chairs' own fabric, so colour alone cannot find a chair; pools of light; and
  /// a camera with vignetting, blur, noise and a drifting exposure.
  bool is_real = true;
  Colour lamp = {1, 1, 1};  ///< the tint of those pools
};

/// The simulator's own is first.
VISOR_API const std::vector<OfficeLook>& office_looks();

}  // namespace visor::sim

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::sim {

VISOR_API const std::vector<OfficeLook>& office_looks() {
  using enum Label;
  using enum Pattern;
  static const std::vector<OfficeLook> all = {{"office",
                                               ChairKind::plain,
                                               {{ceiling, Texture({240, 240, 240})},
                                                {wall, Texture({205, 205, 190})},
                                                {floor, Texture({120, 125, 130})},
                                                {desk, Texture({150, 110, 60})},
                                                {cabinet, Texture({70, 100, 150})},
                                                {chair, Texture({215, 30, 30})}},
                                               false},
                                              {"office-loft",
                                               ChairKind::swivel,
                                               {{ceiling, {planks, {170, 140, 105}, {110, 85, 60}, 200}},
                                                {wall, {bricks, {175, 85, 60}, {190, 175, 160}, 201}},
                                                {floor, {planks, {190, 135, 80}, {110, 70, 40}, 202}},
                                                {desk, {rock, {225, 220, 205}, {185, 180, 170}, 203}},
                                                {cabinet, {panels, {75, 70, 70}, {120, 115, 110}, 204}},
                                                {chair, {rock, {30, 135, 140}, {20, 95, 110}, 205}}},
                                               true,
                                               {1.1F, 1, 0.8F}},
                                              {"office-lab",
                                               ChairKind::sled,
                                               {{ceiling, {tiles, {200, 205, 205}, {120, 125, 130}, 210}},
                                                {wall, {tiles, {150, 185, 205}, {215, 225, 230}, 211}},
                                                {floor, {checks, {110, 150, 120}, {165, 185, 160}, 212}},
                                                {desk, {planks, {70, 75, 85}, {110, 115, 125}, 213}},
                                                {cabinet, {panels, {170, 75, 65}, {200, 190, 185}, 214}},
                                                {chair, {rock, {230, 195, 50}, {190, 150, 30}, 215}}},
                                               true,
                                               {0.9F, 1, 1.1F}},
                                              {"office-lounge",
                                               ChairKind::armchair,
                                               {{ceiling, {rock, {205, 195, 175}, {175, 165, 150}, 220}},
                                                {wall, {stripes, {185, 160, 120}, {150, 120, 95}, 221}},
                                                {floor, {rock, {130, 45, 55}, {85, 35, 55}, 222}},
                                                {desk, {planks, {85, 55, 40}, {50, 30, 25}, 223}},
                                                {cabinet, {planks, {200, 190, 170}, {140, 130, 115}, 224}},
                                                {chair, {checks, {70, 140, 65}, {50, 110, 55}, 225}}},
                                               true,
                                               {1.1F, 0.95F, 0.85F}}};
  return all;
}

}  // namespace visor::sim
#endif
