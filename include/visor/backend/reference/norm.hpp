// Instance norm, one image and channel at a time. portable/norm_formulas.inc states the formulas.
#pragma once

#include "visor/backend/reference/elementwise.hpp"

namespace visor::backend::reference {

/// Sums term(position) over the pixels of one image and channel.
template <class Term>
double sum_over_pixels(const NormSpec& s, Index image, Index c, const Term& term) {
  double sum = 0;
  for (Index pixel = 0; pixel < s.pixels; ++pixel) sum += term((image * s.pixels + pixel) * s.channels + c);
  return sum;
}

inline ScratchSize prepare_norm(const NormSpec& /*spec*/) { return {}; }

inline void norm(const NormSpec& s, const NormData& d, const Scratch& /*scratch*/) {
  const auto count = static_cast<double>(s.pixels);
  for (Index image = 0; image < s.batch; ++image) {
    for (Index c = 0; c < s.channels; ++c) {
      const double mean = sum_over_pixels(s, image, c, [&](Index i) { return d.x[i]; }) / count;
      const double variance = sum_over_pixels(s, image, c, [&](Index i) { return std::pow(d.x[i] - mean, 2); }) / count;
      const double inverse_deviation = 1 / std::sqrt(variance + s.epsilon);
      d.statistics[image * 2 * s.channels + c] = static_cast<float>(mean);
      d.statistics[(image * 2 + 1) * s.channels + c] = static_cast<float>(inverse_deviation);

      const double scale = d.scale != nullptr ? d.scale[c] : 1, shift = d.shift != nullptr ? d.shift[c] : 0;
      for (Index pixel = 0; pixel < s.pixels; ++pixel) {
        const Index i = (image * s.pixels + pixel) * s.channels + c;
        const float y = activate(s.activation, static_cast<float>((d.x[i] - mean) * inverse_deviation * scale + shift));
        d.y[i] = y + (d.residual != nullptr ? d.residual[i] : 0);
      }
    }
  }
}

inline void norm_gradient(const NormSpec& s, const NormGradientData& d, const Scratch& /*scratch*/) {
  const auto count = static_cast<double>(s.pixels);
  for (Index image = 0; image < s.batch; ++image) {
    for (Index c = 0; c < s.channels; ++c) {
      const Index first = image * 2 * s.channels + c, second = first + s.channels;
      const float mean = d.statistics[first], inverse_deviation = d.statistics[second];
      const float scale = d.scale != nullptr ? d.scale[c] : 1, shift = d.shift != nullptr ? d.shift[c] : 0;
      const auto z = [&](Index i) { return (d.x[i] - mean) * inverse_deviation; };
      const auto g = [&](Index i) {
        return d.dy[i] * activation_slope(s.activation, activate(s.activation, z(i) * scale + shift));
      };
      const double sum_g = sum_over_pixels(s, image, c, g);
      const double sum_gz = sum_over_pixels(s, image, c, [&](Index i) { return g(i) * z(i); });
      d.sums[first] = static_cast<float>(sum_g);
      d.sums[second] = static_cast<float>(sum_gz);

      for (Index pixel = 0; pixel < s.pixels; ++pixel) {
        const Index i = (image * s.pixels + pixel) * s.channels + c;
        d.dx[i] = static_cast<float>(scale * inverse_deviation * (g(i) - sum_g / count - z(i) * sum_gz / count));
      }
    }
  }
}

}  // namespace visor::backend::reference
