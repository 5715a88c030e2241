// One LSTM step, unit by unit. LstmData states the formulas.
#pragma once

#include <cmath>

#include "visor/backend/kernels.hpp"

namespace visor::backend::reference {

/// The positions of one unit's four gates.
struct GatePositions {
  Index input, forget, candidate, output;

  GatePositions(const LstmSpec& s, Index unit)
      : input(unit / s.hidden * 4 * s.hidden + unit % s.hidden),
        forget(input + s.hidden),
        candidate(forget + s.hidden),
        output(candidate + s.hidden) {}
};

inline void lstm_cell(const LstmSpec& s, const LstmData& d) {
  float* gates = d.activated_gates;
  for (Index unit = 0; unit < s.batch * s.hidden; ++unit) {
    const GatePositions at(s, unit);
    for (const Index k : {at.input, at.forget, at.output})
      gates[k] = 1 / (1 + std::exp(-d.input_gates[k] - d.hidden_gates[k]));
    gates[at.candidate] = std::tanh(d.input_gates[at.candidate] + d.hidden_gates[at.candidate]);
    d.next_cell[unit] = gates[at.forget] * d.cell[unit] + gates[at.input] * gates[at.candidate];
    d.next_hidden[unit] = gates[at.output] * std::tanh(d.next_cell[unit]);
  }
}

/// sigmoid' = y (1 - y) and tanh' = 1 - y^2, from each gate's value y.
inline void lstm_cell_gradient(const LstmSpec& s, const LstmGradientData& d) {
  const float* gates = d.activated_gates;
  for (Index unit = 0; unit < s.batch * s.hidden; ++unit) {
    const GatePositions at(s, unit);
    const float dh = d.d_output[unit] + d.d_hidden[unit], tanh_cell = std::tanh(d.next_cell[unit]);
    const float dc = d.d_cell[unit] + dh * gates[at.output] * (1 - tanh_cell * tanh_cell);
    d.d_gates[at.input] = dc * gates[at.candidate];
    d.d_gates[at.forget] = dc * d.cell[unit];
    d.d_gates[at.output] = dh * tanh_cell;
    for (const Index k : {at.input, at.forget, at.output}) d.d_gates[k] *= gates[k] * (1 - gates[k]);
    d.d_gates[at.candidate] = dc * gates[at.input] * (1 - gates[at.candidate] * gates[at.candidate]);
    d.d_cell[unit] = dc * gates[at.forget];
  }
}

}  // namespace visor::backend::reference
