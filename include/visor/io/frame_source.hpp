#pragma once

#include <functional>
#include <optional>

#include "visor/io/picture_set.hpp"
#include "visor/io/video.hpp"

namespace visor::io {

/// The frames of a picture, a folder of pictures or a video, in order.
class FrameSource {
 public:
  /// Checks all the pictures, or the video's header, before the first frame is handed out.
  static Result<FrameSource> open(const Path& input, const SizeCheck& check,
                                  Index cache_bytes = PictureSet::default_cache_bytes);

  const Path& path() const { return path_; }
  /// Null unless the source is a video.
  const VideoInfo* video() const { return video_ ? &video_->info() : nullptr; }
  /// Empty if the source is a video.
  const PictureSet& pictures() const { return pictures_; }

  /// Calls use(number, frame) for each until one fails, and returns their count.
  Result<Index> for_each(const std::function<Status(Index, const Image&)>& use);

 private:
  Path path_;
  PictureSet pictures_;
  std::optional<VideoReader> video_;
};

}  // namespace visor::io

#ifdef VISOR_TRAINER_DEFINITIONS

#include "visor/io/file_order.hpp"

namespace visor::io {

VISOR_API Result<FrameSource> FrameSource::open(const Path& input, const SizeCheck& check, Index cache_bytes) {
  FrameSource source;
  source.path_ = input;
  if (!is_folder(input) && !has_picture_name(input)) {
    source.video_.emplace(VISOR_TRY(VideoReader::open(input)));
    VISOR_TRY(add_path_context(input, check(source.video_->info().size)));
    return source;
  }
  std::vector<Path> paths = {input};
  if (is_folder(input)) paths = VISOR_TRY(list_pictures(input));
  source.pictures_ = VISOR_TRY(PictureSet::open(paths, cache_bytes));
  VISOR_TRY(source.pictures_.check_sizes(check));
  warn_of_ambiguous_order(paths);
  return source;
}

VISOR_API Result<Index> FrameSource::for_each(const std::function<Status(Index, const Image&)>& use) {
  Index count = 0;
  for (; count < pictures_.size(); ++count) VISOR_TRY(use(count, *VISOR_TRY(pictures_.load(count))));
  for (; video_; ++count) {
    const std::optional<Image> frame = VISOR_TRY(video_->next());
    if (!frame) break;
    VISOR_TRY(use(count, *frame));
  }
  if (count == 0) return error(ErrorCode::invalid_data, path_, ": the video has no frames");
  return count;
}

}  // namespace visor::io
#endif
