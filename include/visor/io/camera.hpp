// A V4L2 camera, read through ffmpeg as a child process.
#pragma once

#include "visor/core/host.hpp"

#include <charconv>
#include <chrono>
#include <deque>

#include "visor/image/image.hpp"
#include "visor/io/ffmpeg.hpp"

namespace visor::io {

/// ffmpeg writes packed YUYV frames, and logs the size and the driver's timestamp of each before its first byte.
class Camera {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr Size2 default_size = {480, 640};

  struct FrameInfo {
    Size2 size;
    Clock::time_point capture_time;
  };

  /// A driver may replace the size that it is asked for. That is an error, unless `size` is 0, which asks for
  /// default_size and accepts any. Frames are never rescaled.
  static Result<Camera> open(const Path& device, Size2 size) {
    const Size2 requested_size = size != 0 ? size : default_size;
    // Each thread of a frame-threaded decoder or encoder holds back one frame.
    const Arguments one_thread = {"-threads", "1"};
    const Arguments timing = {"-copyts", "-filter_threads", "1", "-fflags", "nobuffer"};
    const Arguments input = {"-f", "v4l2", "-video_size", requested_size.string(), "-i", resolved(device)};
    // Newer releases keep MJPEG's full range unless they are told otherwise.
    const Arguments conversion = {"-vf", "settb=AVTB,showinfo=checksum=0,scale=out_range=tv:out_color_matrix=bt601",
                                  "-pix_fmt", "yuyv422"};
    const Arguments output = {"-flush_packets", "1", "-f", "rawvideo", "pipe:1"};
    Process ffmpeg = VISOR_TRY(add_path_context(
        device, start_ffmpeg({timing, one_thread, input, conversion, one_thread, get_passthrough_arguments(), output},
                             "repeat+level+info")));
    return Camera(std::move(ffmpeg), requested_size, size != 0);
  }

  int get_descriptor() const { return fileno(ffmpeg_.output()); }

  /// Call it once for each frame, when its first byte can be read. If the driver's timestamps are on no known clock,
  /// the capture time is the present.
  Result<FrameInfo> read_frame_info() {
    read_log();
    const Clock::time_point now = Clock::now();
    if (entries_.empty()) return FrameInfo{size_, now};
    const LogEntry entry = entries_.front();
    entries_.pop_front();
    if (entry.size != size_ && is_size_fixed_)
      return error(ErrorCode::invalid_data, "the camera gives frames of ", entry.size, ", expected ", size_);
    size_ = entry.size;
    is_size_fixed_ = true;
    const auto wall_time = std::chrono::system_clock::now().time_since_epoch();
    const auto is_recent = [&entry](auto time) { return abs(time - entry.timestamp) < std::chrono::seconds(30); };
    if (time_base_ == TimeBase::unknown && is_recent(now.time_since_epoch())) time_base_ = TimeBase::monotonic;
    if (time_base_ == TimeBase::unknown && is_recent(wall_time)) time_base_ = TimeBase::wall;
    if (time_base_ == TimeBase::unknown) return FrameInfo{size_, now};
    const Clock::duration age = (time_base_ == TimeBase::wall ? wall_time : now.time_since_epoch()) - entry.timestamp;
    return FrameInfo{size_, now - std::max(age, Clock::duration::zero())};
  }

  /// Why the frames ended.
  Error finish() {
    static_cast<void>(ffmpeg_.finish());  // its message would be the first line of the log, which is no error
    read_log();
    return error(ErrorCode::io_failure, "the camera stopped", first_error_.empty() ? "" : ": ", first_error_);
  }

 private:
  enum class TimeBase { unknown, monotonic, wall };
  struct LogEntry {
    Size2 size;
    std::chrono::microseconds timestamp;
  };

  Camera(Process ffmpeg, Size2 size, bool is_size_fixed)
      : ffmpeg_(std::move(ffmpeg)), size_(size), is_size_fixed_(is_size_fixed) {}

  /// The integer after `key`, or 0. `line` advances past it.
  static std::int64_t parse_integer(std::string_view& line, std::string_view key) {
    if (!line.contains(key)) return 0;
    line.remove_prefix(line.find(key) + key.size());
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    std::int64_t value = 0;
    line.remove_prefix(std::from_chars(line.data(), line.data() + line.size(), value).ptr - line.data());
    return value;
  }

  void read_log() {
    const std::string log = ffmpeg_.read_stderr(log_offset_);
    std::size_t start = 0;
    for (std::size_t end = log.find('\n'); end != std::string::npos; end = log.find('\n', start)) {
      parse_line(std::string_view(log).substr(start, end - start));
      start = end + 1;
    }
    constexpr std::size_t block_bytes = 1 << 20;
    if ((log_offset_ + start) / block_bytes > log_offset_ / block_bytes) ffmpeg_.discard_stderr(log_offset_);
    log_offset_ += start;
  }

  /// A frame's line is like "[Parsed_showinfo_1 @ 0x5] [info] n: 0 pts: 81234567 pts_time:81.2 ... s:640x480 ...".
  void parse_line(std::string_view line) {
    if (line.contains(" pts:") && line.contains(" s:")) {
      const std::chrono::microseconds timestamp(std::clamp<std::int64_t>(parse_integer(line, " pts:"), 0, 1LL << 52));
      const Index width = parse_integer(line, " s:");
      const Index height = parse_integer(line, "x");
      entries_.push_back({{height, width}, timestamp});
      first_error_.clear();  // webcams cause harmless ones
    } else if (line.contains("[error]") || line.contains("[fatal]") || !line.contains('[')) {
      if (first_error_.empty()) first_error_ = line;
    }
  }

  Process ffmpeg_;
  Size2 size_;
  bool is_size_fixed_;
  TimeBase time_base_ = TimeBase::unknown;
  std::size_t log_offset_ = 0;
  std::deque<LogEntry> entries_;
  std::string first_error_;
};

}  // namespace visor::io
