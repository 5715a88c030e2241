// The headline jobs, which peer_jobs.py states for the peers under the same names.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <vector>
#include <visor/agents.hpp>
#include <visor/style.hpp>

namespace jobs {

using namespace visor;

/// A job on one device. The same seeds make the same weights and inputs on every device.
struct Ready {
  std::function<Tensor()> step;  ///< queues the work, and returns what it computes
  StateDict inputs;              ///< all that the next step depends on, for checking it elsewhere
};

struct Job {
  enum Kind { inference, update, with_environment };  ///< the last runs on the CPU alone

  std::string name;
  Kind kind;
  std::function<Ready(Device)> prepare;
};

inline Tensor random_frames(Size2 size, Rng& rng) { return 2 * rand({1, size.height, size.width, 3}, rng) - 1; }

/// A forward pass as on a robot, at the CPU's present precision. Copying the input in is part of the step.
inline std::function<Tensor()> frozen_step(const nn::Module& module, const Tensor& x) {
  runtime::Frozen frozen = runtime::freeze(module, x.shape()).value();
  const auto network = std::make_shared<runtime::Network>(runtime::Network::of(frozen.graph, {threads()}).value());
  const auto step = [network, x] {
    std::ranges::copy(x.data(), network->input().begin());
    return tensor(network->run(), network->output_shape());
  };
  runtime::Calibration calibration;
  network->watch(std::ref(calibration));
  step();
  for (Index i = 0; i < std::ssize(frozen.graph.nodes); ++i) frozen.graph.nodes[i].range = calibration.range(i);
  frozen.graph.precision = backend::precision_of(Device::cpu);
  *network = runtime::Network::of(frozen.graph, {threads()}).value();
  return step;
}

/// A forward pass on a tensor that is on the device already.
inline Ready inference(const std::shared_ptr<nn::Module>& network, const Tensor& input, Device device) {
  network->to(device);
  const Tensor x = input.to(device);
  StateDict inputs = {{"x", x}};
  add_state(inputs, "network", network->state_dict());
  if (backend::precision_of(device) == Precision::int8) return {frozen_step(*network, x), inputs};  // calibrated
  const auto step = [network, x, replay = std::make_shared<Replay>(), y = std::make_shared<Tensor>()] {
    const NoGrad no_grad;
    if (x.device() == Device::cpu) return network->forward(x);
    if (!y->defined()) *y = network->forward(x);
    replay->run(x.device(), [&] { copy_(*y, network->forward(x)); });
    return *y;
  };
  return {step, inputs};
}

inline Job generator(const std::string& name, vision::GeneratorOptions size, Size2 frame) {
  return {name, Job::inference, [=](Device device) {
            Rng rng(0);
            return inference(std::make_shared<vision::Generator>(size, Rng(1)), random_frames(frame, rng), device);
          }};
}

/// The trainer's own step: both generators (adversarial, cycle and shift losses), then both discriminators.
inline Job goggles_step(const std::string& name, vision::GeneratorOptions size, Index crop) {
  return {name, Job::update, [=](Device device) {
            vision::GogglesOptions o = vision::GogglesOptions::small(vision::GogglesRecipe::paper);
            o.generator = size, o.discriminator_width = size.width, o.crop = crop, o.device = device;
            const auto learner = std::make_shared<vision::PaperLearner>(o);
            Rng rng(0);
            const Index side = crop + vision::PaperLearner::max_shift;
            const vision::PaperLearner::Batch batch = {{random_frames(side, rng), random_frames(side, rng)}, {1, 2}};
            StateDict inputs = learner->state_dict();
            std::erase_if(inputs, [](const auto& entry) { return entry.first.find(".model.") == std::string::npos; });
            inputs["sim"] = batch.frames[vision::sim];
            inputs["real"] = batch.frames[vision::real];
            return Ready{[learner, batch, rng]() mutable { return learner->step(0, batch, rng); }, inputs};
          }};
}

inline Ready style_inference(Device device) {
  Rng rng(0);
  const auto network = std::make_shared<vision::StyleNetwork>(vision::StyleNetwork::paper_size, Rng(1));
  return inference(network, random_frames({360, 640}, rng), device);
}

/// The trainer's own step, with the shift loss. The loss network's weights are random, which changes no timing.
inline Job style_step(const std::string& name, vision::StyleOptions o, vision::LossNetwork::Kind kind) {
  return {name, Job::update, [=](Device device) mutable {
            o.device = device;
            Rng rng(0);
            StateDict weights, inputs;
            for (const auto& [key, shape] : vision::LossNetwork::shapes(kind)) {
              const auto fan_in = static_cast<float>(shape.product(1, shape.rank()));
              weights[key] =
                  shape.rank() == 4 ? randn(shape, rng) * std::sqrt(2 / fan_in) : 0.5F + rand(shape, rng) / 2;
              if (key.ends_with("bias") || key.ends_with("mean")) weights[key] = weights[key] - 0.75F;
            }
            const Tensor style = random_frames(o.style_size, rng);
            const Tensor frames = 2 * rand({o.batch, o.crop + 1, o.crop + 2, 3}, rng) - 1;
            const auto learner = std::make_shared<vision::StyleLearner>(
                o, vision::LossNetwork::of(kind, weights, device).value(), style);
            const vision::StyleLearner::Batch batch = {
                contiguous(crop(frames, 0, 0, o.crop)), contiguous(crop(frames, 1, 2, o.crop)), {1, 2}};
            inputs = {{"style", style}, {"frames", frames}};
            add_state(inputs, "network", learner->network().state_dict());
            add_state(inputs, "loss", weights);
            return Ready{[learner, batch] { return learner->step(0, batch); }, inputs};
          }};
}

inline const rl::Space stacked_frames = rl::Space::pixels({60, 80}, 4);

/// Pixels that cost next to nothing to make, so that only the learning is timed.
class FreeFrames : public rl::Env {
 public:
  FreeFrames() : frames_(8, rl::blank_observation(stacked_frames)) {
    Rng rng(0);
    for (rl::Observation& frame : frames_) std::ranges::generate(frame.pixels, [&rng] { return rng.bits(); });
  }
  rl::Space observation_space() const override { return stacked_frames; }
  rl::Space action_space() const override { return rl::Space::discrete(4); }
  Result<rl::Observation> reset(std::uint64_t /*seed*/) override { return frames_[0]; }
  Result<rl::Step> step(const rl::Action& action) override {
    ++steps_;
    return rl::Step{frames_[steps_ % 8], action[0] == 0 ? 1.F : 0.F, steps_ % 30 == 0};
  }

 private:
  std::vector<rl::Observation> frames_;
  Index steps_ = 0;
};

template <class Learner>
struct Agent {
  rl::Policy policy;
  std::optional<Learner> learner;
  Index done = 0;

  Agent(rl::Algorithm algorithm, rl::EnvPointer env, const rl::Recipe& recipe, Device device)
      : policy(rl::seeded_policy({algorithm, env->observation_space(), env->action_space()}, 0)) {
    policy.to(device);
    std::vector<rl::EnvPointer> envs;
    envs.push_back(std::move(env));
    learner.emplace(rl::Training{policy, recipe}, std::move(envs));
    learner->start().value();
  }
  Tensor learn(Index steps) {
    while (--steps > 0) learner->step(done++).value();
    return learner->step(done++).value();
  }
};

// The peer's settings. Our DQN still does more: its double Q takes a third forward pass.
inline const rl::Recipe dqn_recipe = {.steps = 1'000'000'000,
                                      .batch = 128,
                                      .lr = 1e-4,
                                      .learning_starts = 128,
                                      .target_sync = 10'000,
                                      .n_step = 1,
                                      .exploration = 0,
                                      .final_epsilon = 0.05};
inline const rl::Recipe ppo_recipe = {.steps = 1'000'000'000,
                                      .batch = 32,
                                      .max_grad_norm = 0.5,
                                      .scale_rewards = false,
                                      .entropy_weight = 0,
                                      .scale_inputs = false};

inline Ready policy(Device device) {
  Rng rng(0);
  const auto network =
      std::make_shared<rl::Policy>(rl::seeded_policy({rl::Algorithm::dqn, stacked_frames, rl::Space::discrete(4)}, 0));
  Ready ready = inference(network, rand({1, 60, 80, 4}, rng), device);
  if (device == Device::cpu) ready.step = frozen_step(*network, ready.inputs.at("x"));
  return ready;
}

/// The batch is on the device already, as bytes.
inline Ready dqn_update(Device device) {
  const auto agent =
      std::make_shared<Agent<rl::Dqn>>(rl::Algorithm::dqn, std::make_unique<FreeFrames>(), dqn_recipe, device);
  agent->learn(dqn_recipe.learning_starts);
  Rng rng(0);
  agent->learner->draw_batch(rng);
  const auto [now, then, actions, rewards, discounts] = agent->learner->batch();
  StateDict inputs = {
      {"now", now}, {"then", then}, {"actions", actions}, {"rewards", rewards}, {"discounts", discounts}};
  add_state(inputs, "network", agent->policy.state_dict());
  return {[agent] { return agent->learner->update(); }, inputs};
}

/// 2,048 environment steps, with all their updates.
template <class Learner, class Env>
Job learning(const std::string& name, rl::Algorithm algorithm, const rl::Recipe& recipe) {
  const auto prepare = [=](Device device) {
    const auto agent = std::make_shared<Agent<Learner>>(algorithm, std::make_unique<Env>(), recipe, device);
    return Ready{[agent] { return agent->learn(2048); }, {}};
  };
  return {name, Job::with_environment, prepare};
}

/// 1,000 steps of the randomised room, with its resets, on one core.
inline Ready simulator(Device /*device*/) {
  const auto runner = std::make_shared<rl::Runner>(std::make_unique<sim::PillarTask>(), Rng(0));
  runner->start().value();
  const auto step = [runner, rng = Rng(0)]() mutable {
    for (int k = 0; k < 1000; ++k) runner->step({static_cast<float>(rng.below(4))}).value();
    return zeros({});
  };
  return {step, {}};
}

/// Every device and precision that this machine can run a job with.
inline std::vector<std::pair<Device, Precision>> ways_to_run(const Job& job) {
  std::vector<std::pair<Device, Precision>> ways;
  for (const Device device : {Device::cpu, Device::cuda}) {
    if (device == Device::cuda && (job.kind == Job::with_environment || !check_device(device))) continue;
    for (std::size_t k = 0; k < precision_names.size(); ++k) {
      const auto precision = static_cast<Precision>(k);
      if (check_precision(device, precision) && !(precision == Precision::int8 && job.kind != Job::inference))
        ways.emplace_back(device, precision);
    }
  }
  return ways;
}

inline Ready prepare(const Job& job, Device device, Precision precision) {
  (device == Device::cuda ? set_cuda_precision : set_cpu_precision)(precision);
  return job.prepare(device);
}

inline std::vector<Job> all() {
  const vision::GeneratorOptions paper, small = {.width = 16, .blocks = 4};
  return {generator("generator-256", paper, 256),
          generator("generator-640x360", paper, {360, 640}),
          generator("generator-small-160x120", small, {120, 160}),
          {"policy-80x60", Job::inference, policy},
          goggles_step("train-256", paper, 256),
          goggles_step("train-small-64", small, 64),
          {"style-640x360", Job::inference, style_inference},
          style_step("style-train-256", vision::StyleOptions::paper(), vision::LossNetwork::vgg19),
          style_step("style-train-small-128", {}, vision::LossNetwork::resnet18),
          {"dqn-update", Job::update, dqn_update},
          learning<rl::Dqn, FreeFrames>("dqn-pixels-2048", rl::Algorithm::dqn, dqn_recipe),
          learning<rl::Ppo, FreeFrames>("ppo-pixels-2048", rl::Algorithm::ppo, ppo_recipe),
          learning<rl::Ppo, rl::CartPole>("ppo-cartpole-2048", rl::Algorithm::ppo, ppo_recipe),
          {"simulator-1000", Job::with_environment, simulator}};
}

}  // namespace jobs
