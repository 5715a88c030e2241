// Collects frames for the goggles by wandering at random, with no policy and no use of the reward.
#pragma once

#include "visor/io/files.hpp"
#include "visor/rl/world.hpp"

namespace visor::rl {

struct RecordOptions {
  Index frames = 2000;
  /// Frames before a reset. 0 is 10 where resets are free, since a new start shows more than a long walk does.
  Index episode_frames = 0;
  std::uint64_t seed = 0;  ///< mixed with the world's name, so that two worlds' frames are never pairs
  Path labels = {};        ///< a folder for each frame's labels, under the frame's own name
  Path flow = {};          ///< a folder for flow/ and occlusions/, as in MPI-Sintel
  /// Called after each frame. Returning false ends the recording, and keeps what there is.
  std::function<bool(Index done)> on_frame = {};
};

VISOR_API Result<Image> as_picture(const Observation& observation, const Space& space);

/// Writes out/episode_0001/frame_0001.png and so on, and returns the number of frames.
VISOR_API Result<Index> record_frames(const World& world, const Path& out, const RecordOptions& options = {});

}  // namespace visor::rl

#ifdef VISOR_TRAINER_DEFINITIONS

#include "visor/io/bytes.hpp"
#include "visor/io/flow_file.hpp"

namespace visor::rl {

VISOR_API Result<Image> as_picture(const Observation& observation, const Space& space) {
  if (!space.is_pixels() || space.shape[2] != 3)
    return error(ErrorCode::invalid_argument, "expected RGB pixels, but the environment gives ", space);
  VISOR_TRY(check_fits(observation, space));
  Image picture(Size2(space.shape[0], space.shape[1]));
  picture.bytes = observation.pixels;
  return picture;
}

namespace detail {

/// Labels among the frames would be taken for frames, and an old recording would mix with the new one.
inline Status check_recording_folders(const Path& out, const RecordOptions& o) {
  if (out.empty()) return error(ErrorCode::invalid_argument, "the output has no name");
  for (const Path& folder : {out, o.labels, o.flow.empty() ? o.flow : o.flow / "flow"})
    VISOR_TRY(io::check_unused(folder));
  for (const Path& other : {o.labels, o.flow}) {
    if (!other.empty() && io::is_within(other, out))
      return error(ErrorCode::invalid_argument, other, ": cannot be inside ", out,
                   ", where its pictures would be taken for frames");
  }
  if (io::is_within(out, o.labels))
    return error(ErrorCode::invalid_argument, out, ": cannot be inside the labels' folder, ", o.labels);
  return {};
}

inline Result<Path> in_made_folder(const Path& path) {
  VISOR_TRY(io::make_folder(path.parent_path()));
  return path;
}

inline Status write_truth(const Env& env, const RecordOptions& o, const Path& name, const Path& previous) {
  if (!o.labels.empty()) {
    const Image labels = VISOR_TRY(env.labels());
    VISOR_TRY(io::write_png(VISOR_TRY(in_made_folder(o.labels / name)), labels));
  }
  if (o.flow.empty()) return {};
  const Flow flow = VISOR_TRY(env.flow());
  if (previous.empty()) return {};
  return io::write_flow(VISOR_TRY(in_made_folder(o.flow / "flow" / Path(previous).replace_extension(".flo"))),
                        VISOR_TRY(in_made_folder(o.flow / "occlusions" / previous)), flow);
}

}  // namespace detail

VISOR_API Result<Index> record_frames(const World& world, const Path& out, const RecordOptions& options) {
  VISOR_TRY(detail::check_recording_folders(out, options));
  const EnvPointer env = VISOR_TRY(world.make());
  const Space observations = env->observation_space(), actions = env->action_space();
  const Index default_length = world.traits.has_costly_resets ? options.frames : 10;
  const Index length = options.episode_frames > 0 ? options.episode_frames : default_length;
  Rng rng = Rng(options.seed).fork(io::crc32<io::castagnoli_polynomial>(world.name));
  Index done = 0;
  for (Index episode = 1; done < options.frames; ++episode) {
    Step step = {VISOR_TRY(env->reset(rng.bits()))};
    Action action = actions.sample(rng);
    Path previous;
    for (Index frame = 1;; ++frame) {
      const Path name = Path(io::numbered("episode_", episode, 4)) / (io::numbered("frame_", frame, 4) + ".png");
      const Image picture = VISOR_TRY(as_picture(step.observation, observations));
      VISOR_TRY(detail::write_truth(*env, options, name, std::exchange(previous, name)));
      VISOR_TRY(io::write_png(VISOR_TRY(detail::in_made_folder(out / name)), picture));
      ++done;
      if (options.on_frame && !options.on_frame(done)) return done;
      if (step.ends() || frame == length || done == options.frames) break;
      if (rng.below(2) == 0) action = actions.sample(rng);  // holding an action covers more ground
      step = VISOR_TRY(env->step(action));
    }
  }
  return done;
}

}  // namespace visor::rl
#endif
