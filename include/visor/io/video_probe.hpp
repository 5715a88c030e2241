// What ffprobe says of a video: its size, rate and colours, and when each frame is shown.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "visor/image/hdr.hpp"
#include "visor/io/ffmpeg.hpp"
#include "visor/io/pictures.hpp"

namespace visor::io {

VISOR_API bool has_video_name(const Path& path);

struct VideoInfo {
  Size2 size;              ///< as a player shows it: upright, with square pixels
  std::string frame_rate;  ///< a fraction, such as 30000/1001; the mean, if it varies
  std::string comment;
  double pixel_aspect = 1;  ///< an upright stored pixel's width / height
  Index stored_width = 0;   ///< upright; read only if pixel_aspect is not 1
  /// Seconds from the start of the sound to the first frame.
  double start_time = 0;
  /// Seconds from the first frame to each frame. Empty for a constant rate; see probe_frame_times.
  std::vector<double> frame_times = {};
  bool has_color_matrix = false, has_16_bit_samples = false;
  std::optional<TransferFunction> bt2020_transfer = {};  ///< set for HDR and wide-gamut video
  std::vector<std::string> audio_codecs = {};
};

/// Players take untagged video for BT.709 from 720p up, and for BT.601 below.
inline bool is_high_definition(Size2 size) {
  return std::min(size.height, size.width) >= 720 || std::max(size.height, size.width) >= 1280;
}

/// Reads the headers only, so frame_times is empty and frame_rate is the one that they state.
VISOR_API Result<VideoInfo> probe_video(const Path& path);

/// `info`, with frame_rate measured and, if it varies, frame_times filled in. Reads the whole file.
VISOR_API Result<VideoInfo> probe_frame_times(const Path& path, VideoInfo info);

inline bool is_video_made_by(const Path& path, const std::string& comment) {
  Result<VideoInfo> info = probe_video(path);
  return info && info->comment == comment;
}

/// "30000/1001", "4:3" or "12.5" as a number; 0 if it is none.
VISOR_API double parse_ratio(std::string_view ratio);

}  // namespace visor::io

#ifdef VISOR_TRAINER_DEFINITIONS
#include <charconv>
#include <format>
#include <nlohmann/json.hpp>
#include <ranges>
#include <set>

namespace visor::io {

VISOR_API bool has_video_name(const Path& path) {
  static const std::set<std::string> extensions = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".gif"};
  return extensions.contains(lower_case_extension(path));
}

VISOR_API double parse_ratio(std::string_view ratio) {
  double numerator = 0, denominator = 1;
  const char* const separator = std::from_chars(ratio.begin(), ratio.end(), numerator).ptr;
  if (separator != ratio.end()) std::from_chars(separator + 1, ratio.end(), denominator);
  return denominator == 0 ? 0 : numerator / denominator;
}

namespace detail {

inline Result<Process> start_ffprobe(const Path& path, const Arguments& options) {
  return add_path_context(
      path, Process::start(join_arguments({{"ffprobe", "-v", "fatal"}, options, make_input_arguments(path)})));
}

inline void parse_geometry(nlohmann::json& stream, VideoInfo& info) {
  info.size = {stream.value("height", 0), stream.value("width", 0)};
  const double aspect = parse_ratio(stream.value("sample_aspect_ratio", "1:1"));
  info.pixel_aspect = aspect > 0 ? aspect : 1;
  for (const nlohmann::json& side_data : stream["side_data_list"]) {
    if (std::abs(side_data.value("rotation", 0)) % 180 != 90) continue;
    std::swap(info.size.height, info.size.width);
    info.pixel_aspect = 1 / info.pixel_aspect;
  }
  info.stored_width = info.size.width;
  const double width = static_cast<double>(info.stored_width) * info.pixel_aspect;
  info.size.width = std::lround(std::clamp<double>(width, 1, max_picture_pixels + 1));
}

inline void parse_colors(const nlohmann::json& stream, VideoInfo& info) {
  const std::string matrix = stream.value("color_space", "unknown"), transfer = stream.value("color_transfer", "");
  const std::string format = stream.value("pix_fmt", "");
  info.has_color_matrix = matrix != "unknown" && matrix != "reserved";
  info.has_16_bit_samples = format.ends_with("16le") || format.ends_with("16be") || format.starts_with("rgb48");
  if (stream.value("color_primaries", "") == "bt2020") info.bt2020_transfer = TransferFunction::sdr;
  if (transfer == "arib-std-b67") info.bt2020_transfer = TransferFunction::hlg;
  if (transfer == "smpte2084") info.bt2020_transfer = TransferFunction::pq;
}

/// The sorted values of one ffprobe entry, less the first. Empty if a packet or a frame has none.
inline Result<std::vector<double>> read_timestamps(const Path& path, const std::string& entry) {
  const Arguments options = {"-threads", "0", "-select_streams", "V:0", "-show_entries", entry, "-of", "default=nw=1"};
  const std::string report = VISOR_TRY(add_path_context(path, VISOR_TRY(start_ffprobe(path, options)).finish()));
  const std::string key = entry.substr(entry.find('=') + 1) + "=";
  std::vector<double> times;
  for (const auto range : std::views::split(report, '\n')) {
    const std::string_view line(range);
    if (!line.starts_with(key)) continue;
    if (line.ends_with("N/A")) return std::vector<double>();
    times.push_back(parse_ratio(line.substr(key.size())));
  }
  std::ranges::sort(times);
  for (double& time : std::views::reverse(times)) time -= times.front();
  return times;
}

/// Whether time k is k / rate, to within the rounding of a millisecond clock.
inline bool has_constant_rate(const std::vector<double>& times, double rate) {
  for (std::size_t k = 0; k < times.size(); ++k) {
    if (!(std::abs(times[k] - static_cast<double>(k) / rate) < 1.5e-3)) return false;
  }
  return true;
}

}  // namespace detail

VISOR_API Result<VideoInfo> probe_video(const Path& path) {
  VISOR_TRY(io::file_size(path));
  Result<std::string> report =
      VISOR_TRY(detail::start_ffprobe(path, {"-of", "json", "-show_streams", "-show_format"})).finish();
  nlohmann::json json = nlohmann::json::parse(report ? *report : "{}", nullptr, false);
  if (!json.is_object()) json = nlohmann::json::object();
  VideoInfo info;
  nlohmann::json video;
  for (nlohmann::json& stream : json["streams"]) {
    if (stream["codec_type"] == "audio") info.audio_codecs.push_back(stream.value("codec_name", ""));
    if (video.is_null() && stream["codec_type"] == "video" && stream["disposition"]["attached_pic"] != 1)
      video = stream;
  }
  // ffmpeg would also "play" a text file, as a terminal.
  if (video.is_null() || json["format"]["format_name"] == "tty")
    return error(ErrorCode::invalid_data, path, ": not a picture, or a video that ffmpeg can read");

  detail::parse_geometry(video, info);
  detail::parse_colors(video, info);
  info.frame_rate = video.value("avg_frame_rate", "0/0");
  if (parse_ratio(info.frame_rate) == 0) info.frame_rate = video.value("r_frame_rate", "0/0");
  info.start_time = parse_ratio(video.value("start_time", "0")) - parse_ratio(json["format"].value("start_time", "0"));
  if (const nlohmann::json& tags = json["format"]["tags"]; tags.is_object())
    info.comment = tags.value("comment", tags.value("COMMENT", ""));
  if (info.size.height * std::max(info.size.width, info.stored_width) > max_picture_pixels)
    return error(ErrorCode::limit_exceeded, path, ": the video is ", info.size, ", past the limit of ",
                 max_picture_pixels, " pixels");
  return info;
}

VISOR_API Result<VideoInfo> probe_frame_times(const Path& path, VideoInfo info) {
  // Packets are listed without decoding, but may be fields or hidden frames, so they only confirm a constant rate.
  const double stated_rate = parse_ratio(info.frame_rate);
  std::vector<double> times = VISOR_TRY(detail::read_timestamps(path, "packet=pts_time"));
  if (detail::has_constant_rate(times, stated_rate)) return info;
  times = VISOR_TRY(detail::read_timestamps(path, "frame=best_effort_timestamp_time"));
  if (detail::has_constant_rate(times, stated_rate) || times.empty() || times.back() == 0) return info;
  const double mean_rate = static_cast<double>(times.size() - 1) / times.back();
  info.frame_rate = std::format("{:.6g}", mean_rate);
  if (!detail::has_constant_rate(times, mean_rate)) info.frame_times = std::move(times);
  return info;
}

}  // namespace visor::io
#endif
