// What a model of any kind computes from a fixed input.
#pragma once

#include "formats/runs.hpp"

namespace formats {

inline nn::Sequential small_module() {
  return nn::Sequential(nn::Conv2d(3, 4, {.stride = 2, .padding = 1, .border = Border::reflect}), nn::BatchNorm2d(4),
                        nn::ELU(), nn::MaxPool2d(), nn::ConvTranspose2d(4, 2), nn::AdaptiveAvgPool2d(2), nn::Flatten(),
                        nn::Linear(8, 3), nn::Lambda([](const Tensor& x) {
                          return cat({softmax(x), matmul(slice(x, 1, 1), eye(2)), gather(x, 1, argmax(x, 1, true))}, 1);
                        }));
}

inline Tensor fixed_input(const Shape& shape) {
  Rng rng(7);
  return rand(shape, rng);
}

/// Larger networks are refused, so that a damaged one cannot run for long.
inline runtime::Options in_small_arena() {
  static std::vector<std::byte> memory(1 << 20);
  return {.arena = memory};
}

inline Result<Tensor> output_of_pilot(const Path& file) {
  Pilot pilot = VISOR_TRY(Pilot::load(file.c_str(), in_small_arena()));
  const Decision decision = pilot.act(runtime::frame_of(noise_picture({30, 41}, 0)));
  return cat({tensor({decision.linear, decision.angular}), tensor(pilot.scores(), {std::ssize(pilot.scores())})});
}

inline Result<Tensor> output_of_policy(const Path& file) {
  const auto bounded_trunk = [](const rl::Space& s) -> std::shared_ptr<nn::Module> {
    return s.size() < 10'000 ? small_trunk(s)
                             : std::make_shared<nn::Lambda>([](const Tensor&) { return zeros({1, 1}); });
  };
  const rl::Policy policy = VISOR_TRY(rl::load_policy(file, bounded_trunk));
  Shape shape = policy.spec().observations.shape;
  shape.insert(0, 1);
  return policy(fixed_input(shape));
}

inline Result<Tensor> output_of(const Path& file) {
  const NoGrad no_grad;
  const std::string kind = VISOR_TRY(io::read_safetensors_header(file)).metadata["visor.kind"];
  const Tensor picture = fixed_input({1, 12, 16, 3});
  if (kind == "pilot") return output_of_pilot(file);
  if (kind == "policy") return output_of_policy(file);
  if (kind == "style") return VISOR_TRY(vision::Style::load(file))(picture);
  if (kind == "segmenter") return VISOR_TRY(vision::Segmenter::load(file)).scores(picture);
  if (kind == "frozen") {
    const runtime::Network network = VISOR_TRY(runtime::Network::load(file.c_str(), in_small_arena()));
    if (network.get_inputs()[0].type.dtype != DType::float32 || network.get_outputs()[0].type.dtype != DType::float32)
      return error("expected a network of floats");
    std::span<const float> output;
    for (int step = 0; step < 2; ++step) {  // so that a state counts
      std::ranges::copy(fixed_input(network.input_shape()).to_vector(), network.input().begin());
      output = network.run();
    }
    return tensor(output, network.output_shape());
  }
  if (kind != "module") return VISOR_TRY(vision::Goggles::load(file))(picture);
  const nn::Sequential module = small_module();
  VISOR_TRY(io::load(module, file));
  return module(picture);
}

}  // namespace formats
