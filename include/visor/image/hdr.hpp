// BT.2020 video as a standard display shows it (ITU-R BT.2100 and BT.2408).
#pragma once

#include "visor/core/host.hpp"

#include <array>
#include <cmath>

#include "visor/image/image.hpp"

namespace visor {

enum class TransferFunction { sdr, hlg, pq };

/// Converts 16-bit BT.2020 frames to 8-bit BT.709. Luminance is relative to HDR's reference white of 203 cd/m^2.
class ToneMapper {
 public:
  explicit ToneMapper(TransferFunction transfer) : transfer_(transfer), linear_(65536) {
    for (std::size_t sample = 0; sample < linear_.size(); ++sample)
      linear_[sample] = static_cast<float>(linearize_signal(static_cast<double>(sample) / 65535));
  }

  Image operator()(const Image& frame) const {
    require(frame.sample_bytes == 2, "ToneMapper: expected 16-bit samples");
    Image result(frame.size);
    for (Index i = 0; i < std::ssize(result.bytes); i += 3) {
      const auto pixel =
          map_pixel(linear_[frame.get_sample(i)], linear_[frame.get_sample(i + 1)], linear_[frame.get_sample(i + 2)]);
      for (Index c = 0; c < 3; ++c) {
        const float signal = std::pow(std::clamp(pixel[c], 0.F, 1.F), 1 / display_gamma);
        result.bytes[i + c] = level_to_byte(2 * signal - 1);
      }
    }
    return result;
  }

 private:
  static constexpr float reference_white = 203, hlg_peak = 1000, display_gamma = 2.4F, knee = 0.75F;

  /// Display light. HLG's system gamma of 1.2 is applied to each channel, as ffmpeg's zscale filter applies it.
  double linearize_signal(double signal) const {
    if (transfer_ == TransferFunction::sdr) return std::pow(signal, display_gamma);
    if (transfer_ == TransferFunction::hlg) {
      const double scene_light =
          signal <= 0.5 ? signal * signal / 3 : (std::exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12;
      return hlg_peak / reference_white * std::pow(scene_light, 1.2);
    }
    const double root = std::pow(signal, 1 / 78.84375);
    const double ratio = std::max(root - 0.8359375, 0.0) / (18.8515625 - 18.6875 * root);
    return 10000 / reference_white * std::pow(ratio, 1 / 0.1593017578125);
  }

  std::array<float, 3> map_pixel(float red, float green, float blue) const {
    std::array<float, 3> pixel = {1.6605F * red - 0.5876F * green - 0.0729F * blue,
                                  -0.1246F * red + 1.1329F * green - 0.0083F * blue,
                                  -0.0182F * red - 0.1006F * green + 1.1188F * blue};
    const float peak = std::max({pixel[0], pixel[1], pixel[2]});
    if (transfer_ == TransferFunction::sdr || peak <= knee) return pixel;
    // Above the knee, highlights approach 1 as t / (1 + t). One gain for all channels keeps the hue.
    const float t = (peak - knee) / (1 - knee), gain = (knee + (1 - knee) * t / (1 + t)) / peak;
    for (float& channel : pixel) channel *= gain;
    return pixel;
  }

  TransferFunction transfer_;
  std::vector<float> linear_;  ///< by 16-bit sample
};

}  // namespace visor
