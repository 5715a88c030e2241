#pragma once

#include "visor/core/host.hpp"

#include "visor/io/video_probe.hpp"

namespace visor::io {

/// The file's extension picks the format. It appears only when finish() succeeds.
class VideoWriter {
 public:
  /// The sound, if any, is taken from the video `sound`.
  static Result<VideoWriter> open(const Path& path, const VideoInfo& info, const Path& sound = {});

  Status write(const Image& frame);

  Status finish();

 private:
  VideoWriter(Path path, VideoInfo info, TemporaryFile temporary, Process ffmpeg);

  static Arguments make_frame_input(const VideoInfo& info, bool has_audio);

  static Arguments make_video_options(const VideoInfo& info, const std::string& extension);

  /// Some containers can store codecs that their usual players lack, such as Vorbis or PCM in MP4.
  static bool is_playable_in(const std::string& extension, const std::string& codec);

  /// Whether an edit list discards audio packets, beyond the 2 a stream that prime an AAC decoder.
  static Result<bool> has_trimmed_audio(const Path& source, Index stream_count);

  /// Empty if `source` has no sound. It is copied where possible. What a container and an encoder accept depends on the
  /// build of ffmpeg, so each candidate is tried on a moment of sound, written to `trial_output`.
  static Result<Arguments> choose_audio_options(const Path& source, const Path& trial_output);

  /// Encoders need strictly increasing timestamps. Frames beyond frame_times follow at the mean rate.
  bool write_timestamp(const Image& frame);

  Path path_;
  VideoInfo info_;
  Index frame_count_ = 0, last_milliseconds_ = -1;
  TemporaryFile temporary_;  // before the process, so that it is removed only once that has ended
  Process ffmpeg_;
};

}  // namespace visor::io

#ifdef VISOR_TRAINER_DEFINITIONS
#include <format>
#include <ranges>

#include "visor/io/matroska.hpp"

namespace visor::io {

VISOR_API Result<VideoWriter> VideoWriter::open(const Path& path, const VideoInfo& info, const Path& sound) {
  const std::string extension = lower_case_extension(path);
  if (!(parse_ratio(info.frame_rate) > 0))
    return error(ErrorCode::invalid_argument, path, ": frame_rate=", info.frame_rate, " is not positive");
  TemporaryFile temporary(path);
  Arguments audio;
  if (!sound.empty() && extension != ".gif")
    audio = VISOR_TRY(add_path_context(path, choose_audio_options(sound, temporary.path())));
  const Arguments audio_input = audio.empty() ? Arguments() : make_input_arguments(sound);
  const Arguments video_map = {"-map", audio.empty() ? "0:v" : "1:v"};
  const Arguments output = {"-metadata", "comment=" + info.comment, "-y", text("file:", temporary.path())};
  Process ffmpeg =
      VISOR_TRY(add_path_context(path, start_ffmpeg({audio_input, make_frame_input(info, !audio.empty()), video_map,
                                                     make_video_options(info, extension), audio, output})));
  return VideoWriter(path, info, std::move(temporary), std::move(ffmpeg));
}

VISOR_API Status VideoWriter::write(const Image& frame) {
  require(frame.sample_bytes == 1, "VideoWriter: expected 8-bit frames");
  if (frame.size != info_.size)
    return error(ErrorCode::invalid_argument, path_, ": the video is ", info_.size, ", and cannot take a frame of ",
                 frame.size);
  if ((info_.frame_times.empty() || write_timestamp(frame)) &&
      ffmpeg_.write({reinterpret_cast<const char*>(frame.bytes.data()), frame.bytes.size()}))
    return {};
  VISOR_TRY(add_path_context(path_, ffmpeg_.finish()));
  return error(ErrorCode::io_failure, path_, ": ffmpeg stopped early");
}

VISOR_API Status VideoWriter::finish() {
  VISOR_TRY(add_path_context(path_, ffmpeg_.finish()));
  return temporary_.publish();
}

VISOR_API VideoWriter::VideoWriter(Path path, VideoInfo info, TemporaryFile temporary, Process ffmpeg)
    : path_(std::move(path)), info_(std::move(info)), temporary_(std::move(temporary)), ffmpeg_(std::move(ffmpeg)) {}

VISOR_API Arguments VideoWriter::make_frame_input(const VideoInfo& info, bool has_audio) {
  const double rate = parse_ratio(info.frame_rate), start_time = has_audio ? std::max(info.start_time, 0.0) : 0;
  if (!info.frame_times.empty())
    return {"-itsoffset", std::format("{:.3f}", start_time), "-f", "matroska", "-i", "pipe:0"};
  return join_arguments({{"-itsoffset", std::format("{:.6f}", std::round(start_time * rate) / rate)},
                         {"-f", "rawvideo", "-pix_fmt", "rgb24", "-video_size", info.size.string()},
                         {"-framerate", info.frame_rate, "-i", "pipe:0"}});
}

VISOR_API Arguments VideoWriter::make_video_options(const VideoInfo& info, const std::string& extension) {
  Arguments options = get_passthrough_arguments();
  if (!info.frame_times.empty()) options.append_range(Arguments{"-enc_time_base:v", "1:1000"});
  if (extension == ".gif") return options;  // players ignore a GIF's pixel aspect
  if (extension == ".avi") options.append_range(Arguments{"-q:v", "2"});
  const Index width = info.pixel_aspect == 1 ? info.size.width : info.stored_width;
  const bool is_even = info.size.height % 2 == 0 && width % 2 == 0;  // as players' usual 4:2:0 needs
  const char* const matrix = is_high_definition(info.size) ? "bt709" : "smpte170m";
  const std::string filter =
      std::format("scale={}:{}:out_color_matrix={},format={},setsar={}:max=65535", width, info.size.height, matrix,
                  is_even || extension == ".avi" ? "yuv420p" : "yuv444p", info.pixel_aspect);
  return join_arguments({options, {"-vf", filter, "-colorspace", matrix}});
}

VISOR_API bool VideoWriter::is_playable_in(const std::string& extension, const std::string& codec) {
  if (extension == ".mkv" || codec == "aac" || codec == "mp3" || codec == "ac3") return true;
  if (extension == ".webm") return codec == "opus" || codec == "vorbis";
  if (codec.starts_with("pcm_")) return extension == ".mov" || extension == ".avi";
  return extension != ".avi" && (codec == "alac" || codec == "eac3");
}

VISOR_API Result<bool> VideoWriter::has_trimmed_audio(const Path& source, Index stream_count) {
  const Arguments command = {"ffprobe",       "-v",           "fatal", "-select_streams", "a",
                             "-show_entries", "packet=flags", "-of",   "default=nw=1"};
  Process ffprobe = VISOR_TRY(Process::start(join_arguments({command, make_input_arguments(source)})));
  const std::string report = VISOR_TRY(ffprobe.finish());
  const auto is_discarded = [](const auto& line) {
    return std::string_view(line).starts_with("flags=") && std::string_view(line).contains('D');
  };
  return std::ranges::count_if(std::views::split(report, '\n'), is_discarded) > 2 * stream_count;
}

VISOR_API Result<Arguments> VideoWriter::choose_audio_options(const Path& source, const Path& trial_output) {
  const std::vector<std::string> codecs = VISOR_TRY(probe_video(source)).audio_codecs;
  if (codecs.empty()) return Arguments();
  const std::string extension = lower_case_extension(trial_output);
  const auto is_playable = [&](const std::string& codec) { return is_playable_in(extension, codec); };
  bool can_copy = extension == lower_case_extension(source) || std::ranges::all_of(codecs, is_playable);
  // A copy includes the discarded packets, which only a container with edit lists can hide again.
  if (can_copy && extension != ".mp4" && extension != ".m4v" && extension != ".mov")
    can_copy = !VISOR_TRY(has_trimmed_audio(source, std::ssize(codecs)));
  std::vector<Arguments> candidates;
  for (const char* const streams : {"0:a", "0:a:0"}) {  // a phone may add a track that ffmpeg cannot read
    if (can_copy) candidates.push_back({"-map", streams, "-c:a", "copy"});
    // Opus rejects the layout 5.1(side), and MP3, the default of AVI, has only two channels.
    candidates.push_back({"-map", streams, "-af", "aformat=channel_layouts=7.1|5.1|stereo|mono"});
    if (extension == ".avi") candidates.back().append_range(Arguments{"-c:a", "ac3"});
  }
  candidates.push_back({"-map", "0:a:0", "-ac", "2", "-strict", "experimental"});  // ffmpeg's own Opus encoder
  Error failure;
  for (const Arguments& candidate : candidates) {
    const Arguments output = {"-t", "0.1", "-y", text("file:", trial_output)};
    const auto trial = VISOR_TRY(start_ffmpeg({make_input_arguments(source), candidate, output})).finish();
    if (trial) return candidate;
    failure = trial.error();
  }
  return error("cannot store the sound of ", source, ": ", failure);
}

VISOR_API bool VideoWriter::write_timestamp(const Image& frame) {
  const double rate = parse_ratio(info_.frame_rate);
  if (frame_count_ == 0 && !ffmpeg_.write(matroska::encode_stream_header(info_.size, rate))) return false;
  const Index known = std::min(frame_count_, std::ssize(info_.frame_times) - 1);
  const double seconds = info_.frame_times[known] + static_cast<double>(frame_count_ - known) / rate;
  last_milliseconds_ = std::max<Index>(last_milliseconds_ + 1, std::lround(1e3 * seconds));
  ++frame_count_;
  return ffmpeg_.write(matroska::encode_frame_header(last_milliseconds_, frame.bytes.size()));
}

}  // namespace visor::io
#endif
