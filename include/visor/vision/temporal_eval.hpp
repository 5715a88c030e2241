// The temporal error of a translator on sequences with true flow, and maps of where it lies.
#pragma once

#include "visor/core/host.hpp"

#include "visor/io/flow_set.hpp"
#include "visor/tensor/images.hpp"
#include "visor/vision/temporal.hpp"

namespace visor::vision {

/// Two consecutive frames, translated.
struct TranslatedPair {
  Path first_frame;
  Tensor first, second;
  Tensor difference;  ///< temporal_difference of the two

  /// Black where nothing flickers or the flow is not trusted; white for an RMS error of half the range or more.
  Image error_map() const {
    return to_image(expand(2 * sqrt(mean(square(difference), 3, true)) - 1, difference.shape()));
  }
};

struct TemporalErrors {
  /// The root of the temporal loss over all the pairs, on 0..1 pixels clipped as they would be shown.
  double all = 0;
  std::map<std::string, double> by_scene;  ///< by the frames' subfolder
};

/// `translate` gives [1, height, width, 3]. `also` is called for each pair.
VISOR_API Result<TemporalErrors> temporal_errors(const std::function<Tensor(const Tensor&)>& translate,
                                                 const io::PictureSet& frames, const Path& frame_folder,
                                                 const io::FlowSet& flows,
                                                 const std::function<Status(const TranslatedPair&)>& also = {});

}  // namespace visor::vision

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::vision {

VISOR_API Result<TemporalErrors> temporal_errors(const std::function<Tensor(const Tensor&)>& translate,
                                                 const io::PictureSet& frames, const Path& frame_folder,
                                                 const io::FlowSet& flows,
                                                 const std::function<Status(const TranslatedPair&)>& also) {
  struct Sum {
    double squares = 0, count = 0;
    void add(const Tensor& x) {
      squares += sum(square(x)).item();
      count += static_cast<double>(x.numel());
    }
    double error() const { return std::sqrt(squares / count) / 2; }
  };
  const auto shown = [&](Index i) -> Result<Tensor> {
    return clamp(translate(to_tensor(*VISOR_TRY(frames.load(i)))), -1, 1).to(Device::cpu);
  };
  Sum total;
  std::map<std::string, Sum> scenes;
  TranslatedPair pair;
  for (Index k = 0; k < flows.size(); ++k) {
    const Index i = flows.first_frame(k);
    pair.first_frame = frames.path(i).lexically_relative(frame_folder);
    pair.first = k > 0 && flows.first_frame(k - 1) == i - 1 ? pair.second : VISOR_TRY(shown(i));
    pair.second = VISOR_TRY(shown(i + 1));
    pair.difference = temporal_difference(pair.first, pair.second, VISOR_TRY(flows.load(k)));
    total.add(pair.difference);
    scenes[pair.first_frame.parent_path().string()].add(pair.difference);
    if (also) VISOR_TRY(also(pair));
  }
  TemporalErrors errors = {total.error(), {}};
  for (const auto& [scene, part] : scenes) errors.by_scene[scene] = part.error();
  return errors;
}

}  // namespace visor::vision
#endif
