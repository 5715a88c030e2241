// Puts every frame of a picture, folder or video through a function, and writes the results without losing anything.
#pragma once

#include "visor/core/host.hpp"

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "visor/io/frame_source.hpp"

namespace visor::io {

struct MapFramesOptions {
  /// Marks the outputs. A file with the same mark is an earlier result, and may be replaced.
  std::string made_by = "visor";
  bool overwrite = false;  ///< replace other files too, though never an input
  double fps = 15;         ///< for a video made from pictures
  /// Called after each frame, with a total of 0 for a video. Returning false stops the work.
  std::function<bool(Index done, Index total)> on_frame = {};
};

/// `out` is a video if it is named like one, a PNG if it ends in .png, and otherwise a folder. Returns the frame count.
VISOR_API Result<Index> map_frames(FrameSource& source, const Path& out,
                                   const std::function<Image(const Image&)>& function,
                                   const MapFramesOptions& options = {});

}  // namespace visor::io

#ifdef VISOR_TRAINER_DEFINITIONS
#include <set>

#include "visor/core/parallel.hpp"

namespace visor::io {

namespace detail {

inline Error would_overwrite(const Path& path) {
  return error(ErrorCode::conflict, path,
               ": this file exists and is not an earlier result; move it, or use MapFramesOptions::overwrite");
}

/// Each picture keeps its subfolder and stem. Where two would share a name, as a.png and a.jpg do, the one that is not
/// a PNG keeps its extension too: a.jpg.png.
inline std::vector<Path> output_names(const FrameSource& source) {
  const PictureSet& pictures = source.pictures();
  std::vector<Path> names;
  for (Index i = 0; i < pictures.size(); ++i) {
    const Path& path = pictures.path(i);
    names.push_back(path == source.path() ? path.filename() : path.lexically_relative(source.path()));
  }
  std::set<Path> taken(names.begin(), names.end());
  for (Path& name : names) {
    if (name.extension() == ".png") continue;
    Path wanted = Path(name).replace_extension(".png");
    while (!taken.insert(wanted).second) wanted = name += ".png";
    name = wanted;
  }
  return names;
}

/// Where the results go: one video, or one PNG per frame.
class FrameSink {
 public:
  FrameSink(const FrameSource& source, const Path& out, const MapFramesOptions& options)
      : source_(source), out_(out), options_(options), is_video_(has_video_name(out) && !is_folder(out)) {}

  /// Refuses now whatever can be known to go wrong later.
  Status prepare() {
    if (out_.empty()) return error(ErrorCode::invalid_argument, "the output has no name");
    if (resolved(source_.path()) == resolved(out_))
      return error(ErrorCode::invalid_argument, out_, ": the output cannot be the input itself");
    if (is_video_) return prepare_video();
    if (has_picture_name(out_) && !is_folder(out_)) {
      if (lower_case_extension(out_) != ".png")
        return error(ErrorCode::invalid_argument, out_, ": pictures are written as PNG; name it .png");
      if (source_.pictures().size() != 1)
        return error(ErrorCode::invalid_argument, out_, ": one picture cannot hold all of ", source_.path(),
                     "; name a folder or a video");
      pngs_ = {out_};
    } else {
      if (is_within(out_, source_.path())) {
        return error(ErrorCode::invalid_argument, out_, ": the output cannot be inside the input folder, ",
                     source_.path());
      }
      for (const Path& name : output_names(source_)) pngs_.push_back(out_ / name);
    }
    std::set<Path> inputs;
    for (Index i = 0; i < source_.pictures().size(); ++i) inputs.insert(resolved(source_.pictures().path(i)));
    for (const Path& png : pngs_) {
      if (inputs.contains(resolved(png)))
        return error(ErrorCode::invalid_argument, png, ": the output would replace an input");
      VISOR_TRY(check_replaceable(png));
    }
    return {};
  }

  Status write(Index number, const Image& frame) {
    if (!is_video_) {
      const Path png = pngs_.empty() ? out_ / (numbered("frame_", number + 1, 6) + ".png") : pngs_[number];
      VISOR_TRY(check_replaceable(png));
      VISOR_TRY(make_folder(png.parent_path()));
      waiting_.emplace_back(png, frame);
      return std::ssize(waiting_) < std::min<Index>(threads(), 16) ? Status() : write_waiting();
    }
    if (!video_) VISOR_TRY(open_video(frame.size));
    return video_->write(frame);
  }

  /// Compressing a PNG can take longer than the network does, so each thread takes one.
  Status write_waiting() {
    std::vector<Status> results(waiting_.size());
    parallel_for(std::ssize(waiting_), threads(), [&](Index k, Index) {
      try {
        results[k] = write_png(waiting_[k].first, waiting_[k].second, options_.made_by);
      } catch (const std::exception& problem) {  // none may leave a thread
        results[k] = error(ErrorCode::io_failure, waiting_[k].first, ": ", problem.what());
      }
    });
    waiting_.clear();
    for (Status& result : results) VISOR_TRY(result);
    return {};
  }

  Status finish() { return video_ ? video_->finish() : Status(); }

 private:
  Status check_replaceable(const Path& png) const {
    if (path_exists(png) && !options_.overwrite && !is_png_made_by(png, options_.made_by)) return would_overwrite(png);
    return {};
  }

  /// The output of a video has its timing, pixel aspect and sound.
  Status open_video(Size2 frame_size) {
    VideoInfo info = {frame_size, text(options_.fps), {}};
    const VideoInfo* const original = source_.video();
    if (original != nullptr) info = VISOR_TRY(probe_frame_times(source_.path(), *original));
    if (frame_size != info.size) info.pixel_aspect = 1;
    info.size = frame_size;
    info.comment = options_.made_by;
    video_.emplace(VISOR_TRY(VideoWriter::open(out_, info, original != nullptr ? source_.path() : Path())));
    return {};
  }

  Status prepare_video() const {
    const PictureSet& pictures = source_.pictures();
    VISOR_TRY(pictures.check_sizes([&](Size2 size) -> Status {
      if (size == pictures.picture_size(0)) return {};
      return error(ErrorCode::invalid_argument, "a video's frames must have one size, but this is ", size,
                   " and the first is ", pictures.picture_size(0));
    }));
    if (path_exists(out_) && !options_.overwrite && !is_video_made_by(out_, options_.made_by))
      return would_overwrite(out_);
    return make_folder(out_.parent_path());
  }

  const FrameSource& source_;
  Path out_;
  const MapFramesOptions& options_;
  bool is_video_;
  std::vector<Path> pngs_;
  std::vector<std::pair<Path, Image>> waiting_;
  std::optional<VideoWriter> video_;
};

}  // namespace detail

VISOR_API Result<Index> map_frames(FrameSource& source, const Path& out,
                                   const std::function<Image(const Image&)>& function,
                                   const MapFramesOptions& options) {
  detail::FrameSink sink(source, out, options);
  VISOR_TRY(sink.prepare());
  Result<Index> count = source.for_each([&](Index number, const Image& frame) -> Status {
    VISOR_TRY(sink.write(number, function(frame)));
    if (options.on_frame && !options.on_frame(number + 1, source.pictures().size()))
      return error(ErrorCode::cancelled, out, ": stopped before the end");
    return {};
  });
  VISOR_TRY(sink.write_waiting());
  if (count) VISOR_TRY(sink.finish());
  return count;
}

}  // namespace visor::io
#endif
