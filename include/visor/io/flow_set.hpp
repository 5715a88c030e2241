// Pairs of consecutive frames with their true flow, in MPI-Sintel's layout.
#pragma once

#include "visor/core/host.hpp"

#include "visor/core/schema.hpp"
#include "visor/io/flow_file.hpp"
#include "visor/io/picture_set.hpp"

namespace visor::io {

/// The flow of frames/SCENE/NAME.png to the next picture in its folder is ROOT/flow/SCENE/NAME.flo, with the masks
/// ROOT/occlusions/SCENE/NAME.png and ROOT/invalid/SCENE/NAME.png if there are any. A scene may instead keep the same
/// in a folder of its own: gt/NAME.flo, gt/occlusions/ and gt/invalid/.
class FlowSet {
 public:
  struct Pair {
    Index first;  ///< its number among the frames; the second is the next
    Path flow;
    std::vector<Path> masks;
  };

  /// The ROOT of frames that have gt/ folders, or that lie in Sintel's ROOT/clean or ROOT/final. Empty if there is
  /// none.
  static Path find(const Path& first_frame, const Path& frame_folder);

  /// Reads every flow once, so that all bad ones are named now.
  static Result<FlowSet> open(const PictureSet& frames, const Path& frame_folder, const Path& root);

  Index size() const { return std::ssize(pairs_); }
  Index first_frame(Index pair) const { return pairs_[pair].first; }
  Result<Flow> load(Index pair) const { return read_flow(pairs_[pair].flow, pairs_[pair].masks); }
  std::string fingerprint() const;

 private:
  Status add_pair(const PictureSet& frames, const Pair& pair);

  /// The frames' folder may be that of one scene.
  static Path scene_of(const Path& frame, const Path& frame_folder, const Path& root);

  std::vector<Pair> pairs_;
  std::string checksums_;
};

}  // namespace visor::io

#ifdef VISOR_TRAINER_DEFINITIONS

#include "visor/io/bytes.hpp"
#include "visor/io/file_order.hpp"

namespace visor::io {

VISOR_API Path FlowSet::find(const Path& first_frame, const Path& frame_folder) {
  const Path scene = resolved(first_frame.parent_path()), root = scene.parent_path().parent_path();
  return is_folder(scene / "gt") ? frame_folder : is_folder(root / "flow" / scene.filename()) ? root : Path();
}

VISOR_API Result<FlowSet> FlowSet::open(const PictureSet& frames, const Path& frame_folder, const Path& root) {
  FlowSet set;
  ErrorList failures;
  std::vector<Path> paths;
  for (Index i = 0; i < frames.size(); ++i) paths.push_back(frames.path(i));
  warn_of_ambiguous_order(paths);
  for (Index i = 0; i + 1 < frames.size(); ++i) {
    const Path& path = frames.path(i);
    if (frames.path(i + 1).parent_path() != path.parent_path()) continue;
    Pair pair = {i, {}, {}};
    for (const std::string kind : {"flow", "occlusions", "occlusion", "invalid"}) {
      const Path name = path.filename().replace_extension(kind == "flow" ? ".flo" : ".png");
      const Path own = path.parent_path() / "gt" / (kind == "flow" ? "" : kind) / name;
      const Path file = path_exists(own) ? own : root / kind / scene_of(path, frame_folder, root) / name;
      if (kind == "flow") pair.flow = file;
      if (kind != "flow" && path_exists(file)) pair.masks.push_back(file);
    }
    if (const Status added = set.add_pair(frames, pair); !added) failures.add(pair.flow, added.error());
  }
  VISOR_TRY(failures.to_status());
  if (set.pairs_.empty())
    return error(ErrorCode::invalid_argument, frame_folder, ": no two frames share a folder, so there is no sequence");
  return set;
}

VISOR_API std::string FlowSet::fingerprint() const {
  return text(size(), schema::setting_text::flow_checksum, crc32<castagnoli_polynomial>(checksums_));
}

VISOR_API Status FlowSet::add_pair(const PictureSet& frames, const Pair& pair) {
  const Flow flow = VISOR_TRY(read_flow(pair.flow, pair.masks));
  for (const Index k : {pair.first, pair.first + 1}) {
    if (flow.size != frames.picture_size(k))
      return error(ErrorCode::invalid_data, "the flow is ", flow.size, ", but ", frames.path(k), " is ",
                   frames.picture_size(k));
  }
  checksums_ +=
      text(crc32<castagnoli_polynomial>({reinterpret_cast<const char*>(flow.motion.data()), 4 * flow.motion.size()}));
  pairs_.push_back(pair);
  return {};
}

VISOR_API Path FlowSet::scene_of(const Path& frame, const Path& frame_folder, const Path& root) {
  const Path scene = frame.lexically_relative(frame_folder).parent_path(), own = resolved(frame_folder).filename();
  return scene.empty() && is_folder(root / "flow" / own) ? own : scene;
}

}  // namespace visor::io
#endif
