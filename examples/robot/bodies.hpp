// What the environment drives: a real robot, or a simulated stand-in.
#pragma once

#include <print>
#include <visor/runtime/drive.hpp>
#include <visor/sim/turtlebot.hpp>
#include <visor/train/stop_signals.hpp>

class Body {
 public:
  virtual ~Body() = default;
  /// Moves for a while, and then stops: visor may take its time over the next action.
  virtual visor::Status move(visor::Velocity velocity, float seconds) = 0;
  /// A frame taken after the robot stopped.
  virtual visor::Result<visor::Image> look() = 0;
  virtual void put_back(std::uint64_t /*seed*/) {}
};

/// A camera, and motors that take the JSON lines that `visor drive` prints. It stops on whatever `visor drive` does.
class RealBody : public Body {
 public:
  RealBody(std::unique_ptr<visor::io::LiveFrames> camera, visor::runtime::CommandOutput motors)
      : camera_(std::move(camera)),
        motors_(std::move(motors)),
        watchdog_(
            {.command_interval = motors_.get_command_interval(), .detects_frozen_frames = !camera_->is_stored()}) {}

  visor::Status move(visor::Velocity velocity, float seconds) override {
    const visor::Status status = hold_velocity(velocity, seconds);
    if (!watchdog_.is_stopped()) watchdog_.stop(status ? "end of step" : is_interrupted() ? "signal" : "camera error");
    VISOR_TRY(send_if_due());
    return status;
  }

  /// The first frame with a later timestamp may have been exposed partly before now, so it is skipped.
  visor::Result<visor::Image> look() override {
    const Arrival* skipped = VISOR_TRY(wait_for_good_frame(get_time()));
    return visor::io::to_picture(VISOR_TRY(wait_for_good_frame(skipped->get_capture_time()))->frame);
  }

 private:
  using Arrival = visor::io::LiveFrames::Arrival;
  static constexpr double timeout = 5;  ///< seconds for a fault to clear, before the run is saved and ends

  static double get_time() { return visor::io::LiveFrames::get_time(); }
  static bool is_interrupted() { return visor::train::StopSignals::received(); }

  /// A fault cuts the move short.
  visor::Status hold_velocity(visor::Velocity velocity, float seconds) {
    const double deadline = get_time() + timeout;
    do {
      if (get_time() > deadline)
        return visor::error(visor::ErrorCode::io_failure, "the motors have read no command for ", timeout, " s");
      VISOR_TRY(wait_for_good_frame(get_time() - watchdog_.get_options().stale_timeout / 2));
    } while (motors_.has_unread() || !watchdog_.is_output_free(get_time()));
    watchdog_.record_step({velocity});
    for (const double end = get_time() + seconds; get_time() < end;) {
      VISOR_TRY(send_if_due());
      if (watchdog_.is_stopped()) {
        std::println(stderr, "robot: stopped: {}", watchdog_.get_command(get_time()).fault);
        break;
      }
      VISOR_TRY(observe_frame(std::clamp(end - get_time(), 0.0, 0.01)));
    }
    return {};
  }

  /// Only the start of a move and its stop are written.
  visor::Status send_if_due() {
    const std::optional<visor::Decision> command = watchdog_.take_command(get_time(), motors_.has_unread());
    if (!command || (command->fault != nullptr && !is_moving_)) return {};
    is_moving_ = command->fault == nullptr;
    return motors_.write(*command);
  }

  /// Null if no frame came within `seconds`.
  visor::Result<const Arrival*> observe_frame(double seconds) {
    if (is_interrupted()) return visor::error(visor::ErrorCode::cancelled, "the robot's program was told to stop");
    const Arrival* arrival = camera_->next(seconds);
    if (arrival != nullptr) watchdog_.observe(arrival->frame, arrival->get_capture_time());
    if (const std::optional<visor::Status> ending = camera_->ending(); ending && arrival == nullptr)
      return *ending ? visor::error(visor::ErrorCode::io_failure, "the camera's frames have ended") : ending->error();
    return arrival;
  }

  visor::Result<const Arrival*> wait_for_good_frame(double captured_after) {
    for (const double deadline = get_time() + timeout; get_time() < deadline;) {
      const Arrival* arrival = VISOR_TRY(observe_frame(0.02));
      if (arrival != nullptr && arrival->get_capture_time() > captured_after && watchdog_.is_step_due()) return arrival;
    }
    const char* fault = watchdog_.get_command(get_time()).fault;
    return visor::error(visor::ErrorCode::io_failure, "no usable frame for ", timeout,
                        " s: ", fault != nullptr ? fault : "the camera lags");
  }

  std::unique_ptr<visor::io::LiveFrames> camera_;
  visor::runtime::CommandOutput motors_;
  visor::Watchdog watchdog_;
  bool is_moving_ = false;
};

class SimulatedBody : public Body {
 public:
  visor::Status move(visor::Velocity velocity, float seconds) override {
    robot.move(velocity, seconds);
    return {};
  }
  visor::Result<visor::Image> look() override { return robot.picture({120, 160}); }
  void put_back(std::uint64_t seed) override { robot.put_back(seed); }

  visor::sim::TurtleBot robot;
};
