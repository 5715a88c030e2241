// Every rule that stops a robot. It allocates nothing and has no clock: times are the caller's, in seconds, from one
// monotonic clock.
#pragma once

#include <limits>
#include <optional>
#include <span>
#include <string_view>

#include "visor/core/finite.hpp"
#include "visor/core/velocity.hpp"
#include "visor/image/frame_statistics.hpp"
#include "visor/image/shear.hpp"

namespace visor {

struct Decision : Velocity {
  Index action = -1;            ///< which of the discrete actions, if the policy has those
  const char* fault = nullptr;  ///< if set, why the velocity is zero
};

/// A zero velocity, with its reason.
inline Decision make_stop(const char* reason) { return {{}, -1, reason}; }

struct WatchdogOptions {
  double step_time = 0;               ///< between the policy's steps; 0 makes every frame a step
  double stale_timeout = 0.5;         ///< the greatest age of the newest frame, and of an unread command
  double command_interval = 0;        ///< the least time between commands, for an output that cannot acknowledge a read
  bool detects_frozen_frames = true;  ///< false for a recording, which may repeat a frame
};

/// For each frame, call observe(); if is_step_due(), run the policy and call record_step(). At any time, get_command()
/// is what the motors should do, and take_command() is what to write to an output that can queue.
class Watchdog {
 public:
  static constexpr const char* stale_frame = "stale frame";
  static constexpr const char* commands_unread = "commands unread";
  static constexpr double blank_recovery_time = 0.25;  ///< so that a borderline view cannot make the robot stutter
  static constexpr double featureless_timeout = 8;     ///< of motion; turning away from a flat wall takes less
  static constexpr double max_repeat_interval = 0.5;   ///< a motor program may stop when its input goes quiet

  explicit Watchdog(const WatchdogOptions& options = {}) : options_(options) {}
  const WatchdogOptions& get_options() const { return options_; }

  /// The checks that need no clock. Each returns the reason to stop, or null.
  static const char* check_values(std::span<const float> values) {
    return std::ranges::all_of(values, is_finite) ? nullptr : "the observation has NaN or infinity";
  }
  const char* check_frame(const Frame& frame, const Margins& crop = {}) {
    if (!is_readable(frame)) return "the frame's size or stride is not valid";
    shear_.add_frame(frame);
    const FrameStatistics statistics = FrameStatistics::measure(frame, crop);
    is_featureless_ = statistics.is_featureless();
    // In a dim room a flat wall looks like a covered lens, but the view did not darken on the way to it.
    const float level = statistics.get_brightest_mean();
    const bool is_dim_wall = scene_level_ < max_dim_level && level >= std::max(0.7F * scene_level_, min_dim_level);
    is_blank_ = statistics.is_blank() ? !is_dim_wall || level >= FrameStatistics::max_dark_level
                                      : is_featureless_ && is_zero_filled_yuv(frame);
    if (!is_featureless_) scene_level_ = level;
    if (is_blank_) scene_level_ = max_dim_level;
    return is_blank_ ? blank_frame : shear_.is_sheared() ? "sheared frame" : nullptr;
  }

  void observe(const Frame& frame, double capture_time, const Margins& crop = {}) {
    const double motion_time = advance_to(capture_time);
    input_fault_ = check_frame(frame, crop);
    if (is_readable(frame)) {
      // A simulator repeats its frame while the robot is at rest, or faces a flat wall, so only other repeats count.
      const bool is_repeat = options_.detects_frozen_frames && record_hash(hash_frame(frame)) && !is_featureless_;
      frozen_time_ = is_repeat ? frozen_time_ + motion_time : 0;
      featureless_time_ = is_featureless_ ? featureless_time_ + motion_time : 0;
      if (is_blank_) recovery_time_ = capture_time + blank_recovery_time;
    }
    if (input_fault_ == nullptr) input_fault_ = get_lasting_fault(capture_time);
    if (input_fault_ != nullptr) stop(input_fault_);
  }
  void observe(std::span<const float> values, double capture_time) {
    advance_to(capture_time);
    input_fault_ = check_values(values);
    if (input_fault_ != nullptr) stop(input_fault_);
  }

  /// Whether the policy should act on the input just observed: it is good, and the nearest one to the next step's time.
  bool is_step_due() const {
    if (input_fault_ != nullptr || !capture_time_) return false;
    return is_stopped() || *capture_time_ + std::min(frame_interval_, options_.step_time) / 2 >= next_step_time_;
  }
  /// After a stop, the frames that a policy has stacked are out of date.
  bool is_stopped() const { return command_.fault != nullptr; }

  void record_step(const Decision& decision) {
    const double time = capture_time_.value_or(0);
    const bool is_on_schedule = !is_stopped() && std::abs(time - next_step_time_) <= options_.step_time / 2;
    next_step_time_ = (is_on_schedule ? next_step_time_ : time) + options_.step_time;
    const bool is_valid = is_finite(decision.linear) && is_finite(decision.angular);
    command_ = is_valid ? decision : make_stop("the command has NaN or infinity");
    if (is_stopped()) stop(command_.fault);
    is_moving_ = command_ != Velocity();
    has_new_command_ = true;
  }

  /// Holds zero until the next step.
  void stop(const char* reason) {
    command_ = make_stop(reason);
    is_moving_ = false;
    has_new_command_ = true;
  }

  /// The last step's decision, or zero with a reason.
  Decision get_command(double now) {
    const double age = capture_time_ ? now - *capture_time_ : 0;
    if (!(std::abs(age) <= options_.stale_timeout)) {  // also for NaN, or a capture time from another clock
      command_ = make_stop(stale_frame);
      has_new_command_ = false;
    }
    return command_;
  }

  bool is_output_free(double now) const { return now >= output_free_time_; }

  /// The command to write now, if any; the caller must write it. `has_unread` says that the last one is still in the
  /// output's queue. At most one command is in flight, and only a stop is written behind it.
  std::optional<Decision> take_command(double now, bool has_unread) {
    if (!send_time_) send_time_ = now;
    const double elapsed = now - *send_time_;
    if (has_unread && elapsed >= options_.stale_timeout) stop(commands_unread);
    const Decision command = get_command(now);
    const bool is_urgent = is_stopped() && sent_.fault == nullptr;
    if (!is_urgent && (has_unread || !is_output_free(now) || !is_worth_sending(now, elapsed))) return {};
    sent_ = command;
    send_time_ = now;
    output_free_time_ = std::max(output_free_time_, now) + options_.command_interval;
    has_new_command_ = false;
    return command;
  }

 private:
  static constexpr const char* blank_frame = "blank frame";
  static constexpr float min_dim_level = 3, max_dim_level = 60;

  static bool is_readable(const Frame& frame) { return frame.pixels != nullptr && frame.has_valid_layout(); }

  /// A buffer that the driver never filled, which decodes as green.
  static bool is_zero_filled_yuv(const Frame& frame) {
    const auto is_zero = [](std::uint8_t byte) { return byte == 0; };
    return frame.is_yuv() && std::all_of(frame.pixels, frame.pixels + frame.row_bytes(), is_zero);
  }

  /// Of the first plane, without the gaps between rows.
  static std::uint64_t hash_frame(const Frame& frame) {
    const auto mix = [](std::uint64_t hash, std::uint64_t word) {
      return std::rotl((hash ^ word) * 0x9E3779B97F4A7C15U, 29);
    };
    const Index row_bytes = frame.row_bytes();
    std::uint64_t hash = 1;
    for (Index row = 0; row < frame.height; ++row) {
      const std::uint8_t* line = frame.pixels + row * frame.row_stride();
      Index offset = 0;
      for (std::uint64_t word = 0; offset + 8 <= row_bytes; offset += 8) {
        std::memcpy(&word, line + offset, 8);
        hash = mix(hash, word);
      }
      for (; offset < row_bytes; ++offset) hash = mix(hash, line[offset]);
    }
    return hash;
  }

  /// Returns whether it is one of the last few distinct frames: a stuck driver may cycle through its buffers.
  bool record_hash(std::uint64_t hash) {
    if (std::ranges::find(hashes_, hash) != hashes_.end()) return true;
    std::ranges::rotate(hashes_, hashes_.end() - 1);
    hashes_[0] = hash;
    return false;
  }

  /// Returns for how long the robot was told to move since the previous input.
  double advance_to(double capture_time) {
    frame_interval_ = capture_time_ && capture_time > *capture_time_ ? capture_time - *capture_time_ : 0;
    capture_time_ = capture_time;
    const double motion_time = is_moving_ ? std::min(frame_interval_, options_.stale_timeout) : 0;
    if (frame_interval_ > options_.stale_timeout) stop(stale_frame);
    return motion_time;
  }

  const char* get_lasting_fault(double capture_time) const {
    if (capture_time < recovery_time_) return blank_frame;
    // A simulator may show the same frame for a whole step.
    if (frozen_time_ > std::max(options_.stale_timeout, 1.25 * options_.step_time)) return "stale frame: frozen camera";
    return featureless_time_ > featureless_timeout ? "featureless frames" : nullptr;
  }

  /// A paced output carries only changes and the repeats that show that the robot's controller is alive.
  bool is_worth_sending(double now, double elapsed) const {
    const bool is_paced = options_.command_interval > 0;
    if (has_new_command_ && !is_paced) return true;
    if (is_stopped())
      return sent_.fault == nullptr || std::string_view(sent_.fault) != command_.fault ||
             elapsed >= options_.stale_timeout;
    if (sent_.fault != nullptr || sent_ != command_) return true;
    const bool delays_next_step =
        !has_new_command_ && next_step_time_ - now < std::max<double>(options_.command_interval, 0.1);
    const bool is_overdue = elapsed >= 1.5 * max_repeat_interval;
    return is_overdue || (elapsed >= std::min(options_.stale_timeout, max_repeat_interval) && !delays_next_step);
  }

  WatchdogOptions options_;

  ShearDetector shear_;
  std::array<std::uint64_t, 4> hashes_{};
  float scene_level_ = max_dim_level;  ///< of the last frame that had features, if none has been blank since
  bool is_featureless_ = false, is_blank_ = false;
  const char* input_fault_ = nullptr;
  std::optional<double> capture_time_;
  double frame_interval_ = 0, frozen_time_ = 0, featureless_time_ = 0;
  double recovery_time_ = std::numeric_limits<double>::lowest();

  Decision command_ = make_stop(stale_frame);
  bool is_moving_ = false, has_new_command_ = false;
  double next_step_time_ = 0;

  Decision sent_ = make_stop(stale_frame);
  std::optional<double> send_time_;
  double output_free_time_ = std::numeric_limits<double>::lowest();
};

}  // namespace visor
