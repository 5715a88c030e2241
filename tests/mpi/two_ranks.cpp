// Run under `mpirun -n 2`: two ranks with a frame each must update as one process does with both frames.
// With any argument, each rank prints its thread count instead.
#include <print>
#include <visor/train/mpi.hpp>
#include <visor/visor.hpp>

int main(int argc, char** /*argv*/) {
  using namespace visor;
  const train::Group group = train::start_mpi();
  if (argc > 1) {
    std::print("{}\n", threads());
    train::finish_mpi();
    return 0;
  }
  vision::GogglesOptions options = {.generator = {4, 1}, .discriminator_width = 4, .crop = 24};
  vision::PaperLearner shared(options, group);
  options.batch = group.size;
  vision::PaperLearner alone(options);

  Rng rng(0);
  const Tensor sim = 2 * rand({group.size, 27, 27, 3}, rng) - 1, real = 2 * rand(sim.shape(), rng) - 1;
  const auto mine = [&](const Tensor& frames) { return slice(frames, 0, group.rank, group.rank + 1); };
  shared.step(0, {{mine(sim), mine(real)}, 1}, rng);
  alone.step(0, {{sim, real}, 1}, rng);

  // Adam's averages are the gradients themselves; its first step hides their size.
  float worst = 0;
  const StateDict found = shared.state_dict();
  for (const auto& [name, expected] : alone.state_dict()) {
    const float scale = amax(abs(expected)).item();
    if (name.ends_with(".average") && scale > 0)
      worst = std::max(worst, amax(abs(found.at(name) - expected)).item() / scale);
  }
  std::println("{:g}", worst);
  train::finish_mpi();
}
