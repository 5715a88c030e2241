// visor-pilot-bench PILOT ENV THREADS: drives a pilot in an office look from 640x360 YUYV frames, and times act().
#include <print>
#include <visor/agents.hpp>
#include <visor/runtime/latencies.hpp>

namespace {

using namespace visor;

/// BT.601, limited range; each pair of pixels takes its mean colour.
std::vector<std::uint8_t> as_yuyv(const std::vector<std::uint8_t>& rgb) {
  std::vector<std::uint8_t> yuyv;
  yuyv.reserve(rgb.size() / 3 * 2);
  for (const std::uint8_t* p = rgb.data(); p != rgb.data() + rgb.size(); p += 6) {
    const auto luma = [](const std::uint8_t* q) { return (66 * q[0] + 129 * q[1] + 25 * q[2] + 128) / 256 + 16; };
    const int red = p[0] + p[3], green = p[1] + p[4], blue = p[2] + p[5];
    for (const int level : {luma(p), (112 * blue - 38 * red - 74 * green + 65792) / 512, luma(p + 3),
                            (112 * red - 94 * green - 18 * blue + 65792) / 512})
      yuyv.push_back(static_cast<std::uint8_t>(level));
  }
  return yuyv;
}

}  // namespace

int main(int argc, char** argv) try {
  require(argc == 4, "usage: visor-pilot-bench PILOT ENV THREADS");
  constexpr Size2 camera(360, 640);
  constexpr int episodes = 100;
  Pilot pilot = Pilot::load(argv[1], {.threads = std::strtol(argv[3], nullptr, 10)}).value();
  const rl::EnvPointer env = sim::world_named(argv[2], {.size = camera})->make().value();
  runtime::Latencies latencies;
  int successes = 0, stops = 0;
  for (int episode = 0; episode < episodes; ++episode) {
    pilot.reset();
    rl::Step step = {env->reset(episode).value()};
    while (!step.ends()) {
      const std::vector<std::uint8_t> frame = as_yuyv(step.observation.pixels);
      const train::Stopwatch watch;
      const Decision decision = pilot.act({frame.data(), camera.width, camera.height, 0, Encoding::yuyv});
      latencies.add(watch.seconds());
      if (decision.fault != nullptr) {  // the robot would stand still for good, so the episode fails
        ++stops;
        break;
      }
      step = env->step({static_cast<float>(decision.action)}).value();
    }
    successes += step.success.value_or(false) ? 1 : 0;
  }
  const double median = latencies.percentile(50);
  std::println("{} of {} episodes, {} ended by a stop; {:.0f} Hz; p50 {:.2f} ms, p99 {:.2f} ms; arena {:.1f} MB",
               successes, episodes, stops, 1 / median, 1e3 * median, 1e3 * latencies.percentile(99),
               static_cast<double>(pilot.arena_bytes()) / 1e6);
} catch (const std::exception& problem) {
  std::fprintf(stderr, "visor-pilot-bench: %s\n", problem.what());
  return 1;
}
