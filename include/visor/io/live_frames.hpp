// Frames as a robot meets them: from a camera, raw bytes on standard input, or a video or folder played in their place.
#pragma once

#include "visor/core/host.hpp"

#include <poll.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "visor/image/shear.hpp"
#include "visor/io/camera.hpp"
#include "visor/io/frame_source.hpp"

namespace visor::io {

struct LiveOptions {
  Size2 size = 0;                     ///< of raw frames; a camera is asked for it, or for 640x480
  Encoding encoding = Encoding::rgb;  ///< of raw frames
  Index stride = 0;
  /// Plays a video, a folder or a file on standard input at this rate, as a camera would. With 0, none of their frames
  /// is dropped.
  double fps = 0;
  bool every_frame = false;  ///< makes even a camera or a pipe wait
  /// Called from the reading thread if a camera that was asked for the default size gives another.
  std::function<void(Size2 actual)> on_other_size = [](Size2) {};
};

/// A thread reads the source as fast as it comes, and keeps only the newest frame.
class LiveFrames {
 public:
  using Clock = std::chrono::steady_clock;

  struct Arrival {
    std::vector<std::uint8_t> bytes;
    Frame frame;  ///< points into `bytes`
    Index number = 0;
    Clock::time_point time;  ///< of capture: a camera's timestamp, or the arrival of a raw frame's first byte

    double get_capture_time() const { return std::chrono::duration<double>(time.time_since_epoch()).count(); }
  };

  /// The present in seconds, on the clock of Arrival::get_capture_time().
  static double get_time() { return std::chrono::duration<double>(Clock::now().time_since_epoch()).count(); }

  /// `source` is "-", a device such as /dev/video0, a video, a picture or a folder.
  static Result<std::unique_ptr<LiveFrames>> open(const Path& source, LiveOptions o) {
    std::unique_ptr<LiveFrames> live(new LiveFrames(source, o));
    std::error_code unknown;
    const bool is_raw = source == "-", is_camera = !is_raw && std::filesystem::is_character_file(source, unknown);
    const bool is_stored = is_raw ? lseek(STDIN_FILENO, 0, SEEK_CUR) >= 0 : !is_camera;
    if (!is_stored && o.fps > 0)
      return error(ErrorCode::invalid_argument, source, ": a camera or a pipe sets its own frame rate");
    if (!is_raw && (o.encoding != Encoding::rgb || o.stride != 0 || (o.size != 0 && !is_camera)))
      return error(ErrorCode::invalid_argument, source,
                   ": a size, an encoding and a stride describe raw frames on standard input");
    live->is_stored_ = is_stored;
    live->waits_ = o.every_frame || (is_stored && o.fps == 0);
    if (is_raw) {
      if (o.size == 0) return error(ErrorCode::invalid_argument, "raw frames on standard input need their size");
    } else if (is_camera) {
      live->camera_.emplace(VISOR_TRY(Camera::open(source, o.size)));
      o.size = o.size == 0 ? Camera::default_size : o.size;
      o.encoding = Encoding::yuyv;
    } else {
      live->stored_.emplace(VISOR_TRY(FrameSource::open(source, [](Size2) { return Status(); }, 0)));
      VISOR_TRY(live->stored_->pictures().check_8_bit_conversion());
    }
    const Frame layout = {nullptr, o.size.width, o.size.height, o.stride, o.encoding};
    if (!live->stored_ && !layout.has_valid_layout())
      return error(ErrorCode::invalid_argument, "frames of ", o.size, " cannot have rows of ", layout.row_stride(),
                   " bytes");
    live->reader_ =
        std::jthread([self = live.get(), layout] { self->end(self->stored_ ? self->play() : self->read_raw(layout)); });
    return live;
  }

  ~LiveFrames() { end({}); }

  /// The newest frame that has not been taken, valid until the next call; null if none came within `seconds`.
  const Arrival* next(double seconds) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait_for(lock, std::chrono::duration<double>(seconds), [this] { return is_fresh_ || ending_; }) ||
        !is_fresh_)
      return nullptr;
    std::swap(newest_, taken_);
    is_fresh_ = false;
    ++taken_count_;
    changed_.notify_all();
    return &taken_;
  }

  /// Once every frame has been taken: how the source ended.
  std::optional<Status> ending() {
    const std::scoped_lock lock(mutex_);
    return is_fresh_ ? std::nullopt : ending_;
  }
  bool has_ended() const { return has_ended_; }
  Index dropped() const { return dropped_; }
  Index get_taken_count() const { return taken_count_; }
  bool is_stored() const { return is_stored_; }
  /// Whether its frames grow old, as a camera's do.
  bool is_live() const { return !waits_; }

 private:
  LiveFrames(Path source, const LiveOptions& o)
      : source_(std::move(source)), fps_(o.fps), on_other_size_(o.on_other_size) {}

  void end(const Status& status) {
    const std::scoped_lock lock(mutex_);
    if (!ending_) ending_ = status;
    has_ended_ = true;
    changed_.notify_all();
  }

  /// Hands over `coming_`, once it is due.
  void deliver(Frame layout, std::optional<Clock::time_point> capture_time = {}) {
    std::unique_lock lock(mutex_);
    if (fps_ > 0)
      changed_.wait_until(lock, start_ + std::chrono::duration<double>(static_cast<double>(count_) / fps_),
                          [this] { return has_ended_.load(); });
    changed_.wait(lock, [this] { return !waits_ || !is_fresh_ || has_ended_; });
    layout.pixels = coming_.bytes.data();
    coming_.frame = layout;
    coming_.number = count_++;
    coming_.time = capture_time && !is_stored_ ? *capture_time : Clock::now();
    std::swap(coming_, newest_);
    dropped_ += std::exchange(is_fresh_, true) ? 1 : 0;
    changed_.notify_all();
  }

  Status play() {
    VISOR_TRY(stored_->for_each([this](Index number, const Image& picture) -> Status {
      if (number == 0) start_ = Clock::now();
      coming_.bytes.resize(picture.bytes.size() / picture.sample_bytes);
      if (picture.sample_bytes == 1) coming_.bytes = picture.bytes;
      for (Index i = 0; picture.sample_bytes == 2 && i < std::ssize(coming_.bytes); ++i)
        coming_.bytes[i] = level_to_byte(picture.level(i));
      deliver({nullptr, picture.size.width, picture.size.height});
      return has_ended_ ? error(ErrorCode::cancelled, "stopped") : Status();
    }));
    return {};
  }

  Status read_raw(Frame layout) {
    pollfd input = {camera_ ? camera_->get_descriptor() : STDIN_FILENO, POLLIN, 0};
    const std::string name = camera_ ? source_.string() : "standard input";
    ShearDetector shear;
    Clock::time_point capture_time;
    for (Index filled = 0; !has_ended_ && !shear.is_certain();) {
      if (poll(&input, 1, 50) <= 0) continue;
      if (filled == 0) capture_time = VISOR_TRY(add_path_context(name, begin_frame(layout)));
      const ssize_t count = read(input.fd, &coming_.bytes[filled], layout.bytes() - filled);
      if (count < 0 && errno != EINTR && errno != EAGAIN) return system_error(name);
      if (count == 0 && camera_) return error(name, ": ", camera_->finish());
      if (count == 0 && (filled > 0 || count_ == 0) && !shear.is_sheared())
        return error(ErrorCode::invalid_data, name, ": ended ", filled, " bytes into a frame of ", layout.bytes(),
                     "; check the size and the encoding");
      if (count == 0) break;
      filled += std::max<ssize_t>(count, 0);
      if (filled < layout.bytes()) continue;
      filled = 0;
      layout.pixels = coming_.bytes.data();
      if (!camera_) shear.add_frame(layout);
      if (!shear.is_sheared()) deliver(layout, capture_time);
    }
    if (!shear.is_sheared()) return {};
    return error(ErrorCode::invalid_data, name, ": the frames are sheared: their rows seem to have ",
                 shear.get_estimated_stride(), " bytes, not ", layout.row_stride(),
                 "; check the size, the encoding and the stride");
  }

  /// Makes room for a frame whose first byte has come, and returns its capture time. A camera sets its size.
  Result<Clock::time_point> begin_frame(Frame& layout) {
    const Camera::FrameInfo info = camera_ ? VISOR_TRY(camera_->read_frame_info())
                                           : Camera::FrameInfo{{layout.height, layout.width}, Clock::now()};
    if (info.size != Size2(layout.height, layout.width)) on_other_size_(info.size);
    layout.height = info.size.height;
    layout.width = info.size.width;
    if (!layout.has_valid_layout())
      return error(ErrorCode::unsupported, "the camera gives frames of ", info.size, ", which is not supported");
    coming_.bytes.resize(layout.bytes());
    return info.capture_time;
  }

  Path source_;
  double fps_;
  std::function<void(Size2)> on_other_size_;
  bool waits_ = false, is_stored_ = false;
  std::optional<FrameSource> stored_;
  std::optional<Camera> camera_;
  Clock::time_point start_ = Clock::now();

  std::mutex mutex_;
  std::condition_variable changed_;
  Arrival coming_, newest_, taken_;
  bool is_fresh_ = false;
  Index taken_count_ = 0;
  std::optional<Status> ending_;
  std::atomic<bool> has_ended_ = false;
  std::atomic<Index> count_ = 0, dropped_ = 0;
  std::jthread reader_;  ///< last, so that it joins before the other members are destroyed
};

inline Image to_picture(const Frame& frame) {
  Image picture(Size2(frame.height, frame.width));
  for (Index row = 0; row < frame.height; ++row) frame.read(row, 0, frame.width, &picture.bytes[3 * row * frame.width]);
  return picture;
}

}  // namespace visor::io
