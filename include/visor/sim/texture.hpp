// Procedural textures, so that the simulator needs no files.
#pragma once

#include "visor/core/host.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <vector>

#include "visor/core/random.hpp"

namespace visor::sim {

using Colour = std::array<float, 3>;  ///< red, green and blue, in 0..255

enum class Pattern { bricks, tiles, planks, stripes, checks, rock, panels };

/// A repeating square of 64 texels, one to a map unit, with smaller averaged copies for far surfaces.
class Texture {
 public:
  static constexpr int side = 64, levels = 7;

  /// One flat colour.
  explicit Texture(const Colour& colour) : texels_(levels * side * side) {
    for (int c = 0; c < 3; ++c) texel(0, 0, 0)[c] = static_cast<std::uint8_t>(colour[c]);
    std::ranges::fill(texels_, std::uint32_t{texels_[0]});
  }

  /// The pattern mixes two colours; `seed` decides its scale and its grain.
  Texture(Pattern pattern, const Colour& first, const Colour& second, std::uint64_t seed)
      : texels_(levels * side * side) {
    Rng rng(seed);
    const int cell = 8 << rng.below(3);
    const float roughness = rng.uniform(0.05F, 0.35F);
    for (int y = 0; y < side; ++y) {
      for (int x = 0; x < side; ++x) {
        const float mix = weight(pattern, x, y, cell, rng),
                    grain = 1 + roughness * (noise(x, y, 4, rng.fork(1)) + rng.uniform() - 1);
        for (int c = 0; c < 3; ++c)
          texel(0, x, y)[c] =
              static_cast<std::uint8_t>(std::clamp(grain * std::lerp(first[c], second[c], mix), 0.F, 255.F));
      }
    }
    for (int level = 1; level < levels; ++level) shrink_to(level);
  }

  /// `footprint` is the number of map units that one pixel covers. Red is the lowest byte of the result.
  std::uint32_t at(float u, float v, float footprint) const {
    constexpr float positive = 64 * side;  // so that the casts round down
    const int level = std::min<int>(levels - 1, std::bit_width(static_cast<unsigned>(footprint * 0.7F)));
    return texels_[(level * side + ((static_cast<int>(v + positive) & (side - 1)) >> level)) * side +
                   ((static_cast<int>(u + positive) & (side - 1)) >> level)];
  }

 private:
  std::uint8_t* texel(int level, int x, int y) {
    return reinterpret_cast<std::uint8_t*>(&texels_[(level * side + y) * side + x]);
  }

  /// Random values on a grid of `cell` texels, interpolated.
  static float noise(int x, int y, int cell, const Rng& rng) {
    const int cells = side / cell, column = x / cell, row = y / cell;
    const auto corner = [&](int i, int j) {
      return rng.fork((row + i) % cells * side + (column + j) % cells).uniform();
    };
    const float across = static_cast<float>(x % cell) / static_cast<float>(cell),
                down = static_cast<float>(y % cell) / static_cast<float>(cell);
    return std::lerp(std::lerp(corner(0, 0), corner(0, 1), across), std::lerp(corner(1, 0), corner(1, 1), across),
                     down);
  }

  /// How much of the second colour a texel has.
  static float weight(Pattern pattern, int x, int y, int cell, const Rng& rng) {
    const auto shade = [&rng](int i, int j) { return 0.4F * rng.fork(i * side + j).uniform(); };
    const int course = 2 * y / cell, staggered = (x + course % 2 * cell / 2) % side;
    switch (pattern) {
      case Pattern::bricks: return y % (cell / 2) == 0 || staggered % cell == 0 ? 1 : shade(course, staggered / cell);
      case Pattern::tiles: return x % cell < 2 || y % cell < 2 ? 1 : shade(y / cell, x / cell);
      case Pattern::planks: return x % cell == 0 ? 1 : shade(0, x / cell) + shade(1, x);
      case Pattern::stripes: return static_cast<float>(y / cell % 2);
      case Pattern::checks: return static_cast<float>((x / cell + y / cell) % 2);
      case Pattern::rock: return noise(x, y, cell, rng);
      case Pattern::panels: return x >= cell / 2 && x < side - cell / 2 && y >= 8 ? shade(0, 0) : 1;
    }
    return 0;
  }

  void shrink_to(int level) {
    for (int i = 0; i < 3 * (side >> level) * (side >> level); ++i) {
      const int c = i % 3, x = i / 3 % (side >> level), y = i / 3 / (side >> level);
      int sum = 2;
      for (int corner = 0; corner < 4; ++corner) sum += texel(level - 1, 2 * x + corner % 2, 2 * y + corner / 2)[c];
      texel(level, x, y)[c] = static_cast<std::uint8_t>(sum / 4);
    }
  }

  std::vector<std::uint32_t> texels_;
};

/// The 68 that domain randomisation draws from: every pattern, from dark to bright, in muted colours.
inline const std::vector<Texture>& training_textures() {
  static const std::vector<Texture> all = [] {
    std::vector<Texture> made;
    for (Rng rng(68); made.size() < 68;) {
      const float brightness = rng.uniform(60, 210), contrast = rng.uniform(0.45F, 1.3F);
      Colour first{}, second{};
      for (int c = 0; c < 3; ++c) {
        first[c] = brightness * rng.uniform(0.7F, 1.2F);
        second[c] = first[c] * contrast * rng.uniform(0.85F, 1.15F);
      }
      made.emplace_back(static_cast<Pattern>(made.size() % 7), first, second, made.size());
    }
    return made;
  }();
  return all;
}

}  // namespace visor::sim
