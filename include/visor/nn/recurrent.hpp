// LSTM and GRU layers, with PyTorch's parameters. They start uniform within 1 / sqrt(hidden).
#pragma once

#include <concepts>
#include <functional>

#include "visor/nn/init.hpp"
#include "visor/nn/module.hpp"
#include "visor/ops/recurrent.hpp"

namespace visor::nn {

struct RecurrentOptions {
  Index num_layers = 1;
  bool bias = true;
  bool batch_first = false;  ///< sequences are [batch, steps, features], and not [steps, batch, features]
  float dropout = 0;         ///< between layers, in training
  bool bidirectional = false;
};

/// Stacks layers and directions. A state is [layers directions, batch, hidden], and zeros if it is undefined. An input
/// [steps, features] is one sequence, whose state has no batch axis either.
class RecurrentLayers : public Module {
 protected:
  /// The output, and then the parts of the state.
  using Results = std::vector<Tensor>;
  using RunLayer = std::function<Results(const Tensor& x, const std::vector<Tensor>& state, const RecurrentWeights&)>;

  VISOR_API RecurrentLayers(const char* name, Index gate_count, Index in, Index hidden,
                            const RecurrentOptions& options);
  VISOR_API Results run_layers(const Tensor& input, std::vector<Tensor> state, const RunLayer& run_layer) const;

 private:
  const char* name_;
  Index hidden_;
  RecurrentOptions options_;
  std::vector<RecurrentWeights> weights_;  ///< by layer, then by direction
};

class LSTM : public RecurrentLayers {
 public:
  LSTM(Index in, Index hidden, const RecurrentOptions& options = {})
      : RecurrentLayers("LSTM", 4, in, hidden, options) {}
  LSTM(Index in, Index hidden, std::integral auto num_layers) : LSTM(in, hidden, RecurrentOptions{num_layers}) {}

  /// The output alone, from a state of zeros.
  Tensor forward(const Tensor& x) const override { return forward(x, {}).output; }
  VISOR_API LSTMResult forward(const Tensor& x, const LSTMState& state) const;
  using Module::operator();
  LSTMResult operator()(const Tensor& x, const LSTMState& state) const { return forward(x, state); }
};

struct GRUResult {
  Tensor output, hidden;
};

class GRU : public RecurrentLayers {
 public:
  GRU(Index in, Index hidden, const RecurrentOptions& options = {}) : RecurrentLayers("GRU", 3, in, hidden, options) {}
  GRU(Index in, Index hidden, std::integral auto num_layers) : GRU(in, hidden, RecurrentOptions{num_layers}) {}

  /// The output alone, from a state of zeros.
  Tensor forward(const Tensor& x) const override { return forward(x, {}).output; }
  VISOR_API GRUResult forward(const Tensor& x, const Tensor& hidden) const;
  using Module::operator();
  GRUResult operator()(const Tensor& x, const Tensor& hidden) const { return forward(x, hidden); }
};

#ifdef VISOR_DEFINITIONS
VISOR_API RecurrentLayers::RecurrentLayers(const char* name, Index gate_count, Index in, Index hidden,
                                           const RecurrentOptions& o)
    : name_(name), hidden_(hidden), options_(o) {
  require(in > 0 && hidden > 0 && o.num_layers > 0, name, ": the sizes and num_layers must be positive");
  require(o.dropout >= 0 && o.dropout <= 1, name, ": dropout must be within 0 to 1, found ", o.dropout);
  const Index direction_count = o.bidirectional ? 2 : 1;
  const float bound = 1 / std::sqrt(static_cast<float>(hidden));
  for (Index k = 0; k < o.num_layers * direction_count; ++k) {
    const auto add_uniform = [&](const char* prefix, const Shape& shape) {
      const Tensor value = empty(shape);
      init::uniform_(value, -bound, bound);
      add_parameter(text(prefix, "_l", k / direction_count, k % direction_count == 1 ? "_reverse" : ""), value);
      return value;
    };
    RecurrentWeights& w = weights_.emplace_back();
    w.weight_ih = add_uniform("weight_ih", {gate_count * hidden, k < direction_count ? in : direction_count * hidden});
    w.weight_hh = add_uniform("weight_hh", {gate_count * hidden, hidden});
    if (!o.bias) continue;
    w.bias_ih = add_uniform("bias_ih", {gate_count * hidden});
    w.bias_hh = add_uniform("bias_hh", {gate_count * hidden});
  }
}

VISOR_API RecurrentLayers::Results RecurrentLayers::run_layers(const Tensor& input, std::vector<Tensor> state,
                                                               const RunLayer& run_layer) const {
  require(input.dim() == 2 || input.dim() == 3, name_, ": expected a sequence of 2 or 3 axes, found ", input.shape());
  const bool has_batch = input.dim() == 3, is_batch_first = has_batch && options_.batch_first;
  Tensor x = is_batch_first ? transpose(input, 0, 1) : has_batch ? input : unsqueeze(input, 1);
  const Shape state_shape = {std::ssize(weights_), x.size(1), hidden_};
  const Shape given_shape = has_batch ? state_shape : Shape{state_shape[0], hidden_};
  for (Tensor& part : state) {
    if (part.defined() && part.shape() != given_shape)
      fail(name_, ": expected a state ", given_shape, ", found ", part.shape());
    part = part.defined() ? reshape(part, state_shape) : zeros(state_shape, x.device());
  }

  const Index direction_count = options_.bidirectional ? 2 : 1;
  std::vector<std::vector<Tensor>> final_states(state.size());
  for (Index layer = 0; layer < options_.num_layers; ++layer) {
    if (layer > 0 && options_.dropout > 0) x = dropout(x, options_.dropout, is_training());
    std::vector<Tensor> outputs;
    for (Index k = layer * direction_count; k < (layer + 1) * direction_count; ++k) {
      const bool is_reversed = k % direction_count == 1;
      std::vector<Tensor> initial;
      for (const Tensor& part : state) initial.push_back(select(part, 0, k));
      const Results results = run_layer(is_reversed ? flip(x, 0) : x, initial, weights_[k]);
      outputs.push_back(is_reversed ? flip(results[0], 0) : results[0]);
      for (std::size_t part = 0; part < state.size(); ++part) final_states[part].push_back(results[1 + part]);
    }
    x = direction_count == 1 ? outputs[0] : cat(outputs, 2);
  }

  Results results = {is_batch_first ? transpose(x, 0, 1) : has_batch ? x : squeeze(x, 1)};
  for (const std::vector<Tensor>& parts : final_states) results.push_back(reshape(stack(parts), given_shape));
  return results;
}

VISOR_API LSTMResult LSTM::forward(const Tensor& x, const LSTMState& state) const {
  const auto run_layer = [](const Tensor& sequence, const std::vector<Tensor>& initial,
                            const RecurrentWeights& weights) {
    const auto [output, final_state] = lstm(sequence, {initial[0], initial[1]}, weights);
    return Results{output, final_state.hidden, final_state.cell};
  };
  const Results results = run_as_layer([&] { return run_layers(x, {state.hidden, state.cell}, run_layer); });
  return {results[0], {results[1], results[2]}};
}

VISOR_API GRUResult GRU::forward(const Tensor& x, const Tensor& hidden) const {
  const auto run_layer = [](const Tensor& sequence, const std::vector<Tensor>& initial,
                            const RecurrentWeights& weights) {
    const Tensor output = gru(sequence, initial[0], weights);
    return Results{output, select(output, 0, -1)};
  };
  const Results results = run_as_layer([&] { return run_layers(x, {hidden}, run_layer); });
  return {results[0], results[1]};
}
#endif

}  // namespace visor::nn
