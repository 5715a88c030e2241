// Deep Q-learning, in a corridor whose true values are known. The maths is in docs/lessons/7_dqn.md.
#include <print>
#include <visor/rl/dqn.hpp>

#include "lesson.hpp"

constexpr Index cells = 10, batch = 32;
constexpr float discount = 0.8F;

/// Action 0 goes left and 1 right. Leaving at the right end pays 1; leaving at the left end pays 0.4.
struct Move {
  Index from, action, to;

  Move(Index cell, Index choice) : from(cell), action(choice), to(cell + 2 * choice - 1) {}
  bool ends() const { return to < 0 || to == cells; }
  float reward() const { return to == cells ? 1 : to < 0 ? 0.4F : 0; }
};

/// The best return from a cell: walk straight to one of the ends.
double true_value(Index cell) { return std::max(0.4 * std::pow(discount, cell), std::pow(discount, cells - 1 - cell)); }

/// The network sees a cell as a row of zeros with one 1.
Tensor one_hot(const Tensor& column_of_cells) { return eq(column_of_cells, arange(cells)); }

nn::Sequential q_network() { return nn::Sequential(nn::Linear(cells, 32), nn::ReLU(), nn::Linear(32, 2)); }

rl::DqnBatch draw_batch(const std::vector<Move>& replay, Rng& rng) {
  std::vector<Move> moves;
  while (std::ssize(moves) < batch) moves.push_back(replay[rng.below(std::ssize(replay))]);
  const auto column = [&moves](auto field) {
    return generate({batch, 1}, [&, k = 0]() mutable { return static_cast<float>(std::invoke(field, moves[k++])); });
  };
  return {.now = one_hot(column(&Move::from)),
          .then = one_hot(column(&Move::to)),
          .actions = column(&Move::action),
          .rewards = column(&Move::reward),
          .discounts = discount * (1 - column(&Move::ends))};  // nothing follows the end
}

int main() {
  manual_seed(0);
  Rng rng(0);
  const nn::Sequential online = q_network(), target = q_network();
  optim::Adam adam(online.parameters());
  std::vector<Move> replay;

  const Tensor every_cell = one_hot(unsqueeze(arange(cells), 1));
  plot::Panel panel = {"The value spreads inwards from the rewards", "cell", "max Q", {}, {{0, 1}}};
  const auto draw_values = [&panel](const Tensor& values) {
    plot::Line& line = panel.lines.emplace_back();
    for (Index cell = 0; cell < cells; ++cell) line.push_back({static_cast<double>(cell), values.at({cell})});
  };

  constexpr Index steps = 4000;
  for (Index step = 0, cell = cells / 2; step < steps; ++step) {
    const bool explores = rng.uniform() < 0.1 + 0.9 * optim::linear_decay(step, steps / 2);
    const Move move(cell, explores ? rng.below(2) : std::lround(argmax(online(select(every_cell, 0, cell))).item()));
    replay.push_back(move);
    cell = move.ends() ? rng.below(cells) : move.to;

    if (step % 200 == 0) target.load_state_dict(online.state_dict()).value();
    adam.zero_grad();
    rl::dqn_loss(online, target, draw_batch(replay, rng)).backward();
    adam.step();
    if (step == 399 || step == 799 || step == steps - 1) draw_values(amax(online(every_cell), 1));
  }

  const Tensor truth = generate({cells}, [cell = 0]() mutable { return static_cast<float>(true_value(cell++)); });
  std::println("true values: {}\nlearnt values: {}", to_string(truth), to_string(amax(online(every_cell), 1)));
  std::println("best actions, 0 left and 1 right: {}", to_string(argmax(online(every_cell))));
  lesson::report("largest error of a value", amax(abs(amax(online(every_cell), 1) - truth)).item());
  lesson::report("cells that go left", sum(1 - argmax(online(every_cell))).item());
  lesson::save("7_dqn.svg", plot::figure({panel}, 1, {"400 steps", "800 steps", "4,000 steps"}));
}
