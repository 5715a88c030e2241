#pragma once

#include <print>
#include <visor/runtime/drive.hpp>

#include "frame_input.hpp"

namespace command {

struct Drive {
  static constexpr const char* name = "drive";
  static constexpr const char* summary = "Send a JSON velocity command for each step; zero when in doubt";
  static constexpr const char* example = "visor drive pilot.safetensors --input /dev/video0 --motors exec:./my_motors";

  std::string file, motors;
  FrameInput input;
  visor::runtime::Options options;
  visor::runtime::DriveOptions driving;

  void declare(CLI::App& app) {
    app.add_option("PILOT", file, "From visor pack")->required();
    input.declare(app)->required();
    app.add_option("--motors", motors, "exec:PROGRAM, a serial port or a named pipe (default: standard output)");
    app.add_option("--stale", driving.stale_seconds, "Stop when the newest frame is this many seconds old")
        ->check(CLI::Range(0.001, 3600.0))
        ->capture_default_str();
    app.add_option("--step-time", driving.step_time, "Seconds between steps (default: the pilot's); 0 for every frame")
        ->check(CLI::Range(0.0, 3600.0));
    app.add_option("--command-interval", driving.command_interval,
                   "Least seconds between commands (default: 0.35 on a serial line or a network socket, otherwise 0)")
        ->check(CLI::Range(0.0, 0.5));
    app.add_option("--threads", options.threads, "CPU threads")->check(CLI::Range(1, 1024))->capture_default_str();
  }

  visor::Result<int> run() {
    using namespace visor;
    using runtime::CommandOutput;
    using train::StopSignals;
    Pilot pilot = VISOR_TRY(Pilot::load(file.c_str(), options));
    if (!pilot.takes_frames()) return error(ErrorCode::invalid_argument, file, ": this pilot takes values, not frames");
    const auto frames = VISOR_TRY(input.open());
    const StopSignals signals(StopSignals::for_a_robot);
    CommandOutput output = motors.empty() ? CommandOutput(STDOUT_FILENO) : VISOR_TRY(CommandOutput::open(motors));
    if (!motors.empty() && output.is_file() && !frames->is_stored())
      return error(ErrorCode::invalid_argument, "--motors ", motors,
                   ": a file moves no robot; expected exec:PROGRAM, a serial port or a named pipe");
    driving.should_stop = StopSignals::received;
    if (!motors.empty())
      driving.on_stop_change = [](const char* reason) {
        report(reason != nullptr ? text("stopped: ", reason) : "driving");
      };
    runtime::Latencies latencies;
    const Status status = drive(pilot, *frames, output, driving, latencies);
    const Status motors_status = output.close();
    if (frames->get_taken_count() > 0 || status) report(summarise(*frames, latencies));
    VISOR_TRY(motors_status);
    if (StopSignals::received() && (status || motors.empty())) return StopSignals::exit_status();
    VISOR_TRY(status);
    return 0;
  }

  /// A suspended terminal must not block the control loop, so it loses the message.
  static void report(const std::string& message) {
    pollfd messages = {STDERR_FILENO, POLLOUT, 0};
    if (poll(&messages, 1, 0) > 0) std::fputs((message + "\n").c_str(), stderr);
  }

  static std::string summarise(const visor::io::LiveFrames& frames, const visor::runtime::Latencies& latencies) {
    std::string line = std::format("{} frames, {} dropped", frames.get_taken_count(), frames.dropped());
    if (latencies.count() > 0)
      line += std::format("; latency p50 {:.3g} ms, p99 {:.3g} ms", 1e3 * latencies.percentile(50),
                          1e3 * latencies.percentile(99));
    return line;
  }
};

}  // namespace command
