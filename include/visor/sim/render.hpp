// Pictures of the pillar room.
#pragma once

#include "visor/core/host.hpp"

#include "visor/image/image.hpp"
#include "visor/sim/look.hpp"
#include "visor/sim/scene.hpp"

namespace visor::sim {

/// `rng` draws the sensor's noise.
VISOR_API Image render(const Scene& scene, const Projection& view, const Look& look, const Sensor& sensor, Rng rng);

}  // namespace visor::sim

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::sim {

VISOR_API Image render(const Scene& scene, const Projection& view, const Look& look, const Sensor& sensor, Rng rng) {
  std::vector<std::uint32_t> light(view.size.height * view.size.width);
  const auto shade = [to = light.data(), textures = look.textures, width = view.size.width, per_depth = 1 / view.focal](
                         Index row, Index column, const Hit& hit) __attribute__((always_inline)) {
    const bool is_level = hit.label == Label::floor || hit.label == Label::ceiling;  // and so seen at a slant
    const std::uint32_t rgb =
        textures[static_cast<int>(hit.label)]->at(hit.u, hit.v, hit.depth * per_depth * (is_level ? 2.F : 1.F));
    const std::uint32_t share = std::max(140, 256 - static_cast<int>(hit.depth / 4));  // of 256: light fades with depth
    to[row * width + column] =
        (((rgb & 0xFF00FFU) * share & 0xFF00FF00U) | ((rgb & 0xFF00U) * share & 0xFF0000U)) >> 8U;
  };
  trace(scene, view, shade);
  Image image(view.size);
  sensor.measure(light, rng, image.bytes.data());
  return image;
}

}  // namespace visor::sim
#endif
