// The task of "From Video Game to Real Robot": from the middle of an empty room, reach the red pillar.
#pragma once

#include "visor/sim/player.hpp"
#include "visor/sim/render.hpp"
#include "visor/sim/truth.hpp"

namespace visor::sim {

struct PillarOptions {
  Controls controls = Controls::named("buttons").value();
  std::function<Look(Rng&)> look = Look::randomised;  ///< drawn for each episode
  Size2 size = {60, 80};
};

/// The reward is 1 at the pillar and -1 after 100 steps. As in the paper, both terminate the episode.
class PillarTask : public SceneEnv {
 public:
  static constexpr int tics_per_step = 10, tics_per_second = 35, max_tics = 1000;

  explicit PillarTask(PillarOptions options = {}) : options_(std::move(options)) {}

  rl::Space observation_space() const override { return rl::Space::pixels(options_.size, 3); }
  rl::Space action_space() const override { return options_.controls.space(); }
  double get_step_time() const override { return static_cast<double>(tics_per_step) / tics_per_second; }

  const Scene& scene() const override { return scene_; }
  const Player& player() const { return player_; }
  std::array<Projection, 2> views() const override {
    return {Projection(player_.camera(look_), options_.size), Projection(previous_.camera(look_), options_.size)};
  }

  Result<rl::Observation> reset(std::uint64_t seed) override {
    rng_ = Rng(seed);
    previous_ = player_ = {.heading = rng_.uniform(0, 360) * degree};
    scene_.pillars = {Pillar::at_random(rng_)};
    look_ = options_.look(rng_);
    sensor_ = Sensor(look_);
    return rl::Observation{.pixels = picture(options_.size).bytes};
  }

  Result<rl::Step> step(const rl::Action& action) override {
    constexpr float reach = Player::half_width + 20;  // Doom tests whether two squares touch
    const Command command = options_.controls.command(action);
    const Pillar& goal = scene_.pillars.at(0);
    previous_ = player_;
    bool arrived = false;
    for (int tic = 0; tic < tics_per_step && !arrived; ++tic) {
      player_.tic(command, scene_);
      arrived = std::abs(player_.x - goal.x) < reach && std::abs(player_.y - goal.y) < reach;
    }
    const bool ends = arrived || player_.tics >= max_tics;
    return rl::Step{{.pixels = picture(options_.size).bytes}, arrived ? 1.F : ends ? -1.F : 0.F, ends, false, arrived};
  }

  Result<Image> render() override { return picture({360, 480}); }

 private:
  Image picture(Size2 size) const {
    return sim::render(scene_, {player_.camera(look_), size}, look_, sensor_, rng_.fork(player_.tics));
  }

  PillarOptions options_;
  Scene scene_;
  Player player_, previous_;
  Look look_ = Look::unseen();
  Sensor sensor_{look_};
  Rng rng_;
};

}  // namespace visor::sim
