// How a scene looks: its textures, its camera's lens and mount, and its sensor.
#pragma once

#include <array>
#include <cstring>

#include "visor/sim/texture.hpp"

namespace visor::sim {

struct Look {
  std::array<const Texture*, 4> textures;  ///< by Label
  float field_of_view = 90;                ///< degrees across
  float eye_height = 41, head_bob = 0.25F;
  float gamma = 1;  ///< out = in^(1 / gamma)
  float noise = 0;  ///< on 0..1 pixels: uniform on [0, noise), or Gaussian with a third of it as its deviation
  bool is_noise_gaussian = false;

  /// The action-space paper's target: three textures that training never shows, and no noise.
  static Look unseen() {
    static const Texture ceiling(Pattern::panels, {190, 190, 180}, {140, 140, 135}, 100),
        wall(Pattern::bricks, {170, 135, 95}, {105, 100, 95}, 101),
        floor(Pattern::rock, {85, 100, 80}, {130, 135, 110}, 102),
        pillar(Pattern::planks, {220, 16, 16}, {130, 6, 6}, 103);
    return {{&ceiling, &wall, &floor, &pillar}};
  }

  /// Its domain randomisation, drawn anew for each episode. The pillar keeps its colour.
  static Look randomised(Rng& rng) {
    Look look = unseen();
    for (int surface = 0; surface < 3; ++surface)
      look.textures[surface] = &training_textures()[rng.below(std::ssize(training_textures()))];
    look.field_of_view = rng.uniform(50, 120);
    look.eye_height = rng.uniform(20, 50);
    look.head_bob = rng.uniform(0, 0.5F);
    look.gamma = rng.uniform(0.6F, 1.5F);
    look.noise = rng.uniform(0, 0.2F);
    look.is_noise_gaussian = rng.below(2) == 1;
    return look;
  }
};

/// A look's gamma and noise, as tables.
class Sensor {
 public:
  explicit Sensor(const Look& look) {
    static const auto unit_noise = [] {
      std::array<std::array<float, draws>, 2> kinds{};
      Rng rng(0);
      for (float& uniform : kinds[0]) uniform = rng.uniform();
      for (float& gaussian : kinds[1]) gaussian = rng.normal() / 3;
      return kinds;
    }();
    for (int level = 0; level < 256; ++level)
      curve_[level] =
          static_cast<std::int16_t>(std::lround(255 * std::pow(static_cast<float>(level) / 255, 1 / look.gamma)));
    const std::array<float, draws>& unit = unit_noise[look.is_noise_gaussian ? 1 : 0];
    const float scale = 255 * look.noise;
    for (int k = 0; k < draws; ++k)
      noise_[k] = static_cast<std::int16_t>(static_cast<int>(scale * unit[k] + 1024.5F) - 1024);  // rounded
  }

  /// `light` has a pixel's red, green and blue in the low bytes of each word.
  void measure(const std::vector<std::uint32_t>& light, Rng rng, std::uint8_t* pixels) const {
    constexpr Index run = 16;  // pixels that take their noise from one random place in the table
    for (Index first = 0, count = std::ssize(light); first < count; first += run) {
      std::int16_t levels[3 * run];
      std::uint8_t bytes[3 * run];
      for (Index i = 0; i < run; ++i) {
        const std::uint32_t rgb = light[std::min(first + i, count - 1)];
        levels[3 * i] = curve_[rgb & 255U];
        levels[3 * i + 1] = curve_[rgb >> 8U & 255U];
        levels[3 * i + 2] = curve_[rgb >> 16U & 255U];
      }
      const std::int16_t* noise = &noise_[rng.below(draws - 3 * run)];
      for (Index i = 0; i < 3 * run; ++i)
        bytes[i] = std::min<std::int16_t>(255, std::max<std::int16_t>(0, levels[i] + noise[i]));
      std::memcpy(pixels + 3 * first, bytes, 3 * std::min(run, count - first));
    }
  }

 private:
  static constexpr int draws = 8192;
  std::array<std::int16_t, 256> curve_{};
  std::array<std::int16_t, draws> noise_{};
};

}  // namespace visor::sim
