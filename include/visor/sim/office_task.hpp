// The robot's task in "VR Goggles for Robots", section 4.3: drive up to a chair, by a colour camera alone.
#pragma once

#include "visor/sim/office_render.hpp"
#include "visor/sim/truth.hpp"

namespace visor::sim {

struct OfficeOptions {
  const OfficeLook* look = &office_looks().front();
  Size2 size = {60, 80};
  bool randomizes_colors = false;  ///< each episode gives every material a random flat colour
};

/// A seed decides the furniture and the start, whatever the look. The rewards are -0.005 a step, -0.05 for a collision
/// and 1 at a chair.
class OfficeTask : public SceneEnv {
 public:
  static constexpr Index max_steps = 80;
  /// Centimetres forward and radians to the left in one step, of one second: ahead, left and right.
  static constexpr std::array<std::array<float, 2>, 3> moves = {{{25, 0}, {8, 20 * degree}, {8, -20 * degree}}};
  static constexpr float half_side = 350, robot_radius = 15, reach = 70;

  explicit OfficeTask(const OfficeOptions& options = {}) : options_(options), look_(*options.look) {}

  rl::Space observation_space() const override { return rl::Space::pixels(options_.size, 3); }
  rl::Space action_space() const override { return rl::Space::discrete(moves.size()); }
  double get_step_time() const override { return 1; }
  const Scene& scene() const override { return scene_; }
  std::array<Projection, 2> views() const override {
    return {Projection(robot_, options_.size), Projection(previous_, options_.size)};
  }
  const std::vector<Furniture>& furniture() const { return furniture_; }

  Result<rl::Observation> reset(std::uint64_t seed) override;

  Result<rl::Step> step(const rl::Action& action) override;

  Result<Image> render() override { return picture(look_, {360, 480}); }

  /// This same moment, in any look.
  Image picture(const OfficeLook& look, Size2 size) const;

 private:
  Scene scene_in(const OfficeLook& look) const;

  /// Leaves the robot room to pass on every side. A start is also some way from the chairs.
  Point free_place(float radius, float from_chairs);

  /// Near a chair, and facing it to within 30 degrees: brushing past one does not count.
  bool is_at(const Furniture& f) const {
    const float x = f.x - robot_.eye.x, y = f.y - robot_.eye.y, distance = std::hypot(x, y);
    return f.kind == Furniture::chair && distance < reach &&
           x * std::cos(robot_.heading) + y * std::sin(robot_.heading) > std::cos(30 * degree) * distance;
  }

  /// The robot slides along whatever it has run into. Returns whether there was anything.
  bool push_out();

  OfficeOptions options_;
  OfficeLook look_;
  std::vector<Furniture> furniture_;
  Scene scene_;
  Camera robot_, previous_;
  Rng rng_;
  Index steps_ = 0;
};

}  // namespace visor::sim

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::sim {

VISOR_API Result<rl::Observation> OfficeTask::reset(std::uint64_t seed) {
  using enum Furniture::Kind;
  rng_ = Rng(seed);
  steps_ = 0;
  furniture_.clear();
  for (const Furniture::Kind kind : {chair, chair, desk, desk, cabinet, crate}) {
    Furniture piece = {kind, 0, 0, rng_.uniform(0, 360) * degree};
    const Point place = free_place(piece.radius(), 0);
    furniture_.push_back({kind, place.x, place.y, piece.heading});
  }
  const Point start = free_place(robot_radius, 200);
  previous_ = robot_ = {{start.x, start.y, 55}, rng_.uniform(0, 360) * degree, 80 * degree};
  if (options_.randomizes_colors) {
    for (auto& [material, texture] : look_.materials)
      texture = Texture({rng_.uniform(0, 255), rng_.uniform(0, 255), rng_.uniform(0, 255)});
  }
  scene_ = scene_in(look_);
  return rl::Observation{.pixels = picture(look_, options_.size).bytes};
}

VISOR_API Result<rl::Step> OfficeTask::step(const rl::Action& action) {
  const auto [forward, turn] = moves[rl::choice_of(action, moves.size())];
  previous_ = robot_;
  robot_.heading += turn;
  robot_.eye.x += forward * std::cos(robot_.heading);
  robot_.eye.y += forward * std::sin(robot_.heading);
  const bool arrived = std::ranges::any_of(furniture_, [this](const Furniture& f) { return is_at(f); });
  const bool collided = push_out();
  ++steps_;
  return rl::Step{{.pixels = picture(look_, options_.size).bytes},
                  arrived    ? 1
                  : collided ? -0.05F
                             : -0.005F,
                  arrived,
                  !arrived && steps_ >= max_steps,
                  arrived};
}

VISOR_API Image OfficeTask::picture(const OfficeLook& look, Size2 size) const {
  return sim::render(&look == &look_ ? scene_ : scene_in(look), {robot_, size}, look, rng_, steps_);
}

VISOR_API Scene OfficeTask::scene_in(const OfficeLook& look) const {
  Scene scene = {half_side, 250};
  for (const Furniture& piece : furniture_) piece.add_blocks(look.chair, scene.blocks);
  return scene;
}

VISOR_API Point OfficeTask::free_place(float radius, float from_chairs) {
  constexpr float gap = 50;
  for (;; from_chairs *= 0.999F) {
    const float limit = half_side - radius - gap, x = rng_.uniform(-limit, limit), y = rng_.uniform(-limit, limit);
    const auto is_clear = [&](const Furniture& f) {
      return std::hypot(f.x - x, f.y - y) >
             std::max(f.radius() + radius + gap, f.kind == Furniture::chair ? from_chairs : 0);
    };
    if (std::ranges::all_of(furniture_, is_clear)) return {x, y};
  }
}

VISOR_API bool OfficeTask::push_out() {
  const Point wanted = robot_.eye;
  Point& at = robot_.eye;
  for (const Furniture& f : furniture_) {
    const float distance = std::hypot(at.x - f.x, at.y - f.y), least = f.radius() + robot_radius;
    if (distance < least) at = {f.x + (at.x - f.x) * least / distance, f.y + (at.y - f.y) * least / distance, at.z};
  }
  for (float* position : {&at.x, &at.y})
    *position = std::clamp(*position, robot_radius - half_side, half_side - robot_radius);
  return at.x != wanted.x || at.y != wanted.y;
}

}  // namespace visor::sim
#endif
