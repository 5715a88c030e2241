// The recurrence of an LSTM as one op on the tape, with backpropagation through time as its gradient.
#pragma once

#include <exception>

#include "visor/ops/activations.hpp"
#include "visor/ops/conv.hpp"
#include "visor/ops/matmul.hpp"
#include "visor/tensor/op_call.hpp"

namespace visor::detail {

/// The LSTM's steps in simpler ops. `in` is the inputs' share of the gates [steps, batch, 4 hidden], h, c and
/// weight_hh. The result is each step's h, and then the last c.
inline Tensor define_lstm_steps(const std::vector<Tensor>& in) {
  Tensor hidden = in[1], cell = in[2];
  std::vector<Tensor> results;
  for (const Tensor& input_gates : unbind(in[0])) {
    const std::vector<Tensor> gates = chunk(input_gates + linear(hidden, in[3]), 4, 1);
    cell = sigmoid(gates[1]) * cell + sigmoid(gates[0]) * tanh(gates[2]);
    hidden = sigmoid(gates[3]) * tanh(cell);
    results.push_back(hidden);
  }
  results.push_back(cell);
  return stack(results);
}

/// The same for some rows of the batch, with one kernel for each step, and off the tape.
class LstmShard {
 public:
  explicit LstmShard(backend::Range rows) : rows_(rows) {}

  Tensor run_forward(const std::vector<Tensor>& in, bool keeps_values) {
    Tensor hidden = select_rows(in[1]), cell = select_rows(in[2]);
    std::vector<Tensor> results;
    for (const Tensor& input_gates : unbind(select_rows(in[0]))) {
      const Tensor hidden_gates = linear(hidden, in[3]);
      const OpCall call("lstm_cell", graph::LstmCell{}, {input_gates, hidden_gates, cell});
      hidden = results.emplace_back(select(call.output, 0, 0));
      cell = select(call.output, 0, 1);
      if (keeps_values) steps_.push_back({call.auxiliary, cell});
    }
    results.push_back(cell);
    return stack(results);
  }

  /// Fills its rows of `gradients`: those of the inputs' share of the gates, and of the first h and c.
  void run_backward(const Tensor& first_cell, const Tensor& transposed_weight, const Tensor& dy,
                    const Gradients& gradients) const {
    const backend::LstmSpec spec = {rows_.size(), dy.size(2)};
    const Tensor d_outputs = select_rows(dy), d_gates = select_rows(gradients[0]), d_cell = select_rows(gradients[2]);
    copy_into(d_cell, select(d_outputs, 0, -1));
    Tensor d_hidden = zeros(d_cell.shape(), dy.device());
    for (Index t = std::ssize(steps_) - 1; t >= 0; --t) {
      const Tensor step_gates = select(d_gates, 0, t),
                   cell = t > 0 ? steps_[t - 1].cell : dense(select_rows(first_cell));
      kernels_for(dy).lstm_cell_gradient(
          spec, {steps_[t].activated_gates.read(), cell.read(), steps_[t].cell.read(), select(d_outputs, 0, t).read(),
                 d_hidden.read(), d_cell.write(), step_gates.write()});
      d_hidden = linear(step_gates, transposed_weight);
    }
    copy_into(select_rows(gradients[1]), d_hidden);
  }

 private:
  struct Step {
    Tensor activated_gates, cell;
  };

  Tensor select_rows(const Tensor& x) const { return slice(x, -2, rows_.first, rows_.last); }

  backend::Range rows_;
  std::vector<Step> steps_;
};

/// Rows do not depend on each other, so with enough of them each thread takes some through all the steps. Threads then
/// neither wait nor exchange data at each step. Observers and the tracer see only the calling thread.
inline std::vector<LstmShard> make_lstm_shards(Index batch, Device device) {
  constexpr Index min_rows = 8;
  const bool is_shared = device == Device::cpu && batch >= min_rows * threads() && OpObserver::innermost == nullptr &&
                         Tracer::current == nullptr && backend::precision_of(device) == Precision::fp32;
  std::vector<LstmShard> shards;
  for (Index k = 0, count = is_shared ? threads() : 1; k < count; ++k)
    shards.emplace_back(backend::Range::share(k, count, batch));
  return shards;
}

template <class Body>
void for_each_shard(Index count, Precision precision, const Body& body) {
  std::vector<std::exception_ptr> failures(count);
  parallel_for(count, count, [&](Index k, Index) {
    const NoGrad no_grad;
    const backend::PrecisionScope scope(precision);
    try {
      body(k);
    } catch (...) {
      failures[k] = std::current_exception();
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

inline Tensor apply_lstm_steps(const std::vector<Tensor>& in) {
  const bool is_differentiated = std::ranges::any_of(in, is_tracked);
  const Device device = in[0].device();
  const Precision precision = backend::precision_of(device);
  std::vector<LstmShard> shards = make_lstm_shards(in[0].size(1), device);
  std::vector<Tensor> parts(shards.size());
  for_each_shard(std::ssize(shards), precision,
                 [&](Index k) { parts[k] = shards[k].run_forward(in, is_differentiated); });
  Tensor results = parts.size() == 1 ? parts[0] : cat(parts, 1);
  if (!is_differentiated) return results;

  const auto rule = [shards, precision, saved_results = Saved(results), gates_shape = in[0].shape(),
                     saved = std::array{Saved(in[0]), Saved(in[1]), Saved(in[2]), Saved(in[3])}](const Tensor& gradient,
                                                                                                 const Needs& needs) {
    const backend::PrecisionScope scope(precision);
    const Tensor hidden = *saved[1], cell = *saved[2], weight = *saved[3];
    if (tape_is_on) return differentiate(define_lstm_steps, {*saved[0], hidden, cell, weight}, gradient, needs);

    const Tensor dy = dense(gradient), transposed_weight = contiguous(transpose(weight));
    Gradients gradients = {
        empty(gates_shape, dy.device()), empty(hidden.shape(), dy.device()), empty(cell.shape(), dy.device()), {}};
    if (dy.numel() > 0)
      for_each_shard(std::ssize(shards), precision,
                     [&](Index k) { shards[k].run_backward(cell, transposed_weight, dy, gradients); });
    if (!needs[3]) return gradients;
    // dW = sum over steps of d_gates^T h, as one product.
    const Index row_count = gates_shape[0] * gates_shape[1];
    const Tensor earlier_hiddens = cat({unsqueeze(hidden, 0), slice(*saved_results, 0, 0, -2)});
    gradients[3] = matmul(transpose(reshape(gradients[0], {row_count, gates_shape[2]})),
                          reshape(earlier_hiddens, {row_count, hidden.size(1)}));
    return gradients;
  };
  return record("lstm", in, results, rule, Derivatives::all);
}

}  // namespace visor::detail
