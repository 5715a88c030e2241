// The robot's side of learning a new action space on the robot, as in "From Video Game to Real Robot":
//   visor agent transfer SOURCE --env 'exec:robot --camera /dev/video0 --motors /dev/ttyACM0' --out runs/robot
#include <CLI/CLI.hpp>
#include <visor/rl/env_server.hpp>
#include <visor/sim/velocities.hpp>
#include <visor/train/stop_signals.hpp>

#include "bodies.hpp"
#include "keyboard.hpp"

namespace {

using namespace visor;

/// Gives the key that a person presses within some milliseconds, or 0.
using Person = std::function<Result<char>(int milliseconds)>;

class RobotEnv : public rl::Env {
 public:
  RobotEnv(Body& body, Person person, const rl::EnvServer& server, bool prompts)
      : body_(body), person_(std::move(person)), server_(server), prompts_(prompts) {}

  rl::Space observation_space() const override { return rl::Space::pixels(size, 3); }
  rl::Space action_space() const override { return rl::Space::discrete(std::ssize(velocities_)); }
  double get_step_time() const override { return sim::TurtleBot::step_time; }
  Result<Image> render() override { return body_.look(); }

  Result<rl::Observation> reset(std::uint64_t seed) override {
    if (prompts_)
      std::fputs("\nPut the robot back, then press space. Then: r = reached, x = failed, b = battery swap\n", stderr);
    if (prompts_) VISOR_TRY(key(0));  // what was pressed before now starts nothing
    while (VISOR_TRY(key(200)) != ' ') server_.keep_waiting();
    body_.put_back(seed);
    steps_ = 0;
    return observe();
  }

  Result<rl::Step> step(const rl::Action& action) override {
    VISOR_TRY(
        body_.move(velocities_[rl::choice_of(action, std::ssize(velocities_))], static_cast<float>(get_step_time())));
    const char pressed = VISOR_TRY(key(0));
    const bool reached = pressed == 'r', ends = reached || pressed == 'x' || ++steps_ >= 100;
    // The step before a swap is still learnt from, as one whose episode was cut short.
    return rl::Step{VISOR_TRY(observe()), reached ? 1.F : ends ? -1.F : 0.F, ends, is_swapping_, reached};
  }

 private:
  static constexpr Size2 size = {60, 80};

  Result<char> key(int milliseconds) {
    if (is_swapping_) return error(ErrorCode::cancelled, "stopped for a battery swap; the same command goes on");
    if (train::StopSignals::received()) return error(ErrorCode::cancelled, "the robot's program was told to stop");
    const char pressed = VISOR_TRY(person_(milliseconds));
    is_swapping_ = pressed == 'b';
    return pressed;
  }

  Result<rl::Observation> observe() {
    const Image picture = VISOR_TRY(body_.look());
    rl::Observation seen = rl::blank_observation(observation_space());
    resize_bytes(picture.bytes.data(), picture.size, 3, seen.pixels.data(), size);
    return seen;
  }

  Body& body_;
  Person person_;
  const rl::EnvServer& server_;
  bool prompts_, is_swapping_ = false;
  Index steps_ = 0;
  std::vector<Velocity> velocities_ = sim::velocities_of(sim::Controls::named("24").value());
};

Status serve(const Path& camera, const std::string& motors, const Path& keys) {
  const train::StopSignals signals(train::StopSignals::for_a_robot);  // so that a move always ends with its stop
  const rl::EnvServer server;
  SimulatedBody simulated;
  std::optional<RealBody> real;
  if (!camera.empty()) {
    const io::LiveOptions options = {.fps = io::has_video_name(camera) ? 30.0 : 0, .on_other_size = [](Size2 size) {
                                       std::println(stderr, "robot: the camera gives frames of {}", size.string());
                                     }};
    std::unique_ptr<io::LiveFrames> frames = VISOR_TRY(io::LiveFrames::open(camera, options));
    // Standard output carries the protocol, so a motor program prints to standard error.
    runtime::CommandOutput output = VISOR_TRY(runtime::CommandOutput::open(motors, STDERR_FILENO));
    if (output.is_file() && !frames->is_stored())
      return error(ErrorCode::invalid_argument, "--motors ", motors,
                   ": a file moves no robot; expected exec:PROGRAM, a serial port or a named pipe");
    real.emplace(std::move(frames), std::move(output));
  }

  const bool has_person = real || !keys.empty();
  Person person = [&simulated](int milliseconds) {
    return milliseconds > 0 ? ' ' : simulated.robot.is_at_pillar() ? 'r' : '\0';
  };
  if (has_person)
    person = [keyboard = VISOR_TRY(Keyboard::open(keys.empty() ? "/dev/tty" : keys))](int ms) {
      return keyboard->key(ms);
    };
  RobotEnv env(real ? static_cast<Body&>(*real) : simulated, person, server, has_person);
  return server.serve(env);
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("A robot as an environment for visor. With no camera, it is a simulated TurtleBot that judges itself.");
  Path camera, keys;
  std::string motors;
  CLI::Option* camera_option = app.add_option("--camera", camera, "Such as /dev/video0");
  camera_option->needs(
      app.add_option("--motors", motors, "exec:PROGRAM, a serial port or a named pipe, for JSON velocities")
          ->needs(camera_option));
  app.add_option("--keys", keys, "Where the person types (default: the terminal)");
  CLI11_PARSE(app, argc, argv);
  const Status status = serve(camera, motors, keys);
  if (!status) std::fprintf(stderr, "robot: %s\n", status.error().message.c_str());
  return status ? 0 : 1;
}
