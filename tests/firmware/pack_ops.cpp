// visor-pack-ops FILE: a pilot of 4 values that runs the op table's small rows, with a further input, a recurrent
// state, continuous actions, and an output whose name would break careless source.
#define DOCTEST_CONFIG_IMPLEMENT
#include <visor/runtime/pack.hpp>

#include "ops/table.hpp"

int main(int argc, char** argv) {
  require(argc == 2, "usage: visor-pack-ops FILE");
  std::vector<std::pair<OpCase, Tensors>> cases;
  for (const OpCase& row : op_table()) {
    const Tensors inputs = make_freezing_inputs(row);
    const bool fits_board = std::ranges::all_of(inputs, [](const Tensor& x) { return x.numel() <= 4096; });
    if (!row.op.ends_with('_') && fits_board) cases.emplace_back(row, inputs);
  }
  const nn::LSTM lstm(8, 6, 1);
  const auto step = [&](const StateDict& in) {
    const Tensor zero = 0 * sum(in.at("observation"));  // makes each row depend on the input, so that it is not folded
    Tensors outputs;
    for (auto [row, inputs] : cases) {
      inputs[0] = inputs[0] + zero;
      outputs.push_back(flatten(row.run(inputs).to(DType::float32)));
    }
    const auto [y, state] = lstm(reshape(in.at("observation") * in.at("gain"), {1, 1, 8}), {in.at("h"), in.at("c")});
    return StateDict{{"scores", slice(flatten(y), 0, 0, 2)},
                     {"output", cat(outputs)},
                     {"*/ \"a\\\n#error ?\?/\xC3\xA9", y + 1},
                     {"h", state.hidden},
                     {"c", state.cell}};
  };
  const runtime::Signature signature = {{{"observation", {1, 8}}, {"gain", {1}}}, {{"h", {1, 1, 6}}, {"c", {1, 1, 6}}}};
  const runtime::PolicyInterface interface = {.frames = 2, .low = {-1, -unbounded}, .high = {1, unbounded}};
  runtime::pack(runtime::freeze(step, signature).value(), interface, nullptr,
                {.velocities = {{0.2F, 0}, {0, 1}}, .limits = {0.2F, 1}}, argv[1])
      .value();
}
