// visor-parity CASE [WEIGHTS] IN OUT: computes a case from the tensors that a test wrote.
#include <visor/style.hpp>

namespace {

using namespace visor;

/// The same layers as classifier() in pytorch_test.py.
nn::Sequential classifier() {
  return nn::Sequential(
      nn::Conv2d(3, 8, {.kernel = {3, 5}, .padding = 2, .dilation = {2, 1}, .border = Border::reflect}),
      nn::InstanceNorm2d(8, {.affine = true}), nn::ELU(), nn::MaxPool2d({.kernel = 3, .stride = 2, .padding = 1}),
      nn::Upsample(2, Interpolation::bilinear), nn::ConvTranspose2d(8, 5, {.kernel = 4, .stride = 3, .padding = 2}),
      nn::Sequential(nn::BatchNorm2d(5), nn::Tanh()), nn::AvgPool2d({.kernel = 3, .stride = 2, .padding = 1}),
      nn::Upsample(2), nn::AdaptiveAvgPool2d({3, 4}), nn::Flatten(), nn::Linear(60, 7), nn::Sigmoid());
}

/// The output, and the gradients of sum(output dy).
StateDict through(const nn::Module& network, StateDict state) {
  const Tensor x = state.extract("x").mapped().requires_grad_(), dy = state.extract("dy").mapped();
  network.load_state_dict(state).value();
  Tensor y = network(permute(x, {0, 2, 3, 1}));
  if (y.dim() == 4) y = permute(y, {0, 3, 1, 2});
  y.backward(dy);
  StateDict results = {{"y", y}, {"x", x.grad()}};
  for (const auto& [name, value, is_kernel, is_buffer] : network.named_parameters()) {
    if (is_buffer) {
      results[name] = value;
      continue;
    }
    const Tensor gradient = value.grad().defined() ? value.grad() : zeros_like(value);
    results[name] = is_kernel ? permute(gradient, {0, 3, 1, 2}) : gradient;
  }
  return results;
}

StateDict optimised(const StateDict& in) {
  StateDict results;
  const auto start = [&](const char* name) {
    return std::vector{results[name] = clone(in.at("start")).requires_grad_()};
  };
  std::vector<optim::Optimizer> optimizers = {
      optim::Adam(start("adam")),
      optim::Adam(start("adam-decay"), {.lr = 0.01, .beta1 = 0.5, .eps = 1e-5, .weight_decay = 0.1}),
      optim::AdamW(start("adamw")),
      optim::AdamW(start("adamw-decay"), {.lr = 0.05, .weight_decay = 0.3}),
      optim::SGD(start("sgd"), {.lr = 0.1, .momentum = 0.9, .weight_decay = 0.01}),
      optim::SGD(start("nesterov"), {.lr = 0.1, .momentum = 0.9, .nesterov = true}),
      optim::RMSProp(start("rmsprop")),
      optim::RMSProp(start("rmsprop-momentum"), {.alpha = 0.9, .momentum = 0.5})};
  for (optim::Optimizer& optimizer : optimizers) {
    for (Index step = 0; step < in.at("gradients").size(0); ++step) {
      optimizer.parameters()[0].set_grad(select(in.at("gradients"), 0, step));
      optimizer.step();
    }
  }
  return results;
}

StateDict features(const Path& weights, const StateDict& in) {
  StateDict taps;
  for (const Tensor& tap : vision::LossNetwork::load(weights)->features(in.at("x")))
    taps.emplace(text(taps.size()), tap);
  return taps;
}

StateDict compute_dinov2_features(const Path& weights, const StateDict& in) {
  const Tensor images = resize(in.at("x"), {14 * 15, 14 * 20}, Interpolation::bicubic);
  return {{"images", images}, {"y", vision::Dinov2::load(weights)->forward(images)}};
}

}  // namespace

int main(int argc, char** argv) {
  require(argc == 4 || argc == 5, "usage: visor-parity CASE [WEIGHTS] IN OUT");
  const std::string name = argv[1];
  const StateDict in = io::read_safetensors(argv[argc - 2])->tensors;
  const StateDict out = name == "generator"       ? through(vision::Generator({16, 3}), in)
                        : name == "discriminator" ? through(vision::Discriminator(16), in)
                        : name == "classifier"    ? through(classifier(), in)
                        : name == "dinov2"        ? compute_dinov2_features(argv[2], in)
                        : name == "features"      ? features(argv[2], in)
                                                  : optimised(in);
  io::write_safetensors(argv[argc - 1], {out, {}}).value();
}
