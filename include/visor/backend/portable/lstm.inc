// The element-wise part of an LSTM step, and its gradient.

inline void lstm_cell(const LstmSpec& s, const LstmData& d) {
  const auto step = [=] VISOR_PORTABLE(Index row, Index unit, Index n) {
    Real gates[4];  // i, f, g, o
    for (Index k = 0; k < 4; ++k) {
      const Index offset = (4 * row + k) * s.hidden + unit;
      const Real sum = load(d.input_gates + offset, n) + load(d.hidden_gates + offset, n);
      gates[k] = k == 2 ? tanh(sum) : sigmoid(sum);
      store(d.activated_gates + offset, gates[k], n);
    }
    const Index offset = row * s.hidden + unit;
    const Real next_cell = gates[1] * load(d.cell + offset, n) + gates[0] * gates[2];
    store(d.next_cell + offset, next_cell, n);
    store(d.next_hidden + offset, gates[3] * tanh(next_cell), n);
  };
  for_each_vector(s.batch, s.hidden, step, 12);
}

inline void lstm_cell_gradient(const LstmSpec& s, const LstmGradientData& d) {
  const auto step = [=] VISOR_PORTABLE(Index row, Index unit, Index n) {
    const Index offset = row * s.hidden + unit, first_gate = 4 * row * s.hidden + unit;
    const float* gates = d.activated_gates + first_gate;
    const Real i = load(gates, n), f = load(gates + s.hidden, n);
    const Real g = load(gates + 2 * s.hidden, n), o = load(gates + 3 * s.hidden, n);
    const Real one = splat(1), tanh_cell = tanh(load(d.next_cell + offset, n));
    const Real dh = load(d.d_output + offset, n) + load(d.d_hidden + offset, n);
    const Real dc = load(d.d_cell + offset, n) + dh * o * (one - tanh_cell * tanh_cell);
    float* d_gates = d.d_gates + first_gate;
    store(d_gates, dc * g * i * (one - i), n);
    store(d_gates + s.hidden, dc * load(d.cell + offset, n) * f * (one - f), n);
    store(d_gates + 2 * s.hidden, dc * i * (one - g * g), n);
    store(d_gates + 3 * s.hidden, dh * tanh_cell * o * (one - o), n);
    store(d.d_cell + offset, dc * f, n);
  };
  for_each_vector(s.batch, s.hidden, step, 6);
}
