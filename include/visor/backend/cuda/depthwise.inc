// Depthwise convolution. A thread takes one pixel's vector of channels, whose weights lie one patch apart.

inline void run_depthwise_forward(const ConvSpec& s, const ConvData& d) {
  for_each_vector(s.output_pixels(), s.out_channels, [=] VISOR_PORTABLE(Index pixel, Index c, Index n) {
    const Pixel out = pixel_at(pixel, s.rows.out, s.columns.out);
    Real sum = {};
    for (Index u = 0; u < s.rows.kernel; ++u) {
      for (Index v = 0; v < s.columns.kernel; ++v) {
        const Index row = s.rows.position(out.row, u), column = s.columns.position(out.column, v);
        if (row < 0 || row >= s.rows.in || column < 0 || column >= s.columns.in) continue;
        const Real x = load(d.first + ((out.image * s.rows.in + row) * s.columns.in + column) * s.in_channels + c, n);
        sum = sum + x * load(d.second + c * s.patch_size() + u * s.columns.kernel + v, n, s.patch_size());
      }
    }
    store(d.result + pixel * s.out_channels + c, sum, n);
  });
}

/// The output that reads `input` through tap k, or -1.
constexpr Index find_output(const WindowAxis& axis, Index input, Index k) {
  const Index distance = input - axis.position(0, k);
  return distance >= 0 && distance % axis.stride == 0 && distance / axis.stride < axis.out ? distance / axis.stride
                                                                                           : -1;
}

inline void run_depthwise_input_gradient(const ConvSpec& s, const ConvData& d) {
  for_each_vector(s.input_size() / s.in_channels, s.in_channels, [=] VISOR_PORTABLE(Index pixel, Index c, Index n) {
    const Pixel in = pixel_at(pixel, s.rows.in, s.columns.in);
    Real sum = {};
    for (Index u = 0; u < s.rows.kernel; ++u) {
      const Index i = find_output(s.rows, in.row, u);
      for (Index v = 0; v < s.columns.kernel && i >= 0; ++v) {
        const Index j = find_output(s.columns, in.column, v);
        if (j < 0) continue;
        const Real dy = load(d.first + ((in.image * s.rows.out + i) * s.columns.out + j) * s.out_channels + c, n);
        sum = sum + dy * load(d.second + c * s.patch_size() + u * s.columns.kernel + v, n, s.patch_size());
      }
    }
    store(d.result + pixel * s.in_channels + c, sum, n);
  });
}

/// dw[c, tap] = sum over pixels of x dy
struct DepthwiseWeightGradient {
  ConvSpec s;
  ConvData d;

  VISOR_FORMULA Real start() const { return {}; }
  VISOR_FORMULA Real merge(Real a, Real b) const { return a + b; }
  VISOR_FORMULA Real term(Index tap, Index c, Index n, Index pixel) const {
    const Pixel out = pixel_at(pixel, s.rows.out, s.columns.out);
    const Index row = s.rows.position(out.row, tap / s.columns.kernel);
    const Index column = s.columns.position(out.column, tap % s.columns.kernel);
    if (row < 0 || row >= s.rows.in || column < 0 || column >= s.columns.in) return {};
    return load(d.first + ((out.image * s.rows.in + row) * s.columns.in + column) * s.in_channels + c, n) *
           load(d.second + pixel * s.out_channels + c, n);
  }
  VISOR_FORMULA void finish(Index tap, Index c, Index n, Real sum) const {
    store(d.result + c * s.patch_size() + tap, sum, n, s.patch_size());
  }
};

inline void run_depthwise(const ConvSpec& s, ConvPass pass, const ConvData& data) {
  if (pass == ConvPass::forward) return run_depthwise_forward(s, data);
  if (pass == ConvPass::input_gradient) return run_depthwise_input_gradient(s, data);
  fold_vectors(s.patch_size(), s.out_channels, s.output_pixels(), DepthwiseWeightGradient{s, data});
}
