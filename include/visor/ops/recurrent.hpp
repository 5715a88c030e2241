// One layer and one direction of an LSTM or a GRU, over a sequence [steps, batch, features].
#pragma once

#include "visor/ops/activations.hpp"
#include "visor/ops/conv.hpp"
#include "visor/ops/matmul.hpp"

namespace visor {

/// The rows of each are the gates in PyTorch's order. The biases may both be undefined.
struct RecurrentWeights {
  Tensor weight_ih, weight_hh, bias_ih = {}, bias_hh = {};
};

struct LSTMState {
  Tensor hidden, cell;
};

struct LSTMResult {
  Tensor output;  ///< the hidden state after each step
  LSTMState state;
};

///   i, f, g, o = split(x weight_ih^T + bias_ih + h weight_hh^T + bias_hh)
///   c' = sigmoid(f) c + sigmoid(i) tanh(g)
///   h' = sigmoid(o) tanh(c')
/// The state's two parts are [batch, hidden].
VISOR_API LSTMResult lstm(const Tensor& x, const LSTMState& state, const RecurrentWeights& weights);

///   r, z, n = split(x weight_ih^T + bias_ih), and r_h, z_h, n_h = split(h weight_hh^T + bias_hh)
///   candidate = tanh(n + sigmoid(r + r_h) n_h)
///   h' = candidate + sigmoid(z + z_h) (h - candidate)
/// Returns the hidden state after each step.
VISOR_API Tensor gru(const Tensor& x, const Tensor& hidden, const RecurrentWeights& weights);

}  // namespace visor

#ifdef VISOR_DEFINITIONS
#include "visor/ops/lstm_steps.hpp"

namespace visor {
namespace detail {

inline void check_recurrent_operands(const char* name, const Tensor& x, const Tensor& state, const RecurrentWeights& w,
                                     Index gate_count) {
  require(x.dim() == 3 && x.size(0) > 0, name,
          ": expected a sequence [steps, batch, features] of at least one step, found ", x.shape());
  const Index hidden = w.weight_hh.size(-1);
  require(w.weight_hh.shape() == Shape{gate_count * hidden, hidden} &&
              w.weight_ih.shape() == Shape{gate_count * hidden, x.size(2)},
          name, ": the weights ", w.weight_ih.shape(), " and ", w.weight_hh.shape(), " do not fit the sequence ",
          x.shape());
  require(state.shape() == Shape{x.size(1), hidden}, name, ": expected a state ", Shape{x.size(1), hidden}, ", found ",
          state.shape());
  require(w.bias_ih.defined() == w.bias_hh.defined(), name, ": expected both biases or neither");
}

}  // namespace detail

VISOR_API LSTMResult lstm(const Tensor& x, const LSTMState& state, const RecurrentWeights& w) {
  detail::check_recurrent_operands("lstm", x, state.hidden, w, 4);
  detail::check_recurrent_operands("lstm", x, state.cell, w, 4);
  const Tensor input_gates = linear(x, w.weight_ih, w.bias_ih.defined() ? w.bias_ih + w.bias_hh : Tensor());
  const Tensor results = detail::apply_lstm_steps(
      {input_gates, state.hidden.to(DType::float32), state.cell.to(DType::float32), w.weight_hh.to(DType::float32)});
  return {clone(slice(results, 0, 0, -1)), {select(results, 0, -2), select(results, 0, -1)}};
}

VISOR_API Tensor gru(const Tensor& x, const Tensor& hidden, const RecurrentWeights& w) {
  detail::check_recurrent_operands("gru", x, hidden, w, 3);
  const Index size = hidden.size(1);
  std::vector<Tensor> outputs;
  for (const Tensor& input_gates : unbind(linear(x, w.weight_ih, w.bias_ih))) {
    const Tensor h = outputs.empty() ? hidden : outputs.back(), hidden_gates = linear(h, w.weight_hh, w.bias_hh);
    const Tensor gates = sigmoid(slice(input_gates, 1, 0, 2 * size) + slice(hidden_gates, 1, 0, 2 * size));
    const Tensor reset = slice(gates, 1, 0, size), update = slice(gates, 1, size);
    const Tensor candidate = tanh(slice(input_gates, 1, 2 * size) + reset * slice(hidden_gates, 1, 2 * size));
    outputs.push_back(candidate + update * (h - candidate));
  }
  return stack(outputs);
}

}  // namespace visor
#endif
