// Two small tasks, with the equations and constants of Gymnasium's CartPole-v1 and Pendulum-v1.
#pragma once

#include <cmath>
#include <numbers>

#include "visor/rl/env.hpp"

namespace visor::rl {

namespace detail {
/// A 300x200 picture of a rod whose foot is at column x; an angle of 0 is upright, and positive leans right.
inline Image draw_rod(double x, double angle) {
  Image image(Size2(200, 300));
  for (Index i = 0; i < std::ssize(image.bytes); ++i) {
    const Index row = i / 900;
    const double right = static_cast<double>(i / 3 % 300) - x, up = 100 - static_cast<double>(row);
    const double along = right * std::sin(angle) + up * std::cos(angle),
                 across = right * std::cos(angle) - up * std::sin(angle);
    const bool is_rod = along > 0 && along < 80 && std::abs(across) < 3;
    image.bytes[i] = std::hypot(right, up) < 8 ? 0 : is_rod ? (i % 3 == 0 ? 200 : 70) : row == 100 ? 200 : 255;
  }
  return image;
}
}  // namespace detail

/// Push a cart left (0) or right (1) to keep a pole up, for a reward of 1 a step. Success is lasting 500 steps.
class CartPole : public Env {
 public:
  Space observation_space() const override { return Space::values(4); }
  Space action_space() const override { return Space::discrete(2); }
  bool is_repeatable() const override { return true; }
  double get_step_time() const override { return dt; }
  Result<Image> render() override { return detail::draw_rod(150 + 60 * x_, angle_); }

  Result<Observation> reset(std::uint64_t seed) override {
    Rng rng(seed);
    for (double* value : {&x_, &speed_, &angle_, &spin_}) *value = rng.uniform(-0.05F, 0.05F);
    steps_ = 0;
    return observation();
  }

  /// Barto, Sutton and Anderson's equations, by Euler's method.
  Result<Step> step(const Action& action) override {
    constexpr double gravity = 9.8, mass = 1.1, pole_mass = 0.1, half_length = 0.5;
    const double force = choice_of(action, 2) == 1 ? 10 : -10, sine = std::sin(angle_), cosine = std::cos(angle_);
    const double push = (force + pole_mass * half_length * spin_ * spin_ * sine) / mass;
    const double twist =
        (gravity * sine - cosine * push) / (half_length * (4.0 / 3 - pole_mass * cosine * cosine / mass));
    x_ += dt * speed_;
    speed_ += dt * (push - pole_mass * half_length * twist * cosine / mass);
    angle_ += dt * spin_;
    spin_ += dt * twist;
    const bool fell = std::abs(x_) > 2.4 || std::abs(angle_) > 12 * std::numbers::pi / 180;
    return Step{observation(), 1, fell, ++steps_ >= 500, !fell};
  }

 private:
  static constexpr double dt = 0.02;

  Observation observation() const {
    return {
        {static_cast<float>(x_), static_cast<float>(speed_), static_cast<float>(angle_), static_cast<float>(spin_)}};
  }

  double x_ = 0, speed_ = 0, angle_ = 0, spin_ = 0;
  int steps_ = 0;
};

/// Swing a pendulum up with a torque in [-2, 2]. The reward is -(angle^2 + 0.1 spin^2 + 0.001 torque^2), for 200 steps.
class Pendulum : public Env {
 public:
  Space observation_space() const override { return Space::values(3); }
  Space action_space() const override { return Space::box({-2}, {2}); }
  bool is_repeatable() const override { return true; }
  double get_step_time() const override { return dt; }
  Result<Image> render() override { return detail::draw_rod(150, -angle_); }

  Result<Observation> reset(std::uint64_t seed) override {
    Rng rng(seed);
    angle_ = std::numbers::pi * rng.uniform(-1, 1);
    spin_ = rng.uniform(-1, 1);
    steps_ = 0;
    return observation();
  }

  Result<Step> step(const Action& action) override {
    constexpr double gravity = 10;
    const double torque = std::clamp<double>(action.at(0), -2, 2), lean = std::remainder(angle_, 2 * std::numbers::pi);
    const double cost = lean * lean + 0.1 * spin_ * spin_ + 0.001 * torque * torque;
    spin_ = std::clamp(spin_ + dt * (1.5 * gravity * std::sin(angle_) + 3 * torque), -8.0, 8.0);
    angle_ += dt * spin_;
    return Step{observation(), static_cast<float>(-cost), false, ++steps_ >= 200};
  }

 private:
  static constexpr double dt = 0.05;

  Observation observation() const {
    return {{static_cast<float>(std::cos(angle_)), static_cast<float>(std::sin(angle_)), static_cast<float>(spin_)}};
  }

  double angle_ = 0, spin_ = 0;
  int steps_ = 0;
};

}  // namespace visor::rl
