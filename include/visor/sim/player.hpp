// Doom's player: how it moves in one tic of 1/35 s, and the action spaces that drive it.
#pragma once

#include <string>

#include "visor/rl/env.hpp"
#include "visor/sim/look.hpp"
#include "visor/sim/scene.hpp"

namespace visor::sim {

/// What is held down during a step.
struct Command {
  float turn = 0;          ///< degrees a tic, to the right
  float forward = 0;       ///< 25 for the button
  bool is_button = false;  ///< a turn button starts at half its rate
};

struct Player {
  static constexpr float half_width = 16;
  float x = 0, y = 0, heading = 0;
  float velocity_x = 0, velocity_y = 0;  ///< in the room's frame, so the player drifts while it turns
  int tics = 0, turning_tics = 0;

  void tic(const Command& command, const Scene& scene) {
    constexpr float friction = 0.90625F, rest = 1.F / 16;
    ++tics;
    turning_tics = command.turn != 0 ? turning_tics + 1 : 0;
    heading -= command.turn * degree * (command.is_button && turning_tics <= 5 ? 0.5F : 1);
    const auto slide = [limit = scene.half_side - half_width](float& position, float& velocity, float push) {
      velocity += push;
      position += velocity;
      velocity *= std::abs(position) > limit ? 0 : friction;
      position = std::clamp(position, -limit, limit);
    };
    slide(x, velocity_x, command.forward / 32 * std::cos(heading));
    slide(y, velocity_y, command.forward / 32 * std::sin(heading));
    if (command.forward == 0 && std::abs(velocity_x) < rest && std::abs(velocity_y) < rest) velocity_x = velocity_y = 0;
  }

  /// The eye bobs by min(bob speed^2, 16) / 2, every 20 tics. Doom's episodes start on tic 1.
  Camera camera(const Look& look) const {
    const float bob = std::min(look.head_bob * (velocity_x * velocity_x + velocity_y * velocity_y), 16.F) / 2;
    return {{x, y, look.eye_height + bob * std::sin(18 * degree * static_cast<float>(tics + 1))},
            heading,
            look.field_of_view * degree};
  }
};

/// One of the action-space paper's action spaces.
class Controls {
 public:
  /// "buttons" (right, left, forward, back); some of the keys W, A, S and D; "24"; or "continuous" (turn, forward).
  static Result<Controls> named(const std::string& name) {
    Controls controls;
    if (name == "continuous") return controls;
    if (name == "24") {
      for (const float turn : {-5.F, -1.F, 0.F, 1.F, 5.F}) {
        for (const float forward : {-25.F, -5.F, 0.F, 5.F, 25.F}) {
          if (turn != 0 || forward != 0) controls.commands_.push_back({turn, forward});
        }
      }
      return controls;
    }
    constexpr float turn = 3.515625F;
    const std::array<Command, 4> buttons = {{{0, 25}, {-turn, 0, true}, {0, -25}, {turn, 0, true}}};
    const std::string keys = name == "buttons" ? "DAWS" : name;
    for (const char key : keys) {
      const std::size_t found = std::string_view("WASDwasd").find(key);
      if (found < 8 && keys.find(key) == keys.rfind(key)) controls.commands_.push_back(buttons[found % 4]);
    }
    if (!keys.empty() && controls.commands_.size() == keys.size()) return controls;
    return error(ErrorCode::invalid_argument, "unknown actions '", name,
                 "'; expected buttons, 24, continuous, or some of the keys WASD");
  }

  rl::Space space() const {
    return commands_.empty() ? rl::Space::box({-1, -1}, {1, 1}) : rl::Space::discrete(std::ssize(commands_));
  }

  Command command(const rl::Action& action) const {
    if (!commands_.empty()) return commands_[rl::choice_of(action, std::ssize(commands_))];
    require(action.size() == 2 && rl::all_finite(action), "expected a finite turn and forward");
    return {25 * std::clamp(action[0], -1.F, 1.F), std::floor(25 * std::clamp(action[1], -1.F, 1.F))};
  }

 private:
  std::vector<Command> commands_;  ///< none if continuous
};

}  // namespace visor::sim
