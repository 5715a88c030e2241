// visor's side of shapes.py: reads a case as a line of JSON, and answers with its median milliseconds.
#include <iostream>
#include <nlohmann/json.hpp>
#include <visor/nn.hpp>

#include "timing.hpp"

namespace {

using namespace visor;
using Step = std::function<void()>;
using T = const Tensor&;

/// a and b are in (0, 1), and c holds zeros and ones.
const std::map<std::string, Tensor (*)(T a, T b, T c)> ops = {
#define UNARY(op) {#op, [](T a, T, T) { return op(a); }}
#define BINARY(op) {#op, [](T a, T b, T) { return op(a, b); }}
    // clang-format off
    BINARY(add), BINARY(sub), BINARY(mul), BINARY(div), BINARY(maximum), BINARY(minimum), BINARY(lt), BINARY(le), BINARY(eq),
    UNARY(abs), UNARY(square), UNARY(sqrt), UNARY(exp), UNARY(log), UNARY(sin), UNARY(cos), UNARY(relu), UNARY(leaky_relu),
    UNARY(tanh), UNARY(sigmoid), UNARY(softplus), UNARY(elu), UNARY(softmax), UNARY(log_softmax),
    UNARY(sum), UNARY(mean), UNARY(var), UNARY(amax), UNARY(amin), UNARY(argmax), UNARY(argmin),
    BINARY(l1_loss), BINARY(mse_loss), BINARY(huber_loss), BINARY(binary_cross_entropy), BINARY(binary_cross_entropy_with_logits),
    // clang-format on
    {"pow", [](T a, T, T) { return pow(a, 1.7F); }},
    {"clamp", [](T a, T, T) { return clamp(a, 0.2F, 0.8F); }},
    {"where", [](T a, T b, T c) { return where(c, a, b); }},
    {"cross_entropy", [](T a, T, T c) { return cross_entropy(a, select(c, 1, 0)); }}};

Step op_step(const nlohmann::json& c) {
  const Shape shape = {c["rows"], c["columns"]};
  return
      [op = ops.at(c["op"]), a = rand(shape), b = rand(shape), mask = lt(rand(shape), rand(shape))] { op(a, b, mask); };
}

/// As in training, the weights have changed before each backward step, and so are packed again.
Step layer_step(const nlohmann::json& c) {
  const bool backward = c["backward"], transposed = c["transposed"];
  const Index in = c["inputs"], out = c["outputs"], kernel = c["kernel"], stride = c["stride"],
              dilation = c["dilation"];
  const Index padding = kernel / 2 * dilation;
  const Tensor x = rand({c["batch"], c["height"], c["width"], in}).requires_grad_(backward),
               w = randn({transposed ? in : out, kernel, kernel, transposed ? out : in}).requires_grad_(backward),
               bias = randn({out}).requires_grad_(backward);
  const auto forward = [=] {
    return transposed ? conv_transpose2d(x, w, bias, {stride, padding, 0, dilation})
                      : conv2d(x, w, bias, {stride, padding, dilation});
  };
  if (!backward) return forward;
  return [=, dy = rand(forward().shape())] {
    for (const Tensor& leaf : {x, w, bias}) leaf.set_grad({});
    w.write();
    forward().backward(dy);
  };
}

}  // namespace

int main() try {
  for (std::string line; std::getline(std::cin, line);) {
    const auto c = nlohmann::json::parse(line);
    const Step step = c.contains("op") ? op_step(c) : layer_step(c);
    step();
    std::cout << median_ms(step, c["seconds"], c["calls"]) << '\n' << std::flush;
  }
} catch (const std::exception& problem) {
  std::fprintf(stderr, "visor-shapes: %s\n", problem.what());
  return 1;
}
