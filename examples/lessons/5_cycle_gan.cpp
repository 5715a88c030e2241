// A GAN, and cycle consistency. The maths is in docs/lessons/5_cycle_gan.md.
#include <print>
#include <visor/vision/cyclegan.hpp>
#include <visor/vision/goggles_losses.hpp>

#include "lesson.hpp"

// Two looks of one kind of scene. Training never sees the same scene in both.
Tensor camera_look(const Tensor& discs) { return tensor({-0.7F, -0.5F, -0.2F}) + discs * tensor({0.4F, 1.1F, 0.2F}); }
Tensor simulator_look(const Tensor& discs) { return tensor({0.7F, 0.7F, 0.6F}) + discs * tensor({0.1F, -1.3F, -1.2F}); }

/// One score for each picture: high if it looks genuine.
nn::Sequential critic() {
  const nn::Conv2dOptions halve = {.kernel = 4, .stride = 2, .padding = 1, .activation = Activation::leaky_relu(0.2F)};
  return nn::Sequential(nn::Conv2d(3, 16, halve), nn::Conv2d(16, 32, halve), nn::Conv2d(32, 1, {.kernel = 4}));
}

/// Everything that translates in one direction.
struct Direction {
  vision::Generator generator = vision::Generator({.width = 8, .blocks = 1});
  nn::Sequential discriminator = critic();
  optim::Adam generator_adam = optim::Adam(generator.parameters(), {.lr = 1e-3, .beta1 = 0.5});
  optim::Adam discriminator_adam = optim::Adam(discriminator.parameters(), {.lr = 1e-3, .beta1 = 0.5});

  /// Fool the discriminator, and keep enough of input for `back` to recover it.
  Tensor generator_loss(const Tensor& input, const Direction& back, float cycle_weight) const {
    const Tensor made = generator(input);
    return vision::adversarial_loss(discriminator(made), true) +
           cycle_weight * vision::cycle_loss(back.generator, made, input);
  }

  void train_discriminator(const Tensor& input, const Tensor& genuine) {
    discriminator_adam.zero_grad();
    vision::discriminator_loss(discriminator(genuine), discriminator(generator(input).detach())).backward();
    discriminator_adam.step();
  }
};

void learn(Direction& there, Direction& back, float cycle_weight) {
  constexpr int steps = 3000;
  for (int step = 0; step < steps; ++step) {
    const Tensor camera = camera_look(lesson::discs(4, 16)), simulator = simulator_look(lesson::discs(4, 16));
    there.generator.zero_grad();
    back.generator.zero_grad();
    (there.generator_loss(camera, back, cycle_weight) + back.generator_loss(simulator, there, cycle_weight)).backward();
    for (Direction* direction : {&there, &back}) {
      direction->generator_adam.set_lr(1e-3 * optim::linear_decay(step, steps, steps / 2));
      direction->generator_adam.step();
    }
    there.train_discriminator(camera, simulator);
    back.train_discriminator(simulator, camera);
  }
}

int main() {
  manual_seed(0);
  std::println("The discriminator:\n{}", summary(critic(), {1, 16, 16, 3}).string());

  // Only the test has pairs, so that the translation can be marked.
  const Tensor discs = lesson::discs(100, 16), camera = camera_look(discs), truth = simulator_look(discs);
  lesson::report("error of doing nothing", l1_loss(camera, truth).item());
  std::vector<Tensor> rows = {camera, truth};
  for (const float cycle_weight : {0.F, 10.F}) {
    Direction there, back;
    learn(there, back, cycle_weight);
    const Tensor made = there.generator(camera);
    const Tensor returned = back.generator(made);
    const std::string name = text("cycle weight ", cycle_weight);
    lesson::report(name + ", error against the truth", l1_loss(made, truth).item());
    lesson::report(name + ", error after the round trip", l1_loss(returned, camera).item());
    rows.insert(rows.end(), {made, returned});
  }
  for (Tensor& row : rows) row = slice(row, 0, 0, 8);
  lesson::save_pictures("5_cycle_gan.png", rows);
}
