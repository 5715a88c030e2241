// visor-run-model CASE MODEL IN OUT: what visor computes from the tensor x, which is channels first.
#include <visor/agents.hpp>

namespace {

using namespace visor;

Tensor mixture(const Tensor& x) {
  Rng rng(0);
  const Tensor wide = elu(conv_transpose2d(x, randn({3, 3, 3, 5}, rng), randn({5}, rng), {.stride = 2, .padding = 1}));
  const Tensor pooled =
      max_pool2d(instance_norm(wide, {rand({5}, rng), randn({5}, rng)}), {.kernel = 3, .stride = 2, .padding = 1});
  const Tensor joined = cat({gelu(sigmoid(pooled) - 0.5F) * randn({5}, rng), slice(x, 3, 0, 3, 2),
                             where(x < 0.5F, sqrt(x), clamp(x, 0, 0.7F))},
                            3);
  const Tensor small =
      adaptive_avg_pool2d(resize(joined - amax(joined, {1, 2}, true), {17, 9}, Interpolation::nearest), {3, 2});
  const Tensor rows = matmul(reshape(transpose(small, 1, 3), {2, 5, 6}), randn({6, 4}, rng));
  return cat({softmax(rows), gather(square(rows), 2, argmax(rows, 2, true))}, 2);
}

StateDict driven(const char* file, const Tensor& frames) {
  Pilot pilot = Pilot::load(file).value();
  std::vector<Tensor> scores, velocities;
  for (Index k = 0; k < frames.size(0); ++k) {
    const std::vector<float> levels = select(frames, 0, k).to_vector();
    const std::vector<std::uint8_t> bytes(levels.begin(), levels.end());
    const Decision decision = pilot.act({bytes.data(), frames.size(2), frames.size(1)});
    scores.push_back(tensor(pilot.scores(), {std::ssize(pilot.scores())}));
    velocities.push_back(tensor({decision.linear, decision.angular}));
  }
  return {{"scores", stack(scores)}, {"velocity", stack(velocities)}};
}

}  // namespace

int main(int argc, char** argv) {
  require(argc == 5, "usage: visor-run-model CASE MODEL IN OUT");
  const std::string name = argv[1];
  Tensor x = io::read_safetensors(argv[3])->tensors.at("x");
  if (x.dim() == 4) x = permute(x, {0, 2, 3, 1});
  if (name == "mixture") runtime::save(runtime::freeze(mixture, x.shape()).value(), argv[2]).value();
  const StateDict out = name == "pilot"    ? driven(argv[2], x)
                        : name == "policy" ? StateDict{{"y", rl::load_policy(argv[2])->forward(x)}}
                        : name == "mixture"
                            ? StateDict{{"y", mixture(x)}}
                            : StateDict{{"y", permute(vision::Goggles::load(argv[2]).value()(x), {0, 3, 1, 2})}};
  io::write_safetensors(argv[4], {out, {}}).value();
}
