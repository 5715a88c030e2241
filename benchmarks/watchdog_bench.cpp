// visor-watchdog-bench [POLICY | FRAMES]...: the watchdog's misses on a covered lens, and its false stops in the
// episodes of an office or pillar policy, or on a directory of real frames.
#include <print>
#include <visor/agents.hpp>

namespace {

using namespace visor;

struct Lighting {
  float gain, noise;  ///< the noise's standard deviation is in 8-bit levels
};
constexpr std::array<Lighting, 5> lightings = {{{1, 0}, {0.25F, 0}, {0.25F, 3}, {0.1F, 0}, {0.1F, 2}}};

std::uint8_t to_byte(float level) { return static_cast<std::uint8_t>(std::clamp(std::round(level), 0.F, 255.F)); }

std::vector<std::uint8_t> relight(std::vector<std::uint8_t> bytes, Lighting lighting, Rng& rng) {
  for (std::uint8_t& byte : bytes)
    byte = to_byte(lighting.gain * static_cast<float>(byte) + (lighting.noise > 0 ? lighting.noise * rng.normal() : 0));
  return bytes;
}

void measure_covered_lens() {
  struct Cover {
    const char* name;
    std::array<float, 3> colour;
    float min_noise;
  };
  Rng rng(0);
  Image image(Size2(120, 160));
  for (const Cover& cover :
       {Cover{"black", {0, 0, 0}, 0}, Cover{"black level 16", {16, 16, 16}, 0}, Cover{"gain to 30", {30, 28, 34}, 1},
        Cover{"gain to 45", {45, 42, 48}, 8}, Cover{"gain to 70", {70, 70, 70}, 8}, Cover{"finger", {150, 20, 15}, 1},
        Cover{"white-out", {400, 400, 400}, 0}}) {
    int count = 0, misses = 0;
    for (const float noise : {0.F, 1.F, 3.F, 8.F, 16.F}) {
      for (int trial = 0; trial < 20 && noise >= cover.min_noise; ++trial, ++count) {
        const float vignetting = rng.uniform(0, 0.5F);
        for (Index i = 0; i < std::ssize(image.bytes); ++i) {
          const Index row = i / 3 / image.size.width, column = i / 3 % image.size.width;
          const float x = static_cast<float>(column) / 80 - 1, y = static_cast<float>(row) / 60 - 1;
          image.bytes[i] = to_byte(cover.colour[i % 3] * (1 - vignetting * (x * x + y * y) / 2) + noise * rng.normal());
        }
        misses += Watchdog().check_frame(runtime::frame_of(image)) == nullptr ? 1 : 0;
      }
    }
    std::println("covered lens, {}: {} of {} missed", cover.name, misses, count);
  }
}

/// The policy drives in its own world, as through perfect goggles, and the watchdog sees the same moments in `look`.
/// The camera shows each step's frame four times.
void measure_episodes(const rl::Policy& policy, const std::string& world, const std::string& look) {
  constexpr int episode_count = 200;
  const rl::EnvPointer env = preprocessed_for(policy.spec(), sim::world_named(world).value()).value();
  const rl::EnvPointer camera = sim::world_named(look)->make().value();
  const double step_time = camera->get_step_time();
  Rng rng(0);
  int successes = 0;
  std::array<int, lightings.size()> guarded_successes{}, first_frame_stops{};
  for (int episode = 0; episode < episode_count; ++episode) {
    std::vector<Watchdog> watchdogs(lightings.size(), Watchdog({.step_time = step_time}));
    std::array<bool, lightings.size()> has_stopped{}, is_first_stopped{};
    rl::Step step = {env->reset(episode).value()};
    rl::Observation view = camera->reset(episode).value();
    for (int index = 0; !step.ends(); ++index) {
      for (std::size_t k = 0; k < lightings.size(); ++k) {
        const std::vector<std::uint8_t> bytes = relight(view.pixels, lightings[k], rng);
        for (const double phase : {0.0, 0.25, 0.5, 0.75}) {
          watchdogs[k].observe({bytes.data(), 80, 60}, (index + phase) * step_time);
          if (watchdogs[k].is_step_due()) watchdogs[k].record_step({{0.2F, 0}});
          is_first_stopped[k] = index == 0 ? watchdogs[k].is_stopped() : is_first_stopped[k];
          has_stopped[k] = has_stopped[k] || watchdogs[k].is_stopped();
        }
      }
      const rl::Action action = policy.act(step.observation);
      step = env->step(action).value();
      view = camera->step(action)->observation;
    }
    if (!step.success.value_or(false)) continue;
    ++successes;
    for (std::size_t k = 0; k < lightings.size(); ++k) {
      guarded_successes[k] += has_stopped[k] ? 0 : 1;
      first_frame_stops[k] += is_first_stopped[k] ? 1 : 0;
    }
  }
  std::println("{}: {} of {} succeed; with no stop, for each lighting: {}; stopped on the first frame: {}", look,
               successes, episode_count, guarded_successes, first_frame_stops);
}

/// Each frame is judged alone, as the first of a drive.
Status measure_frames(const Path& directory) {
  Rng rng(0);
  Index count = 0, repeats = 0;
  std::vector<std::uint8_t> previous;
  std::array<int, lightings.size()> stops{};
  std::array<int, 4> sheared{};
  io::FrameSource source = VISOR_TRY(io::FrameSource::open(directory, [](Size2) { return Status(); }, 0));
  VISOR_TRY(source.for_each([&](Index, const Image& image) -> Status {
    const auto [height, width] = image.size;
    for (std::size_t k = 0; k < lightings.size(); ++k) {
      const std::vector<std::uint8_t> bytes = relight(image.bytes, lightings[k], rng);
      stops[k] += Watchdog().check_frame({bytes.data(), width, height}) != nullptr ? 1 : 0;
    }
    const std::array<Index, 4> wrong_widths = {width + 8, width * 3 / 4, width * 4 / 3, 2 * width};
    for (std::size_t k = 0; k < wrong_widths.size(); ++k) {
      const Frame frame = {image.bytes.data(), wrong_widths[k], height * width / wrong_widths[k]};
      sheared[k] += estimate_other_stride(frame) != 0 ? 1 : 0;
    }
    repeats += std::exchange(previous, image.bytes) == image.bytes ? 1 : 0;
    ++count;
    return {};
  }));
  std::println("{}: {} frames, {} repeats; stops for each lighting: {}; sheared at widths of +8, x3/4, x4/3, x2: {}",
               directory.string(), count, repeats, stops, sheared);
  return {};
}

}  // namespace

int main(int argc, char** argv) try {
  for (const Lighting& lighting : lightings) std::println("lighting: gain {}, noise {}", lighting.gain, lighting.noise);
  measure_covered_lens();
  for (const Path path : std::span(argv + 1, argv + argc)) {
    if (path.extension() != ".safetensors") {
      measure_frames(path).value();
      continue;
    }
    const rl::Policy policy = rl::load_policy(path).value();
    const std::string world =
        io::read_safetensors_header(path)->metadata[train::make_setting_key(schema::setting::env)];
    const std::vector<std::string> offices = {"office", "office-loft", "office-lab", "office-lounge"};
    for (const std::string& look : world == "office" ? offices : std::vector{world})
      measure_episodes(policy, world, look);
  }
} catch (const std::exception& exception) {
  std::println(stderr, "visor-watchdog-bench: {}", exception.what());
  return 1;
}
