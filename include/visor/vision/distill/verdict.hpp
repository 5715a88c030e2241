// Whether to drive through some goggles, judged without labels. docs/goggles.md says what it can and cannot see.
#pragma once

#include <ranges>

#include "visor/vision/distill/faults.hpp"
#include "visor/vision/distill/teacher_cache.hpp"
#include "visor/vision/distill/verdict_sheet.hpp"
#include "visor/vision/goggles_options.hpp"
#include "visor/vision/verdict.hpp"

namespace visor::vision::distill {

inline Verdict judge_sample(const VerdictSample& sample, const Teacher& teacher) {
  const std::vector<Fault> faults = find_faults(sample, teacher.classes);
  if (faults.empty()) {
    return {Verdict::drive,
            {"what the goggles show agrees with the simulator patches that the real ones resemble"},
            draw_verdict_sheet(sample, teacher,
                               sum(square(matmul(sample.shown - sample.expected, teacher.classes.colors)), 3))};
  }
  const bool has_evidence = std::ranges::any_of(faults, &Fault::is_certain);
  return {has_evidence ? Verdict::do_not_drive : Verdict::unknown,
          faults | std::views::transform(&Fault::reason) | std::ranges::to<std::vector>(),
          draw_verdict_sheet(sample, teacher, faults[0].errors)};
}

/// `candidates` are read_spaced_frames' result.
inline Result<Verdict> judge_frames(const std::vector<Tensor>& candidates, const Goggles& goggles,
                                    const Teacher& teacher, TokenEncoder& encoder) {
  if (std::ssize(candidates) < VerdictSample::min_frame_count)
    return Verdict{
        Verdict::unknown,
        {text("a verdict needs at least ", VerdictSample::min_frame_count, " frames, found ", candidates.size())}};
  return judge_sample(VISOR_TRY(collect_verdict_sample(candidates, goggles, teacher, encoder)), teacher);
}

inline Result<Teacher> load_simulator_teacher(const Path& directory, Index max_working_pixels, TokenEncoder& encoder) {
  const io::PictureSet all = VISOR_TRY(io::PictureSet::open_directory(directory));
  const io::PictureSet kept =
      drop_undersized_frames(all, io::max_picture_pixels, working_pixels_for(all, max_working_pixels));
  const WorkingFrames frames = VISOR_TRY(WorkingFrames::of(kept, working_pixels_for(kept, max_working_pixels)));
  const Size2 size = VISOR_TRY(frames.common_window(io::max_picture_pixels, 24));
  return load_or_build_teacher({frames, size, {}}, encoder);
}

}  // namespace visor::vision::distill
