// A stand-in for the action-space paper's robot: a TurtleBot in a roofless pen, with a red pillar to reach.
#pragma once

#include "visor/core/host.hpp"

#include "visor/core/velocity.hpp"
#include "visor/sim/render.hpp"

namespace visor::sim {

/// Unlike Doom's player it has no momentum, and its camera is low. A map unit is half a centimetre.
class TurtleBot {
 public:
  static constexpr float units_per_metre = 200;
  /// The duration of one action in the paper, in seconds: 15 Doom tics.
  static constexpr double step_time = 15.0 / 35;

  /// What a person does between episodes: the robot goes back to the middle, and the pillar somewhere new.
  void put_back(std::uint64_t seed) {
    rng_ = Rng(seed);
    camera_ = {{0, 0, 24}, rng_.uniform(0, 360) * degree, 62 * degree};
    scene_.pillars = {Pillar::at_random(rng_)};
  }

  /// Its wheels slip by up to a tenth.
  void move(Velocity velocity, float seconds) {
    constexpr int parts = 5;
    const float forward = velocity.linear * units_per_metre * seconds * rng_.uniform(0.9F, 1.1F);
    const float turn = velocity.angular * seconds * rng_.uniform(0.9F, 1.1F), limit = scene_.half_side - radius;
    for (int part = 0; part < parts && !is_at_pillar(); ++part) {
      camera_.heading += turn / parts;
      camera_.eye.x = std::clamp(camera_.eye.x + forward / parts * std::cos(camera_.heading), -limit, limit);
      camera_.eye.y = std::clamp(camera_.eye.y + forward / parts * std::sin(camera_.heading), -limit, limit);
    }
  }

  bool is_at_pillar() const {
    const Pillar& goal = scene_.pillars.at(0);
    return std::hypot(goal.x - camera_.eye.x, goal.y - camera_.eye.y) < goal.radius + radius;
  }

  Image picture(Size2 size) { return render(scene_, {camera_, size}, look_, sensor_, Rng(rng_.bits())); }

 private:
  static constexpr float radius = 30;

  /// Above the low walls is the hall that the pen stands in.
  static Look pen() {
    static const Texture hall(Pattern::rock, {235, 235, 225}, {70, 75, 85}, 300),
        boards(Pattern::planks, {200, 175, 130}, {150, 120, 85}, 301),
        lino(Pattern::tiles, {135, 140, 150}, {100, 105, 115}, 302);
    return {.textures = {&hall, &boards, &lino, Look::unseen().textures[3]}, .noise = 0.06F, .is_noise_gaussian = true};
  }

  Scene scene_ = {256, 60, {Pillar{100, 100}}};
  Camera camera_ = {{0, 0, 24}};
  Look look_ = pen();
  Sensor sensor_{look_};
  Rng rng_;
};

}  // namespace visor::sim
