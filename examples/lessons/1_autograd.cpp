// Autograd, and how to check a gradient. The maths is in docs/lessons/1_autograd.md.
#include <print>

#include "lesson.hpp"

/// y = x^3, as an op of our own. Its rule is right when the factor is 3: dx = 3 x^2 dy.
Tensor cube(const Tensor& x, float factor) {
  const Tensor value = x.detach();
  return record("cube", {x}, value * value * value, [factor, x = Saved(value)](const Tensor& dy, const Needs&) {
    return Gradients{factor * square(*x) * dy};
  });
}

bool passes_gradcheck(float factor) {
  const auto f = [factor](const std::vector<Tensor>& in) { return cube(in[0], factor); };
  const Status status = gradcheck(f, {tensor({0.5F, -1, 2}).requires_grad_()});
  if (!status) std::println("{}", status.error().message);
  return static_cast<bool>(status);
}

/// How far finite differences of e^x are from the derivative, for steps h from 1e-7 to 1.
plot::Line finite_difference_errors(bool central) {
  const Tensor x = rand({1000});
  plot::Line errors;
  for (int k = -14; k <= 0; ++k) {
    const float h = std::pow(10.F, static_cast<float>(k) / 2);
    const Tensor slope = central ? (exp(x + h) - exp(x - h)) / (2 * h) : (exp(x + h) - exp(x)) / h;
    errors.push_back({std::log10(h), std::log10(l1_loss(slope, exp(x)).item())});
  }
  lesson::report(central ? "least error, central" : "least error, one-sided",
                 std::pow(10, plot::range_of({errors}, &plot::Point::y).low));
  return errors;
}

int main() {
  manual_seed(0);

  // One neuron, whose targets come from w = 2 and b = -0.5.
  const Tensor x = randn({64}), target = tanh(2 * x - 0.5F);
  const Tensor w = tensor({0.3F}).requires_grad_(), b = tensor({0}).requires_grad_();
  const Tensor y = tanh(w * x + b), loss = mean(square(y - target));
  lesson::save("1_autograd.dot", tape_graph(loss, {{"w", w}, {"b", b}, {"y", y}, {"loss", loss}}));

  loss.backward();
  lesson::report("dL/dw by the tape", w.grad().item());
  lesson::report("dL/dw by hand", mean(2 * (y - target) * (1 - square(y)) * x).item());

  // Gradient descent: w -= rate dL/dw.
  for (int step = 0; step < 1000; ++step) {
    for (const Tensor& parameter : {w, b}) {
      add_(parameter.detach(), -parameter.grad());
      parameter.set_grad({});
    }
    mse_loss(tanh(w * x + b), target).backward();
  }
  lesson::report("learnt w", w.item());
  lesson::report("learnt b", b.item());

  lesson::report("the right rule passes", passes_gradcheck(3) ? 1 : 0);
  lesson::report("a wrong rule passes", passes_gradcheck(2.9F) ? 1 : 0);

  const plot::Panel errors = {"Finite differences in 32-bit floats",
                              "log10 of the step h",
                              "log10 of the error",
                              {finite_difference_errors(false), finite_difference_errors(true)}};
  lesson::save("1_autograd.svg", plot::figure({errors}, 1, {"one-sided", "central"}));
}
