// Proximal policy optimisation, on the cart-pole. The maths is in docs/lessons/8_ppo.md.
#include <visor/rl/classic_control.hpp>
#include <visor/rl/ppo.hpp>

#include "lesson.hpp"

constexpr Index rollout_steps = 1024, rounds = 30, epochs = 30;

/// Plays with the policy as it is, and scores each step by how much better it turned out than the critic expected.
rl::PpoBatch gather(const rl::Policy& policy, rl::Rollout& rollout, Rng& rng) {
  const NoGrad no_grad;
  rollout.clear();
  while (rollout.size() < rollout_steps) rollout.step(rng).value();
  const rl::ObservationBatch seen(policy.spec().observations, rollout_steps, Device::cpu);
  for (Index t = 0; t < rollout_steps; ++t) seen.set(t, rollout.observation(t));

  const Tensor actions = tensor(rollout.actions(), {rollout_steps, 1});
  const auto [distribution, values] = policy.evaluate(seen.tensor());
  const Tensor advantages =
      tensor(rollout.advantages(values.to_vector(), /*lambda=*/0.95F, /*scale_rewards=*/true), {rollout_steps});
  return {.observations = seen.tensor(),
          .actions = actions,
          .old_log_probs = distribution.log_prob(actions),
          .old_values = values,
          .advantages = (advantages - mean(advantages)) / sqrt(var(advantages)),
          .returns = advantages + values};
}

/// Adds a line to each panel.
void learn(const std::string& name, double clip, plot::Panel& lengths, plot::Panel& drift) {
  Rng rng(0);
  const rl::Policy policy = rl::seeded_policy({rl::Algorithm::ppo, rl::Space::values(4), rl::Space::discrete(2)}, 0);
  rl::Runner runner(std::make_unique<rl::CartPole>(), rng.fork(0));
  runner.start().value();
  rl::Rollout rollout(policy, {&runner}, /*gamma=*/0.98F);
  const rl::Recipe recipe = {.clip = clip, .entropy_weight = 0};
  optim::Adam adam(policy.parameters(), {.lr = 2e-3});

  plot::Line &length_line = lengths.lines.emplace_back(), &drift_line = drift.lines.emplace_back();
  for (Index round = 1; round <= rounds; ++round) {
    const rl::PpoBatch batch = gather(policy, rollout, rng);
    for (Index epoch = 0; epoch < epochs; ++epoch) {  // the same steps, again and again
      adam.zero_grad();
      rl::ppo_loss(policy, batch, recipe).total(recipe).backward();
      adam.step();
    }
    // KL(old || new) is about the mean of ratio - 1 - ln ratio.
    const Tensor log_ratio = policy.evaluate(batch.observations).actions.log_prob(batch.actions) - batch.old_log_probs;
    const auto steps = static_cast<double>(round * rollout_steps);
    drift_line.push_back({steps, std::log10(mean(exp(log_ratio) - 1 - log_ratio).item())});
    length_line.push_back({steps, rl::Summary(std::exchange(runner.finished, {})).mean_length});
  }
  lesson::report(name + ", first episode length", length_line.front().y);
  lesson::report(name + ", last episode length", length_line.back().y);
  lesson::report(name + ", largest KL in a round", std::pow(10, plot::range_of({drift_line}, &plot::Point::y).high));
}

int main() {
  plot::Panel lengths = {"How long the pole stays up", "steps", "episode length"};
  plot::Panel drift = {"How far each round moves the policy", "steps", "log10 of KL"};
  learn("no clip", 1000, lengths, drift);
  learn("clip 0.2", 0.2, lengths, drift);
  lesson::save("8_ppo.svg", plot::figure({lengths, drift}, 2, {"no clip", "clip 0.2"}));
}
