// Saves the frames of a camera, a video, a directory or standard input as PNG files.
#pragma once

#include "visor/io/diagnostics.hpp"
#include "visor/io/live_frames.hpp"

namespace visor::io {

struct InputRecordingOptions {
  static constexpr Index default_live_frames = 2000;

  LiveOptions input = {};
  /// 0 is all of a stored source, and default_live_frames of a camera or a pipe, which may never end.
  Index max_frames = 0;
  /// Called after each frame, with a total of 0 if that is unknown.
  std::function<void(Index done, Index total)> on_frame = {};
  /// True ends the recording, and keeps what there is.
  std::function<bool()> should_stop = {};
  std::function<void(std::string)> on_warning = print_warning;
};

namespace detail {

class InputRecorder {
 public:
  InputRecorder(Path output_directory, InputRecordingOptions options)
      : output_directory_(std::move(output_directory)), options_(std::move(options)) {}

  /// Keeps 16-bit samples, which a live frame cannot hold.
  Result<Index> record_stored(const Path& input) {
    FrameSource source = VISOR_TRY(FrameSource::open(input, [](Size2) { return Status(); }));
    total_ = source.pictures().size();
    if (options_.max_frames > 0 && (total_ == 0 || total_ > options_.max_frames)) total_ = options_.max_frames;

    const Result<Index> count = source.for_each([&](Index, const Image& frame) -> Status {
      return is_finished() ? error(ErrorCode::cancelled, "stopped") : write_frame(frame);
    });
    if (!count && count.error().code != ErrorCode::cancelled) return count.error();
    return frame_count_;
  }

  Result<Index> record_live(const Path& input, bool is_stored) {
    const bool has_default_limit = options_.max_frames == 0 && !is_stored;
    if (has_default_limit) options_.max_frames = InputRecordingOptions::default_live_frames;
    total_ = options_.max_frames;
    options_.input.every_frame = options_.input.fps == 0;
    const auto frames = VISOR_TRY(LiveFrames::open(input, options_.input));
    while (!is_finished()) {
      if (const auto* arrival = frames->next(0.05)) {
        VISOR_TRY(write_frame(to_picture(arrival->frame)));
      } else if (const std::optional<Status> ending = frames->ending()) {
        VISOR_TRY(*ending);
        break;
      }
    }
    if (frames->dropped() > 0) options_.on_warning(text(frames->dropped(), " frames came too fast to save"));
    if (has_default_limit && frame_count_ == total_)
      options_.on_warning(text("stopped at the default of ", total_,
                               " frames for a camera or a pipe; InputRecordingOptions::max_frames sets it"));
    return frame_count_;
  }

 private:
  bool is_finished() const {
    return (options_.max_frames > 0 && frame_count_ == options_.max_frames) ||
           (options_.should_stop && options_.should_stop());
  }

  Status write_frame(const Image& frame) {
    VISOR_TRY(make_folder(output_directory_));
    VISOR_TRY(write_png(output_directory_ / (numbered("frame_", ++frame_count_, 6) + ".png"), frame));
    if (options_.on_frame) options_.on_frame(frame_count_, total_);
    return {};
  }

  Path output_directory_;
  InputRecordingOptions options_;
  Index frame_count_ = 0, total_ = 0;
};

}  // namespace detail

/// Writes frame_000001.png and so on to a new or empty directory, and returns their count. `input` is a source of
/// LiveFrames.
inline Result<Index> record_input(const Path& input, const Path& output_directory,
                                  const InputRecordingOptions& options = {}) {
  if (output_directory.empty()) return error(ErrorCode::invalid_argument, "the output has no name");
  if (is_within(output_directory, input))
    return error(ErrorCode::invalid_argument, output_directory, ": the output cannot be inside the input, ", input);
  VISOR_TRY(check_unused(output_directory));
  std::error_code ignored;
  const bool is_raw = input == "-";
  const bool is_stored =
      is_raw ? lseek(STDIN_FILENO, 0, SEEK_CUR) >= 0 : !std::filesystem::is_character_file(input, ignored);
  const LiveOptions& live = options.input;
  const bool has_live_options = live.fps > 0 || live.size != 0 || live.stride != 0 || live.encoding != Encoding::rgb;
  detail::InputRecorder recorder(output_directory, options);
  if (is_stored && !is_raw && !has_live_options) return recorder.record_stored(input);
  return recorder.record_live(input, is_stored);
}

}  // namespace visor::io
