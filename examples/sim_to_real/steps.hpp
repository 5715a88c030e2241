// The steps that the demonstration and the comparisons share.
#pragma once

#include <visor/agents.hpp>

namespace steps {

using namespace visor;

inline rl::AgentOptions agent(rl::Algorithm algorithm, std::uint64_t seed = 0) {
  return {algorithm, {.steps = algorithm == rl::Algorithm::a3c ? 300'000 : 0, .seed = seed}};
}

/// Records the world in folder/frames, unless that has been done. With `truth`, labels and flow go beside the frames.
inline Result<Path> frames_of(const rl::World& world, const Path& folder, std::uint64_t seed = 0, bool truth = false) {
  const Path frames = folder / "frames" / world.name, labels = text(frames, "-labels"), flow = text(frames, "-flow");
  if (io::path_exists(frames)) return frames;
  const Path unfinished = text(frames, "-unfinished");
  std::error_code error_code;
  for (const Path& left_over : {unfinished, labels, flow}) std::filesystem::remove_all(left_over, error_code);
  VISOR_TRY(
      rl::record_frames(world, unfinished, {.seed = seed, .labels = truth ? labels : "", .flow = truth ? flow : ""}));
  std::filesystem::rename(unfinished, frames, error_code);
  if (error_code) return error(io::to_error_code(error_code), frames, ": ", error_code.message());
  return frames;
}

inline const sim::OfficeLook& look_named(const std::string& name) {
  return *std::ranges::find(sim::office_looks(), name, &sim::OfficeLook::name);
}

}  // namespace steps
