// Everything that runs on several threads, under ThreadSanitizer, which fails the test if they race.
#include <thread>
#include <visor/agents.hpp>
#include <visor/io/live_frames.hpp>

#include "support/files.hpp"

namespace {

/// The kernels' parallel loops, in both directions: Winograd, direct, transposed, norms, products and the optimiser.
void train_a_generator() {
  const vision::Generator generator({8, 1});
  const nn::Linear head(32 * 32 * 3, 64);
  optim::Adam adam(generator.parameters());
  mean(square(head(reshape(generator(randn({2, 32, 32, 3})), {2, -1})))).backward();
  adam.step();
}

/// Pictures are decoded on all threads, batches are drawn ahead of the step, and outputs are compressed side by side.
void train_and_apply_goggles(const TemporaryFolder& folder, const Path& frames) {
  const vision::GogglesOptions options = {
      .generator = {4, 1}, .discriminator_width = 4, .steps = 6, .recipe = vision::GogglesRecipe::paper};
  vision::train_goggles(frames, frames, options, {folder / "goggles"}, /*cache_bytes=*/0).value();
  vision::Goggles::load(folder / "goggles" / vision::goggles_file_name)->apply(frames, folder / "seen").value();
}

/// A program's own threads share one model, its packed weights and its gradients.
void share_a_model() {
  const nn::Conv2d conv(16, 16);
  std::vector<std::thread> threads;
  threads.reserve(3);
  for (int k = 0; k < 3; ++k)
    threads.emplace_back([&conv] {
      const OneThread one_thread;
      sum(conv(randn({1, 16, 16, 16}))).backward();
    });
  for (std::thread& thread : threads) thread.join();
}

void read_a_live_source(const Path& frames) {
  const auto live = io::LiveFrames::open(frames, {.fps = 500}).value();
  while (!live->ending()) {
    if (const auto* arrival = live->next(1)) io::to_picture(arrival->frame);
  }
}

}  // namespace

int main() {
  set_threads(2);
  const TemporaryFolder folder;
  const Path frames = write_noise_pictures(folder / "frames", 8, 27, 0);
  train_a_generator();
  train_and_apply_goggles(folder, frames);
  share_a_model();
  read_a_live_source(frames);
  rl::train_agent(sim::world_named("cartpole").value(), {rl::Algorithm::a3c, {.steps = 2000}}, {folder / "a3c"})
      .value();
  rl::train_agent(sim::world_named("pillar").value(), {rl::Algorithm::dqn, {.steps = 16}}, {folder / "dqn"}).value();
}
