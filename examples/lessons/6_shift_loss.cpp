// Why strides break shift invariance, and the shift loss. The maths is in docs/lessons/6_shift_loss.md.
#include <visor/vision/goggles_losses.hpp>

#include "lesson.hpp"

constexpr Index side = 32, total_stride = 4, most_shift = 2 * total_stride;

/// Discs on a fine texture, with room to slide a window of `side` pixels.
Tensor scenes(Index count) {
  const Tensor discs = lesson::discs(count, side + most_shift);
  return 1.2F * discs - 0.6F + 0.3F * (2 * rand(discs.shape()) - 1);
}

/// The padding makes the edges differ whatever the shift, so only the middles are compared.
Tensor middle(const Tensor& pictures) { return crop(pictures, 7, 7, side - 14); }

/// Learns to copy its input through two strides of 2, which is too narrow a path to do it well.
nn::Sequential trained(float shift_weight) {
  const Activation leaky = Activation::leaky_relu(0.2F);
  nn::Sequential net(nn::Conv2d(1, 8, {.kernel = 4, .stride = 2, .padding = 1, .activation = leaky}),
                     nn::Conv2d(8, 4, {.kernel = 4, .stride = 2, .padding = 1}),
                     nn::ConvTranspose2d(4, 8, {.kernel = 4, .stride = 2, .padding = 1, .activation = leaky}),
                     nn::ConvTranspose2d(8, 1, {.kernel = 4, .stride = 2, .padding = 1}));
  optim::Adam adam(net.parameters());
  constexpr int steps = 2000;
  for (int step = 0; step < steps; ++step) {
    const Size2 offset{1 + default_rng().below(total_stride - 1), 1 + default_rng().below(total_stride - 1)};
    const Tensor whole = scenes(4), x = crop(whole, 0, 0, side), y = net(x);
    const Tensor y_of_shifted = net(crop(whole, offset.height, offset.width, side));
    adam.zero_grad();
    (mse_loss(y, x) + shift_weight * vision::shift_loss(middle(y), middle(y_of_shifted), offset)).backward();
    adam.set_lr(5e-3 * optim::linear_decay(step, steps));
    adam.step();
  }
  return net;
}

int main() {
  manual_seed(0);
  const Tensor test = scenes(64), x = crop(test, 0, 0, side);
  plot::Panel panel = {"Moving the input, then the output back", "shift, pixels", "RMS change of the output"};
  for (const float weight : {0.F, 3.F}) {
    const nn::Sequential net = trained(weight);
    plot::Line& errors = panel.lines.emplace_back();
    for (Index shift = 0; shift <= most_shift; ++shift) {
      const Tensor loss = vision::shift_loss(middle(net(x)), middle(net(crop(test, shift, shift, side))), shift);
      errors.push_back({static_cast<double>(shift), std::sqrt(loss.item())});
    }
    lesson::report(text("weight ", weight, ", change for a shift of 2"), errors[2].y);
    lesson::report(text("weight ", weight, ", change for a shift of 4"), errors[4].y);
    lesson::report(text("weight ", weight, ", error of the copy"), std::sqrt(mse_loss(net(x), x).item()));
  }
  lesson::report("error of the best flat picture", std::sqrt(var(x).item()));
  lesson::save("6_shift_loss.svg", plot::figure({panel}, 1, {"without the shift loss", "with it"}));
}
