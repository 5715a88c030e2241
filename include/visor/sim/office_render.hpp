// Pictures of the office: material, times light, through a lens, onto a sensor.
#pragma once

#include "visor/core/host.hpp"

#include "visor/image/image.hpp"
#include "visor/sim/office_look.hpp"
#include "visor/sim/scene.hpp"

namespace visor::sim {

/// `episode` decides the lamps' places and the camera's drift, and `time` counts frames.
VISOR_API Image render(const Scene& scene, const Projection& view, const OfficeLook& look, Rng episode, Index time);

}  // namespace visor::sim

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::sim {

namespace detail {

/// 80 x 60 cm, at eye level, every two metres along the walls.
inline bool is_on_poster(const Hit& hit) {
  return hit.label == Label::wall && hit.v > 110 && hit.v < 170 && static_cast<int>(hit.u + 1040) % 200 < 80;
}

/// A running mean over 2 radius + 1 pixels, `count` of which lie `step` apart. Those at the two ends count half.
inline void blur_line(Colour* line, Index count, Index step, Index radius, std::vector<Colour>& sums) {
  sums.assign(count + 2 * radius + 2, {});
  for (Index i = 0; i <= count + 2 * radius; ++i) {
    const Colour& pixel = line[std::clamp<Index>(i - radius, 0, count - 1) * step];
    for (int c = 0; c < 3; ++c) sums[i + 1][c] = sums[i][c] + pixel[c];
  }
  for (Index i = 0; i < count; ++i) {
    for (int c = 0; c < 3; ++c) {
      const float wide = sums[i + 2 * radius + 1][c] - sums[i][c], narrow = sums[i + 2 * radius][c] - sums[i + 1][c];
      line[i * step][c] = (wide + narrow) / static_cast<float>(4 * radius);
    }
  }
}

/// Blur, vignetting, an exposure and white balance that drift with `time`, and noise. `rng` is the episode's.
inline void photograph(std::vector<Colour>& light, const Projection& view, Rng rng, Index time) {
  const auto [height, width] = view.size;
  const Index radius = std::max<Index>(1, width / 240);
  std::vector<Colour> sums;
  for (Index row = 0; row < height; ++row) blur_line(&light[row * width], width, 1, radius, sums);
  for (Index column = 0; column < width; ++column) blur_line(&light[column], height, width, radius, sums);

  const auto drift = [&](float depth) {
    return std::exp(depth * std::sin(rng.uniform(0, 360) * degree + 0.3F * static_cast<float>(time)));
  };
  const float exposure = drift(0.25F);
  const Colour gain = {exposure * drift(0.05F), exposure, exposure * drift(0.05F)};
  Rng noise = rng.fork(time);
  for (Index i = 0; i < height * width; ++i) {
    const float across = view.across(i % width), rise = view.rise(i / width);
    const float vignette = 1 / (1 + 0.7F * (across * across + rise * rise));
    std::uint64_t bits = noise.bits();
    for (int c = 0; c < 3; ++c, bits >>= 16U) {  // two uniform bytes: a triangle with a deviation of 5 levels
      const auto grain = static_cast<float>((bits & 255U) + (bits >> 8U & 255U)) - 255;
      light[i][c] = light[i][c] * gain[c] * vignette + grain / 21;
    }
  }
}

}  // namespace detail

VISOR_API Image render(const Scene& scene, const Projection& view, const OfficeLook& look, Rng episode, Index time) {
  constexpr std::array<float, 4> face_shade = {1, 0.85F, 0.9F, 0.75F};  // by Face
  std::array<const Texture*, 7> materials{};
  for (const auto& [label, texture] : look.materials) materials[static_cast<int>(label)] = &texture;
  std::array<Point, 3> lamps;
  for (Point& lamp : lamps) lamp = {scene.half_side * episode.uniform(-1, 1), scene.half_side * episode.uniform(-1, 1)};

  std::vector<Colour> light(view.size.height * view.size.width);
  trace(scene, view, [&](Index row, Index column, const Hit& hit) {
    const bool is_level = hit.face == Face::up || hit.face == Face::down;
    const Label material = look.is_real && detail::is_on_poster(hit) ? Label::chair : hit.label;
    const std::uint32_t rgb =  // a texel is 2 cm
        materials[static_cast<int>(material)]->at(hit.u / 2, hit.v / 2, hit.depth / view.focal * (is_level ? 1 : 0.5F));
    Colour& pixel = light[row * view.size.width + column];
    for (int c = 0; c < 3; ++c)
      pixel[c] = static_cast<float>(rgb >> 8U * c & 255U) * face_shade[static_cast<int>(hit.face)];
    if (!look.is_real) return;
    const Point ray = view.ray(row, column);
    float pools = 0;
    for (const Point& lamp : lamps) {
      const float x = view.eye.x + hit.depth * ray.x - lamp.x, y = view.eye.y + hit.depth * ray.y - lamp.y;
      pools += 0.6F / (1 + (x * x + y * y) / (160 * 160));
    }
    for (int c = 0; c < 3; ++c) pixel[c] *= 0.5F + pools * look.lamp[c];
  });
  if (look.is_real) detail::photograph(light, view, episode, time);

  Image image(view.size);
  std::uint8_t* to = image.bytes.data();
  for (const Colour& pixel : light) {
    for (const float level : pixel) *to++ = static_cast<std::uint8_t>(std::min(255.F, std::max(0.F, level + 0.5F)));
  }
  return image;
}

}  // namespace visor::sim
#endif
