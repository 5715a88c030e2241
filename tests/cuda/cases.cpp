// These run twice: on a GPU if there is one, and always on on_host.cpp's stand-in.
#include "ops/table.hpp"
#include "support/dinov2.hpp"
#include "support/envs.hpp"
#include "support/loss_network.hpp"

namespace {

constexpr Device gpu = Device::cuda;

/// Gives each tensor an allocation of its own, so that compute-sanitizer sees an overrun.
struct UnpooledGpuMemory {
  std::shared_ptr<BufferPool> before = std::exchange(
      backend::pool_of(gpu), std::make_shared<BufferPool>(backend::cuda_device().memory, BufferPool::Keep::nothing));
  ~UnpooledGpuMemory() { backend::pool_of(gpu) = before; }
};

vision::PaperLearner::Batch random_batch(Index crop, Rng& rng) {
  const Shape shape = {1, crop + 3, crop + 3, 3};
  return {{2 * rand(shape, rng) - 1, 2 * rand(shape, rng) - 1}, {1, 1 + rng.below(2)}};
}

}  // namespace

TEST_CASE("op table: CUDA agrees with the reference and with finite differences") {
  const UnpooledGpuMemory exact;
  check_rows(op_table(), gpu, {cpu_kernels_name()}, 5e-5, true);
}

TEST_CASE("op table: second derivatives") { check_second_derivatives(op_table(), gpu); }

TEST_CASE("convolutions of random geometry agree with the reference") {
  check_rows(random_convolutions(80, 2), gpu, {cpu_kernels_name()}, 5e-5, false);
}

TEST_CASE("tf32 and bf16 stay within their bits") {
  std::vector<OpCase> rows = op_table();
  std::erase_if(rows, [](const OpCase& row) {
    return row.gradient != OpCase::smooth || !(row.op.starts_with("conv") || row.op == "matmul" || row.op == "linear");
  });
  set_cuda_precision(Precision::tf32);
  check_rows(rows, gpu, {cpu_kernels_name()}, 4e-3, false);
  set_cuda_precision(Precision::bf16);
  check_rows(rows, gpu, {cpu_kernels_name()}, 2e-2, false);
  const Tensor x = randn({2, 9, 9, 16}), w = randn({8, 3, 3, 16});
  CHECK(relative_error(conv2d(x.to(gpu), w.to(gpu)), conv2d(x, w)) > 1e-3);
  set_cuda_precision(Precision::fp32);
}

TEST_CASE("a view that starts at an odd float can be convolved") {
  const Tensor x = randn({2, 5, 5, 9}), w = randn({9, 3, 3, 9});
  CHECK_CLOSE(conv2d(slice(x.to(gpu), 0, 1), w.to(gpu)), conv2d(slice(x, 0, 1), w));
}

TEST_CASE("instance norm keeps its digits far from zero") {
  const Tensor x = tensor({10001, 10002, 10003, 10004}, {1, 2, 2, 1}, gpu);
  CHECK_CLOSE(flatten(instance_norm(x)), tensor({-1.34164F, -0.44721F, 0.44721F, 1.34164F}));
}

TEST_CASE("the optimisers take the same steps as on the CPU, for more parameters than one launch holds") {
  const auto after_steps = [](Device device, int kind) {
    Rng rng(3);
    Tensors parameters;
    for (Index k = 0; k < 70; ++k)
      parameters.push_back(randn({k == 5 ? 20001 : 1 + k}, rng).to(device).requires_grad_());
    optim::Optimizer optimizer = kind == 0   ? optim::Optimizer(optim::Adam(parameters, {.lr = 0.1}))
                                 : kind == 1 ? optim::Optimizer(optim::RMSProp(parameters, {.momentum = 0.5}))
                                             : optim::Optimizer(optim::SGD(parameters, {.lr = 0.1, .momentum = 0.9}));
    for (int step = 0; step < 3; ++step) {
      for (const Tensor& p : parameters) p.set_grad(randn(p.shape(), rng).to(device));
      optim::clip_grad_norm_(parameters, 50);
      optimizer.step();
    }
    return cat(parameters);
  };
  for (const int kind : {0, 1, 2}) CHECK(relative_error(after_steps(gpu, kind), after_steps(Device::cpu, kind)) < 1e-5);
}

TEST_CASE("a replayed step follows new inputs and a new learning rate") {
  const auto trained = [](Device device) {
    manual_seed(0);
    const nn::Linear layer(5, 3);
    optim::Adam adam(layer.parameters());
    layer.to(device);
    const Tensor x = empty({4, 5}, device);
    Replay replay;
    for (int step = 0; step < 6; ++step) {
      copy_(x, randn({4, 5}));
      adam.set_lr(0.1 / (1 + step));
      replay.run(device, [&] {
        mean(square(layer(x))).backward();
        adam.step();
        adam.zero_grad();
      });
    }
    return layer.weight;
  };
  CHECK_CLOSE(trained(gpu), trained(Device::cpu));
}

TEST_CASE("goggles learn as on the CPU, and the same bits twice") {
  const auto losses_on = [](Device device) {
    vision::PaperLearner learner({.generator = {4, 1},
                                  .discriminator_width = 4,
                                  .crop = 24,
                                  .steps = 8,
                                  .lr = 1e-5,
                                  .identity_weight = 1,
                                  .device = device});
    Rng rng(0);
    Tensors losses;
    for (Index step = 0; step < 8; ++step) losses.push_back(learner.step(step, random_batch(24, rng), rng));
    return stack(losses);
  };
  const Tensor losses = losses_on(gpu);
  CHECK(relative_error(losses, losses_on(Device::cpu)) < 5e-3);
  CHECK(identical(losses, losses_on(gpu)));
}

TEST_CASE("mistakes get a clear error") {
  const Tensor here = ones({2}), there = ones({2}, gpu);
  CHECK_FAILS("add: one tensor is on cpu and another on cuda", here + there);
  CHECK_FAILS("the tensor is on cuda", there.data());
  CHECK_FAILS("out of GPU memory", empty({Index{1} << 38}, gpu));
  Replay replay;
  const auto reads = [&] { sum(there).item(); };
  replay.run(gpu, reads);
  CHECK_FAILS("not possible inside a Replay step", replay.run(gpu, reads));
  CHECK(sum(there).item() == 2);
}

TEST_CASE("gradients cross devices") {
  const Tensor x = tensor({1, 2}).requires_grad_();
  sum(square(x.to(gpu))).backward();
  CHECK(x.grad().device() == Device::cpu);
  CHECK_CLOSE(x.grad(), tensor({2, 4}));
}

TEST_CASE("agents learn from pixels as on the CPU") {
  for (const rl::Algorithm algorithm : {rl::Algorithm::dqn, rl::Algorithm::ppo, rl::Algorithm::a3c}) {
    const auto averages_on = [algorithm](Device device) {
      const TemporaryFolder folder;
      const std::vector<std::vector<std::string>> changes = {{"learning_starts=4", "update_every=1", "batch=2"},
                                                             {"envs=2", "rollout=2", "epochs=2"},
                                                             {"envs=1", "rollout=1"}};
      rl::AgentOptions options = {algorithm,
                                  {.steps = 8, .changes = changes[static_cast<int>(algorithm)], .device = device},
                                  rl::Preprocessing{Channels::green, 36, 4}};
      options.learning.changes.emplace_back("lr=1e-7");
      REQUIRE_OK(rl::train_agent(world("pillar"), options, {folder.path()}));
      REQUIRE_OK(rl::transfer_agent(policy_in(folder.path()), world("pillar", "24"),
                                    {rl::Method::replace, options.learning}, {folder / "moved"}));
      return io::read_safetensors(folder / "checkpoint.safetensors")->tensors.at("adam.0.average");
    };
    CHECK(relative_error(averages_on(gpu), averages_on(Device::cpu)) < 1e-2);
  }
}

TEST_CASE("goggles resume bit for bit") {
  const TemporaryFolder folder;
  const Path frames = write_noise_pictures(folder / "frames", 3, 27, 0);
  vision::GogglesOptions options = {.generator = {4, 1}, .discriminator_width = 4, .steps = 5, .device = gpu};
  SUBCASE("distill") {
    options.weights = write_random_dinov2(folder / "dinov2");
    options.batch = 1, options.steps = 2;
    for (const char* name : {"1.png", "2.png"}) std::filesystem::remove(frames / name);  // the host's stand-in is slow
  }
  SUBCASE("steady") { options.recipe = vision::GogglesRecipe::steady; }
  SUBCASE("paper") { options.recipe = vision::GogglesRecipe::paper; }
  REQUIRE_OK(vision::train_goggles(frames, frames, options, {folder / "straight"}));
  REQUIRE_OK(vision::train_goggles(frames, frames, options,
                                   {.folder = folder / "pieces", .should_stop = [] { return true; }}));
  REQUIRE_OK(vision::train_goggles(frames, frames, options, {folder / "pieces"}));
  CHECK((contents_of(folder / "straight/goggles.safetensors") == contents_of(folder / "pieces/goggles.safetensors")));
}

TEST_CASE("DINOv2 gives the CPU's features") {
  const TemporaryFolder directory;
  const Path weights = write_random_dinov2(directory / "dinov2");
  const Tensor images = cat({to_tensor(noise_picture({42, 70}, 0)), to_tensor(noise_picture({42, 70}, 1))});
  const Tensor expected = vision::Dinov2::load(weights)->forward(images);
  CHECK(relative_error(vision::Dinov2::load(weights, gpu)->forward(images.to(gpu)), expected) < 1e-4);
}

TEST_CASE("apply's graph follows each frame, and a change of size") {
  const TemporaryFolder directory;
  const Path frames = write_noise_pictures(directory / "frames", 7, 20, 0);
  write_noise_pictures(frames, 3, 24, 10);  // replaces the first three
  const vision::Goggles goggles(std::make_shared<vision::Generator>(vision::GeneratorOptions{4, 1}));
  goggles.generator().to(gpu);
  REQUIRE_OK(goggles.apply(frames, directory / "output"));
  for (Index k = 0; k < 7; ++k) {
    const Image expected = goggles(io::read_picture(frames / text(k, ".png")).value());
    CHECK((io::read_picture(directory / "output" / text(k, ".png"))->bytes == expected.bytes));
  }
}

TEST_CASE("a style is learnt as on the CPU") {
  const TemporaryFolder folder;
  const Path weights = write_loss_network(folder / "weights");
  const auto losses_on = [&](Device device) {
    const vision::StyleOptions o = {.network = {4, 1}, .crop = 16, .batch = 1, .lr = 1e-5, .device = device};
    vision::StyleLearner learner(o, vision::LossNetwork::load(weights, device).value(),
                                 to_tensor(noise_picture(32, 0)));
    Tensors losses;
    for (Index step = 0; step < 3; ++step)
      losses.push_back(
          learner.step(step, {to_tensor(noise_picture(16, 1 + step)), to_tensor(noise_picture(16, 9)), {1, 2}}));
    return stack(losses);
  };
  CHECK(relative_error(losses_on(gpu), losses_on(Device::cpu)) < 5e-3);
}

TEST_CASE("a GPU from before Ampere rejects tf32 and bf16") {
  bool& has_tensor_precisions = backend::opened_cuda()->has_tensor_precisions;
  const bool original = std::exchange(has_tensor_precisions, false);
  CHECK_ERROR("(no error)", check_precision(gpu, Precision::fp32));
  for (const Precision precision : {Precision::tf32, Precision::bf16})
    CHECK_ERROR("needs Ampere", check_precision(gpu, precision));
  has_tensor_precisions = original;
}

TEST_CASE("on a GPU, an invalid target gives NaN, an empty batch passes, and a huge gradient leaves Adam finite") {
  const Tensor half = full({1}, 0.5F, gpu), target = full({1}, 255, gpu);
  CHECK(std::isnan(binary_cross_entropy(half, target).item()));
  CHECK(std::isnan(binary_cross_entropy_with_logits(half, target).item()));

  const Tensor w = ones({2, 1, 1, 3}, gpu).requires_grad_();
  sum(max_pool2d(instance_norm(conv2d(empty({0, 4, 4, 3}, gpu), w)))).backward();
  CHECK(identical(w.grad(), zeros(w.shape())));

  optim::Adam adam({w}, {.lr = 0.5});
  w.set_grad(full(w.shape(), 1e30F, gpu));
  adam.step();
  CHECK_CLOSE(w, full(w.shape(), 0.5F));
}
