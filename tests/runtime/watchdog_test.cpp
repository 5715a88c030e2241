#include <visor/agents.hpp>

#include "support/files.hpp"

namespace {

using Colour = std::array<float, 3>;

/// A uniform colour behind a lens that darkens the corners by `vignetting`, with Gaussian sensor noise.
Image make_uniform_frame(Colour colour, float noise, float vignetting, Rng& rng, Size2 size = {60, 80}) {
  Image image(size);
  for (Index i = 0; i < std::ssize(image.bytes); ++i) {
    const Index row = i / 3 / size.width, column = i / 3 % size.width;
    const float x = 2 * static_cast<float>(column) / static_cast<float>(size.width) - 1;
    const float y = 2 * static_cast<float>(row) / static_cast<float>(size.height) - 1;
    const float level = colour[i % 3] * (1 - vignetting * (x * x + y * y) / 2) + noise * rng.normal();
    image.bytes[i] = static_cast<std::uint8_t>(std::clamp(std::round(level), 0.F, 255.F));
  }
  return image;
}

Image render_office(std::uint64_t seed, float gain = 1, Size2 size = {60, 80}) {
  Image image(size);
  image.bytes = sim::OfficeTask({.size = size}).reset(seed)->pixels;
  for (std::uint8_t& byte : image.bytes) byte = static_cast<std::uint8_t>(std::lround(gain * static_cast<float>(byte)));
  return image;
}

std::string to_reason(const char* fault) { return fault != nullptr ? fault : "none"; }
std::string check_image(const Image& image) { return to_reason(Watchdog().check_frame(runtime::frame_of(image))); }

/// A 30 Hz camera and a policy that always moves, on a simulated clock.
struct SimulatedLoop {
  explicit SimulatedLoop(const WatchdogOptions& options = {}) : watchdog(options) {}

  std::string show(const Image& image) {
    time += 1.0 / 30;
    watchdog.observe(runtime::frame_of(image), time);
    if (watchdog.is_step_due()) {
      watchdog.record_step({velocity});
      step_times.push_back(time);
    }
    return to_reason(watchdog.get_command(time).fault);
  }
  /// Shows a frame that differs from every other.
  std::string show_new_frame() {
    std::memcpy(scene.bytes.data(), &time, sizeof time);
    return show(scene);
  }
  /// The seconds until the first stop, or infinity after `timeout`.
  double measure_stop_time(const std::vector<Image>& cycle, double timeout) {
    const double start = time;
    for (std::size_t k = 0; time - start < timeout; ++k) {
      if (show(cycle[k % cycle.size()]) != "none") return time - start;
    }
    return INFINITY;
  }

  Watchdog watchdog;
  Image scene = render_office(0);
  Velocity velocity = {0.2F, 0};
  double time = 100;
  std::vector<double> step_times;
};

}  // namespace

TEST_CASE("a covered lens and a white-out are blank, whatever the noise and vignetting") {
  Rng rng(0);
  for (const Size2 size : {Size2(32, 40), Size2(60, 80), Size2(120, 160)}) {
    for (const Colour colour : {Colour{0, 0, 0}, Colour{16, 16, 16}, Colour{400, 400, 400}}) {
      for (const float noise : {0.F, 2.F, 10.F})
        CHECK(check_image(make_uniform_frame(colour, noise, 0.4F, rng, size)) == "blank frame");
    }
    CHECK(check_image(make_uniform_frame({45, 42, 48}, 8, 0.4F, rng, size)) == "blank frame");   // at full gain
    CHECK(check_image(make_uniform_frame({150, 20, 15}, 3, 0.4F, rng, size)) == "blank frame");  // a finger
  }
  const std::vector<std::uint8_t> zeros(2 * 60 * 80);
  CHECK(to_reason(Watchdog().check_frame({zeros.data(), 80, 60, 0, Encoding::yuyv})) == "blank frame");
}

TEST_CASE("a flat wall and a dim room are not blank") {
  Rng rng(0);
  for (const Colour colour : {Colour{170, 165, 150}, Colour{25, 25, 25}, Colour{200, 0, 0}, Colour{0, 0, 255}})
    CHECK(check_image(make_uniform_frame(colour, 0, 0, rng)) == "none");
  CHECK(check_image(make_uniform_frame({120, 120, 120}, 3, 0.3F, rng)) == "none");
  for (std::uint64_t seed = 0; seed < 10; ++seed) CHECK(check_image(render_office(seed, 0.15F)) == "none");

  Watchdog watchdog;
  const auto check = [&](const Image& image) { return to_reason(watchdog.check_frame(runtime::frame_of(image))); };
  const Image dim_wall = make_uniform_frame({17, 17, 15}, 2, 0, rng);
  CHECK(check(render_office(2, 0.12F)) == "none");
  CHECK(check(dim_wall) == "none");
  CHECK(check(make_uniform_frame({2, 2, 2}, 2, 0, rng)) == "blank frame");
  CHECK(check(render_office(0)) == "none");
  CHECK(check(dim_wall) == "blank frame");
}

TEST_CASE("no guard stops a robot that wanders through the simulator") {
  for (const char* name : {"office", "office-loft", "office-lab", "office-lounge", "pillar"}) {
    CAPTURE(name);
    const rl::EnvPointer env = sim::world_named(name)->make().value();
    Rng rng(0);
    Watchdog watchdog;
    rl::Observation observation = env->reset(0).value();
    for (int step = 0; step < 40; ++step) {
      CHECK(to_reason(watchdog.check_frame({observation.pixels.data(), 80, 60})) == "none");
      observation = env->step({static_cast<float>(rng.below(3))})->observation;
    }
  }
}

TEST_CASE("frames that are read with the wrong width or encoding are sheared") {
  Image image(Size2(120, 160));
  image.bytes = sim::world_named("office-lab", {.size = image.size})->make().value()->reset(2)->pixels;
  for (const Frame& frame : {Frame{image.bytes.data(), 120, 120}, Frame{image.bytes.data(), 176, 100},
                             Frame{image.bytes.data(), 160, 120, 0, Encoding::yuyv}}) {
    CHECK(estimate_other_stride(frame) == 480);
    CHECK(to_reason(Watchdog().check_frame(frame)) == "sheared frame");
  }
  CHECK(check_image(image) == "none");
  CHECK(check_image(noise_picture({60, 80}, 0)) == "none");
  const std::vector<Index (*)(Index, Index)> patterns = {
      [](Index y, Index) { return y % 2 * 200; }, [](Index y, Index) { return y / 3 % 2 * 200; },
      [](Index y, Index x) { return (y / 8 + x / 8) % 2 * 200; }, [](Index y, Index x) { return 5 * y + 3 * x; }};
  for (const auto get_level : patterns) {
    Image pattern(Size2(60, 80));
    for (Index i = 0; i < std::ssize(pattern.bytes); ++i) pattern.bytes[i] = get_level(i / 240, i / 3 % 80) % 256;
    CHECK(check_image(pattern) == "none");
  }
}

TEST_CASE("steps keep to the step time") {
  for (const double step_time : {1.0 / 30, 10.0 / 35, 1.0}) {
    SimulatedLoop loop({.step_time = step_time});
    for (int k = 0; k < 120; ++k) CHECK(loop.show_new_frame() == "none");
    CHECK(std::abs(static_cast<double>(loop.step_times.size()) - 4 / step_time) <= 1);
    for (std::size_t k = 0; k < loop.step_times.size(); ++k)
      CHECK(std::abs(loop.step_times[k] - loop.step_times[0] - static_cast<double>(k) * step_time) < 0.017);
  }
}

TEST_CASE("a fault stops the robot between steps, and a step follows its recovery") {
  Rng rng(0);
  SimulatedLoop loop({.step_time = 10});
  loop.show_new_frame();
  CHECK(loop.show(make_uniform_frame({2, 2, 2}, 1, 0, rng)) == "blank frame");
  for (int k = 0; k < 7; ++k) CHECK(loop.show_new_frame() == "blank frame");
  CHECK(loop.show_new_frame() == "none");
  CHECK(loop.step_times.size() == 2);
  for (const double now : {loop.time + 0.6, loop.time - 1e6, double{NAN}}) {
    loop.show_new_frame();
    CHECK(to_reason(loop.watchdog.get_command(now).fault) == "stale frame");
  }
  loop.watchdog.record_step({{NAN, 0}});
  CHECK(loop.watchdog.get_command(loop.time) == Velocity{});
}

TEST_CASE("a frozen camera is stale, but a simulator or a recording may repeat a frame") {
  const std::vector<Image> one = {render_office(1)}, three = {render_office(1), render_office(2), render_office(3)};
  SimulatedLoop frozen;
  CHECK(frozen.measure_stop_time(one, 2) < 0.6);
  for (int k = 0; k < 30; ++k) CHECK(frozen.show(one[0]) == "stale frame: frozen camera");
  CHECK(frozen.show_new_frame() == "none");
  CHECK(SimulatedLoop().measure_stop_time(three, 2) < 0.7);

  CHECK(std::isinf(SimulatedLoop({.detects_frozen_frames = false}).measure_stop_time(one, 2)));
  CHECK(SimulatedLoop({.step_time = 1}).measure_stop_time(one, 2) == doctest::Approx(1.3).epsilon(0.03));
  SimulatedLoop resting;
  resting.velocity = {};
  CHECK(std::isinf(resting.measure_stop_time(one, 2)));
  Rng rng(0);
  CHECK(SimulatedLoop().measure_stop_time({make_uniform_frame({150, 150, 150}, 0, 0, rng)}, 9) ==
        doctest::Approx(Watchdog::featureless_timeout).epsilon(0.02));
}

TEST_CASE("one command is in flight, and only a stop is written behind it") {
  SimulatedLoop loop;
  loop.show_new_frame();
  CHECK(loop.watchdog.take_command(loop.time, false) == Decision{loop.velocity});
  std::vector<std::string> reasons;
  for (int k = 0; k < 60; ++k) {
    loop.show_new_frame();
    if (const auto command = loop.watchdog.take_command(loop.time, true)) reasons.push_back(to_reason(command->fault));
  }
  CHECK(reasons == std::vector<std::string>{"commands unread"});
  loop.show_new_frame();
  CHECK(loop.watchdog.take_command(loop.time, false) == Decision{loop.velocity});
}

TEST_CASE("a paced output gets commands neither too often nor too seldom, and a stop at once") {
  for (const double step_time : {0.0, 10.0 / 35, 0.6, 1.0, 3.0}) {
    for (const bool alternates : {false, true}) {
      CAPTURE(step_time);
      SimulatedLoop loop({.step_time = step_time, .command_interval = 0.35});
      double previous_time = 0;
      for (int k = 0; k < 120; ++k) {
        loop.velocity.angular = alternates ? static_cast<float>(loop.step_times.size()) : 0;
        loop.show_new_frame();
        if (k > 0) CHECK(loop.time - previous_time < 0.8);
        if (!loop.watchdog.take_command(loop.time, false)) continue;
        CHECK(loop.time - std::exchange(previous_time, loop.time) >= 0.35);
      }
      loop.watchdog.stop("test");
      CHECK(loop.watchdog.take_command(loop.time, true) == Decision{});
    }
  }
}
