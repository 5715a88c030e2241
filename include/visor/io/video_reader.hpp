#pragma once

#include <optional>

#include "visor/io/video_probe.hpp"

namespace visor::io {

/// Each frame of a video once, in RGB as a player shows it: upright, with square pixels, and HDR tone-mapped.
class VideoReader {
 public:
  static Result<VideoReader> open(const Path& path);

  const VideoInfo& info() const { return info_; }

  /// Nothing once the video has ended. Errors that ffmpeg recovered from are then printed as one warning.
  Result<std::optional<Image>> next();

 private:
  VideoReader(Path path, VideoInfo info, Process ffmpeg);

  static Index get_sample_bytes(const VideoInfo& info);

  static const char* choose_color_matrix(const VideoInfo& info);

  /// ffmpeg's errors and corrupt packets. Repeated timestamps and webcams' private JPEG segments affect no pixel.
  std::vector<std::string> list_decoding_errors() const;

  Path path_;
  VideoInfo info_;
  Process ffmpeg_;
  std::optional<ToneMapper> tone_mapper_;
};

}  // namespace visor::io

#ifdef VISOR_TRAINER_DEFINITIONS
#include <ranges>

#include "visor/io/diagnostics.hpp"
#include "visor/io/video_container.hpp"

namespace visor::io {

VISOR_API Result<VideoReader> VideoReader::open(const Path& path) {
  VISOR_TRY(check_video_is_complete(path));
  const VideoInfo info = VISOR_TRY(probe_video(path));
  if (info.size.height < 1)
    return error(ErrorCode::invalid_data, path, ": the video has no frame that ffmpeg can decode");
  const char* const pixel_format = get_sample_bytes(info) == 2 ? "rgb48le" : "rgb24";
  const std::string filter = text("scale=", info.size.width, ":", info.size.height,
                                  ":in_color_matrix=", choose_color_matrix(info), ",format=", pixel_format);
  const Arguments output = {"-map", "0:V:0", "-vf", filter, "-f", "rawvideo", "pipe:1"};
  Process ffmpeg = VISOR_TRY(add_path_context(
      path, start_ffmpeg({make_input_arguments(path), get_passthrough_arguments(), output}, "level+warning")));
  return VideoReader(path, info, std::move(ffmpeg));
}

VISOR_API Result<std::optional<Image>> VideoReader::next() {
  Image frame(info_.size, get_sample_bytes(info_));
  if (std::fread(frame.bytes.data(), frame.bytes.size(), 1, ffmpeg_.output()) == 1)
    return std::optional(tone_mapper_ ? (*tone_mapper_)(frame) : std::move(frame));
  const Result<std::string> exit = ffmpeg_.finish();
  const std::vector<std::string> messages = list_decoding_errors();
  if (!exit)
    return messages.empty() ? error(path_, ": ", exit.error())
                            : error(ErrorCode::invalid_data, path_, ": ffmpeg: ", messages.back());
  if (!messages.empty())
    print_warning(text(path_, ": frames may be damaged or missing; ffmpeg reported: ", messages.back()));
  return std::optional<Image>();
}

VISOR_API VideoReader::VideoReader(Path path, VideoInfo info, Process ffmpeg)
    : path_(std::move(path)), info_(std::move(info)), ffmpeg_(std::move(ffmpeg)) {
  if (info_.bt2020_transfer) tone_mapper_.emplace(*info_.bt2020_transfer);
}

VISOR_API Index VideoReader::get_sample_bytes(const VideoInfo& info) {
  return info.bt2020_transfer || info.has_16_bit_samples ? 2 : 1;
}

VISOR_API const char* VideoReader::choose_color_matrix(const VideoInfo& info) {
  if (info.has_color_matrix) return "auto";
  if (info.bt2020_transfer) return "bt2020";
  return is_high_definition(info.size) ? "bt709" : "bt601";
}

VISOR_API std::vector<std::string> VideoReader::list_decoding_errors() const {
  const std::string log = ffmpeg_.read_stderr();
  std::vector<std::string> messages;
  for (const auto range : std::views::split(log, '\n')) {
    const std::string_view line(range);
    if (line.contains("monotonic") || line.contains("APP fields")) continue;
    if (line.contains("[error]") || line.contains("[fatal]") || line.contains("corrupt")) messages.emplace_back(line);
  }
  return messages;
}

}  // namespace visor::io
#endif
