// A convolution is a list of products y[k] += w[j] x[i]. The chain rule turns each one into dx[i] += w[j] dy[k] and
// dw[j] += x[i] dy[k], so the three passes walk the same list.
#pragma once

#include <vector>

#include "visor/backend/reference/elementwise.hpp"

namespace visor::backend::reference {

/// Calls product(i, j, k) with the positions in x, w and y of every product.
template <class Product>
void for_each_product(const ConvSpec& s, const Product& product) {
  for (Index pixel = 0; pixel < s.output_pixels(); ++pixel) {
    const Pixel out = pixel_at(pixel, s.rows.out, s.columns.out);
    for (Index u = 0; u < s.rows.kernel; ++u) {
      for (Index v = 0; v < s.columns.kernel; ++v) {
        const Index row = source_position(s.rows.position(out.row, u), s.rows.in, s.border);
        const Index column = source_position(s.columns.position(out.column, v), s.columns.in, s.border);
        if (row < 0 || column < 0) continue;
        const Index x_pixel = (out.image * s.rows.in + row) * s.columns.in + column;
        for (Index o = 0; o < s.out_channels; ++o) {
          const Index w_tap = (o * s.rows.kernel + u) * s.columns.kernel + v;
          if (s.is_depthwise) product(x_pixel * s.in_channels + o, w_tap, pixel * s.out_channels + o);
          for (Index c = 0; c < s.in_channels && !s.is_depthwise; ++c) {
            product(x_pixel * s.in_channels + c, w_tap * s.in_channels + c, pixel * s.out_channels + o);
          }
        }
      }
    }
  }
}

inline ConvPlan prepare_conv(const ConvSpec& spec, ConvPass pass) { return {spec, pass}; }

/// Never called: the plan asks for no packed weights.
inline void pack_weights(const ConvPlan& /*plan*/, const float* /*weights*/, float* /*packed*/) {}

inline void conv(const ConvPlan& plan, const ConvData& data, const Scratch& /*scratch*/) {
  const ConvSpec& s = plan.spec;
  const auto times = [&data](Index first, Index second) { return double{data.first[first]} * data.second[second]; };
  std::vector<double> sums;
  if (plan.pass == ConvPass::forward) {
    sums.resize(s.output_pixels() * s.out_channels);
    for_each_product(s, [&](Index x, Index w, Index y) { sums[y] += times(x, w); });
  } else if (plan.pass == ConvPass::input_gradient) {
    sums.resize(s.input_size());
    for_each_product(s, [&](Index x, Index w, Index y) { sums[x] += times(y, w); });
  } else {
    sums.resize(s.weight_size());
    for_each_product(s, [&](Index x, Index w, Index y) { sums[w] += times(x, y); });
  }
  const Index channels = plan.pass == ConvPass::forward ? s.out_channels : s.in_channels;
  for (Index i = 0; i < std::ssize(sums); ++i) {
    const double bias = data.bias != nullptr ? data.bias[i % channels] : 0;
    data.result[i] = activate(data.activation, static_cast<float>(sums[i] + bias));
  }
}

}  // namespace visor::backend::reference
