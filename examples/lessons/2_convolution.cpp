// Convolution and its transpose. The maths is in docs/lessons/2_convolution.md.
#include <print>

#include "lesson.hpp"

/// The transpose is defined by <conv(x), y> = <x, transposed(y)>, and so it is also the convolution's input gradient.
void check_the_transpose() {
  const Tensor x = randn({1, 9, 9, 2}).requires_grad_(), weight = randn({5, 3, 3, 2}), y = randn({1, 4, 4, 5});
  const Tensor forward = conv2d(x, weight, {}, {.stride = 2}), back = conv_transpose2d(y, weight, {}, {.stride = 2});
  lesson::report("<conv(x), y>", sum(forward * y).item());
  lesson::report("<x, transposed(y)>", sum(x * back).item());
  forward.backward(y);
  lesson::report("largest gap between the transpose and the gradient", amax(abs(back - x.grad())).item());
}

/// Doubles a picture's size with a flat kernel. A kernel of 3 reaches some outputs more often than others.
Tensor doubled(const Tensor& pictures, Index kernel) {
  const Tensor weight = full({1, kernel, kernel, 1}, 0.25F);
  return conv_transpose2d(pictures, weight, {}, {.stride = 2, .padding = 1, .output_padding = kernel % 2});
}

int main() {
  manual_seed(0);
  check_the_transpose();

  // Learn Sobel's filter for vertical edges from examples of what it does.
  const Tensor sobel = tensor({-1, 0, 1, -2, 0, 2, -1, 0, 1}, {1, 3, 3, 1}) / 4;
  const nn::Conv2d conv(1, 1, {.kernel = 3, .padding = 1, .bias = false});
  const Tensor discs = lesson::discs(6, 32), before = conv(discs);
  optim::SGD sgd(conv.parameters(), {.lr = 0.1});
  {
    const Profile profile;
    for (int step = 0; step < 100; ++step) {
      const Tensor x = randn({8, 32, 32, 1});
      sgd.zero_grad();
      mse_loss(conv(x), conv2d(x, sobel, {}, {.padding = 1})).backward();
      sgd.step();
    }
    std::println("\n{}", profile.string());
  }
  std::println("4 times the learnt kernel is\n{}", to_string(4 * reshape(conv.weight, {3, 3})));
  lesson::report("largest error in the kernel", amax(abs(conv.weight - sobel)).item());

  for (const Index kernel : {3, 4}) {
    const Tensor inside = crop(doubled(ones({1, 8, 8, 1}), kernel), 2, 2, 12);
    lesson::report(text("brightest over darkest, kernel ", kernel), (amax(inside) / amin(inside)).item());
  }

  const Tensor small = avg_pool2d(discs);
  lesson::save_pictures("2_convolution.png",
                        {2 * discs - 1, before, conv(discs), 2 * doubled(small, 3) - 1, 2 * doubled(small, 4) - 1});
}
