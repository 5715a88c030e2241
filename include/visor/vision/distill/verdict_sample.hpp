// The evidence for a verdict: some real frames, what the goggles show there, and what the simulator has there.
#pragma once

#include "visor/core/host.hpp"

#include <ranges>

#include "visor/vision/distill/teacher.hpp"
#include "visor/vision/goggles.hpp"
#include "visor/vision/translation_eval.hpp"

namespace visor::vision::distill {

struct VerdictSample {
  static constexpr Index min_frame_count = 16, frame_count = 64, max_candidate_count = 1023;

  Tensor frames = {}, translated = {};  ///< [frames, height, width, 3], at the working size
  Tensor queries = {};                  ///< see make_keys
  Tensor shown, expected;               ///< histograms: of the goggles' output, and from the teacher
  double shift_error;                   ///< as in TranslationReport
};

/// Frames at even intervals through a picture, a directory or a video, shrunk to the working size.
inline Result<std::vector<Tensor>> read_spaced_frames(const Path& input, const Goggles& goggles) {
  io::FrameSource source =
      VISOR_TRY(io::FrameSource::open(input, [&](Size2 size) { return check_shiftable_size(goggles, size); }));
  const Index own_pixels = goggles.generator().working_pixels();
  std::vector<Tensor> frames;
  Index stride = 1;
  VISOR_TRY(source.for_each([&](Index index, const Image& image) -> Status {
    if (index % stride != 0) return {};
    const Index factor = shrink_factor(image.size, own_pixels > 0 ? own_pixels : 256 * 256);
    const Index max_factor = std::min(image.size.height, image.size.width) / (Generator::min_size + Generator::stride);
    frames.push_back(shrunk(to_tensor(image), std::min(factor, max_factor)));
    if (std::ssize(frames) <= VerdictSample::max_candidate_count) return {};
    frames = frames | std::views::stride(2) | std::ranges::to<std::vector>();
    stride *= 2;
    return {};
  }));
  return frames;
}

/// The same choice, from the frames that a run trains on.
inline Result<std::vector<Tensor>> load_spaced_frames(const WorkingFrames& all_frames) {
  Index stride = 1;
  while (divide_up(all_frames.count(), stride) > VerdictSample::max_candidate_count) stride *= 2;
  std::vector<Tensor> frames;
  for (Index i = 0; i < all_frames.count(); i += stride) frames.push_back(VISOR_TRY(all_frames.load(i)));
  return frames;
}

/// The teacher reads the frames mirrored, so its features are not those that any goggles were trained on.
inline Result<VerdictSample> collect_verdict_sample(const std::vector<Tensor>& candidates, const Goggles& goggles,
                                                    const Teacher& teacher, TokenEncoder& encoder) {
  const NoGrad no_grad;
  std::vector<float> variations(candidates.size());
  std::ranges::transform(candidates, variations.begin(), compute_row_variation);
  std::vector<Tensor> by_area = candidates;
  std::ranges::stable_sort(by_area, {}, &Tensor::numel);
  const Size2 size = detail::get_image_size(by_area[by_area.size() / 2]), grid = get_token_grid(size);
  std::vector<Tensor> frames, translated, mirror_images, shown;
  const Tensor absence_penalty = 100 * (teacher.classes.prior <= 0);
  double shift_loss_sum = 0;
  for (const Index index : select_varied_frames(variations, VerdictSample::frame_count, Rng(1))) {
    frames.push_back(resize(candidates[index], size, Interpolation::area));
    mirror_images.push_back(mirrored(frames.back()));
    translated.push_back(resize(goggles(candidates[index]).to(Device::cpu), size, Interpolation::area));
    shift_loss_sum += compute_mean_shift_loss(translate_shifted_views(goggles, candidates[index]));
    const Tensor nearest =
        argmin(compute_squared_distances(translated.back(), teacher.classes.colors) + absence_penalty, 3, true);
    shown.push_back(adaptive_avg_pool2d(eq(nearest, arange(teacher.classes.get_count())), grid));
  }
  const Tensor tokens = mirrored(VISOR_TRY(encoder.encode(mirror_images, "verdict frame")));
  return VerdictSample{cat(frames),
                       cat(translated),
                       make_keys(tokens, teacher.axes),
                       cat(shown),
                       teacher.compute_targets(frames, tokens, encoder.get_device()).histograms,
                       std::sqrt(shift_loss_sum / static_cast<double>(frames.size())) / 2};
}

}  // namespace visor::vision::distill
