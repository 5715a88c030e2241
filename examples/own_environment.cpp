// An environment of your own: a point on a line must step to the origin.
#include <print>
#include <visor/agents.hpp>

using namespace visor;

class Homing : public rl::Env {
 public:
  rl::Space observation_space() const override { return rl::Space::values(1); }
  rl::Space action_space() const override { return rl::Space::discrete(2); }

  Result<rl::Observation> reset(std::uint64_t seed) override {
    position_ = Rng(seed).uniform(-1, 1);
    steps_ = 0;
    return rl::Observation{{position_}};
  }

  Result<rl::Step> step(const rl::Action& action) override {
    position_ += action[0] == 1 ? 0.1F : -0.1F;
    const bool home = std::abs(position_) < 0.1F;
    return rl::Step{
        .observation = {{position_}}, .reward = -1, .terminated = home, .truncated = ++steps_ == 30, .success = home};
  }

 private:
  float position_ = 0;
  int steps_ = 0;
};

int main() {
  const rl::World world = {rl::maker_of<Homing>()};
  rl::train_agent(world, {rl::Algorithm::ppo, {.steps = 20'000}}, {.folder = "runs/homing", .progress = stderr})
      .value();
  const rl::Policy policy = rl::load_policy("runs/homing/policy.safetensors").value();
  std::println("success rate {:.2f}", rl::evaluate(policy, world)->success_rate);
}
