// The control loop on a machine with an operating system. The Watchdog decides; this supplies its clock and its I/O.
#pragma once

#include "visor/io/live_frames.hpp"
#include "visor/runtime/command_output.hpp"
#include "visor/runtime/latencies.hpp"
#include "visor/runtime/pilot.hpp"

namespace visor::runtime {

struct DriveOptions {
  double stale_seconds = 0.5;  ///< without a frame newer than this, the robot is stopped
  /// Sends a command; `frame` is its frame's number, or -1. An error ends the drive.
  std::function<Status(const Decision&, Index frame)> send;
  std::function<bool()> should_stop = [] { return false; };
  /// While this is true, nothing but a stop is sent: a queue of commands would be obeyed long after its frames.
  std::function<bool()> has_unread = [] { return false; };
  std::optional<double> step_time = {};         ///< in place of the pilot's; 0 makes every frame a step
  std::optional<double> command_interval = {};  ///< the least time between commands, in place of the output's
  /// Called when the reason for standing still changes, and with null when the robot may move again.
  std::function<void(const char* reason)> on_stop_change = [](const char*) {};
};

namespace detail {

class DriveLoop {
 public:
  DriveLoop(Pilot& pilot, io::LiveFrames& frames, const DriveOptions& options, Latencies& latencies)
      : pilot_(pilot), frames_(frames), options_(options), latencies_(latencies), watchdog_(pilot.get_watchdog()) {
    watchdog_ = Watchdog({.step_time = frames.is_live() ? options.step_time.value_or(pilot.spec().step_time) : 0,
                          .stale_timeout = options.stale_seconds,
                          .command_interval = options.command_interval.value_or(0),
                          .detects_frozen_frames = !frames.is_stored()});
  }

  Status run() {
    while (!options_.should_stop()) {
      const bool is_output_busy = options_.has_unread() || !watchdog_.is_output_free(get_time());
      if (is_output_busy && !frames_.is_live()) {  // its frames wait, so none is dropped
        std::this_thread::sleep_for(std::chrono::microseconds(200));
        continue;
      }
      if (const auto* arrival = frames_.next(is_output_busy ? 0.002 : 0.02)) {
        frames_.is_live() ? observe_live(*arrival) : observe_stored(*arrival);
      } else if (const std::optional<Status> ending = frames_.ending()) {
        VISOR_TRY(options_.send(make_stop("end of input"), -1));
        return *ending;
      }
      if (!options_.should_stop()) VISOR_TRY(send_if_due());
    }
    return options_.send(make_stop("signal"), -1);
  }

 private:
  static double get_time() { return io::LiveFrames::get_time(); }

  void observe_live(const io::LiveFrames::Arrival& arrival) {
    const bool is_step = pilot_.observe(arrival.frame, arrival.get_capture_time());
    if (is_step || watchdog_.is_stopped()) frame_number_ = arrival.number;
    if (is_step) pending_capture_time_ = arrival.get_capture_time();
  }

  /// Every frame is a step, and the result does not depend on how fast they come.
  void observe_stored(const io::LiveFrames::Arrival& arrival) {
    pending_capture_time_ = get_time();
    frame_number_ = arrival.number;
    const Decision decision = pilot_.act(arrival.frame);
    watchdog_.observe(std::span<const float>(), get_time());
    watchdog_.record_step(decision);
  }

  Status send_if_due() {
    const double now = get_time();
    const std::optional<Decision> command = watchdog_.take_command(now, options_.has_unread());
    if (!command) {
      if (watchdog_.is_output_free(now) && !options_.has_unread()) pending_capture_time_.reset();  // a repeat
      return {};
    }
    const std::string_view reason = command->fault != nullptr ? command->fault : "";
    const bool is_timeout = reason == Watchdog::stale_frame || reason == Watchdog::commands_unread;
    if (is_timeout) pilot_.reset();
    VISOR_TRY(options_.send(*command, is_timeout ? -1 : frame_number_));
    if (pending_capture_time_) latencies_.add(get_time() - *pending_capture_time_);
    pending_capture_time_.reset();
    if (std::exchange(reason_, reason) != reason) options_.on_stop_change(command->fault);
    return {};
  }

  Pilot& pilot_;
  io::LiveFrames& frames_;
  const DriveOptions& options_;
  Latencies& latencies_;
  Watchdog& watchdog_;
  Index frame_number_ = -1;
  std::optional<double> pending_capture_time_;  ///< of a step whose command has not been sent
  std::string_view reason_;
};

}  // namespace detail

/// Drives until the source ends or it is told to stop. Its last command is always zero. `latencies` gets the time from
/// the capture of each step's frame to its command.
inline Status drive(Pilot& pilot, io::LiveFrames& frames, const DriveOptions& options, Latencies& latencies) {
  const double step_time = options.step_time.value_or(pilot.spec().step_time);
  const double interval = options.command_interval.value_or(0);
  if (!(options.stale_seconds > 0 && step_time >= 0 && interval >= 0))
    return error(ErrorCode::invalid_argument,
                 "stale_seconds must be positive, and step_time and command_interval at least 0");
  if (frames.is_live() && step_time > 0 && step_time < 0.75 * interval) {
    VISOR_TRY(options.send(make_stop("output too slow"), -1));
    return error(ErrorCode::invalid_argument, "the pilot's step time is ", step_time,
                 " s, but the output takes a command only every ", interval,
                 " s; set DriveOptions::command_interval to one that its reader keeps up with");
  }
  return detail::DriveLoop(pilot, frames, options, latencies).run();
}

/// The same, with `send`, `has_unread` and the default command interval taken from `output`.
inline Status drive(Pilot& pilot, io::LiveFrames& frames, const CommandOutput& output, DriveOptions options,
                    Latencies& latencies) {
  options.send = [&output](const Decision& command, Index frame) { return output.write(command, frame); };
  options.has_unread = [&output] { return output.has_unread(); };
  const bool is_listing = !frames.is_live() && output.is_console();
  if (!options.command_interval && !is_listing) options.command_interval = output.get_command_interval();
  return drive(pilot, frames, options, latencies);
}

}  // namespace visor::runtime
