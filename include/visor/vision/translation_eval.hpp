// Measures of trained goggles or styles that need no labels.
#pragma once

#include "visor/core/host.hpp"

#include <cmath>

#include "visor/vision/cyclegan.hpp"
#include "visor/vision/frame_translator.hpp"
#include "visor/vision/goggles_losses.hpp"

namespace visor::vision {

/// Above this shift error, a view flickers visibly.
inline constexpr double max_shift_error = 0.04;

struct TranslationReport {
  Index frames = 0;
  /// The RMS of shift(G(y)) - G(shift(y)) on 0..1 pixels, over diagonal shifts of 1, 2 and 3. Flicker grows with it.
  double shift_error = 0;
  /// Pearson's correlation between the brightness of input and output pixels, averaged over frames. Below 0, the
  /// goggles have learnt something like a photographic negative.
  double brightness_correlation = 0;
  double contrast = 0;  ///< the standard deviation of an output's 0..1 samples, averaged over frames
};

inline double brightness_correlation(const Tensor& first, const Tensor& second) {
  const auto centred = [](const Tensor& images) { return mean(images, -1) - mean(images); };
  const Tensor a = centred(first), b = centred(second);
  const double spread = std::sqrt(double{mean(square(a)).item()} * mean(square(b)).item());
  return spread > 1e-10 ? mean(a * b).item() / spread : 0;
}

/// What is shown of one frame: element k is the view of a window k pixels further down and right.
using ShiftedViews = std::array<Tensor, Generator::stride>;

inline Status check_shiftable_size(const FrameTranslator& translator, Size2 size) {
  constexpr Index min_side = Generator::min_size + Generator::stride;
  if (std::min(size.height, size.width) >= min_side) return translator.check_size(size);
  return error(ErrorCode::invalid_argument, "the picture is ", size, "; measuring shifts needs at least ",
               Size2(min_side));
}

inline ShiftedViews translate_shifted_views(const FrameTranslator& translator, const Tensor& frame) {
  const Size2 window(frame.size(1) - Generator::stride, frame.size(2) - Generator::stride);
  ShiftedViews views;
  for (Index k = 0; k < std::ssize(views); ++k)
    views[k] = clamp(translator(crop(frame, k, k, window)), -1, 1).to(Device::cpu);
  return views;
}

inline double compute_mean_shift_loss(const ShiftedViews& views) {
  double total = 0;
  for (Index k = 1; k < std::ssize(views); ++k) total += shift_loss(views[0], views[k], k).item();
  return total / (Generator::stride - 1);
}

/// `input` is a picture, a folder or a video. `also` is called for each frame, with whether it follows the one before
/// in a video or a subfolder.
VISOR_API Result<TranslationReport> evaluate(const FrameTranslator& translator, const Path& input,
                                             const std::function<Status(const ShiftedViews&, bool follows)>& also = {});

}  // namespace visor::vision

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::vision {

VISOR_API Result<TranslationReport> evaluate(const FrameTranslator& translator, const Path& input,
                                             const std::function<Status(const ShiftedViews&, bool follows)>& also) {
  io::FrameSource source =
      VISOR_TRY(io::FrameSource::open(input, [&](Size2 size) { return check_shiftable_size(translator, size); }));
  double squares = 0, correlations = 0, deviations = 0;
  const Index frames = VISOR_TRY(source.for_each([&](Index number, const Image& frame) -> Status {
    const Tensor whole = to_tensor(frame);
    const ShiftedViews views = translate_shifted_views(translator, whole);
    squares += compute_mean_shift_loss(views);
    correlations += brightness_correlation(crop(whole, 0, 0, detail::get_image_size(views[0])), views[0]);
    deviations += std::sqrt(var(views[0]).item());
    const auto folder = [&source](Index i) { return source.pictures().path(i).parent_path(); };
    return also ? also(views, number > 0 && (source.video() != nullptr || folder(number) == folder(number - 1)))
                : Status();
  }));
  const auto count = static_cast<double>(frames);
  // Halved, from [-1, 1] to 0..1.
  return TranslationReport{frames, std::sqrt(squares / count) / 2, correlations / count, deviations / count / 2};
}

}  // namespace visor::vision
#endif
