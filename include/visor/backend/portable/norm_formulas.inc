// Instance norm for one vector of channels. With z = (x - mean) / sqrt(variance + epsilon) and
// g = dy activation'(scale z + shift), the gradient is
//   dx = scale / sqrt(variance + epsilon) (g - mean(g) - z mean(g z)),  d shift = sum(g),  d scale = sum(g z).

struct ChannelNorm {
  Real mean, inverse_deviation, scale, shift;

  /// `statistics` is one image's [2, channels].
  VISOR_FORMULA static ChannelNorm at(const float* statistics, const float* scales, const float* shifts, Index channels,
                                      Index c, Index n) {
    return {load(statistics + c, n), load(statistics + channels + c, n),
            scales != nullptr ? load(scales + c, n) : splat(1), shifts != nullptr ? load(shifts + c, n) : splat(0)};
  }

  VISOR_FORMULA Real z(Real x) const { return (x - mean) * inverse_deviation; }
  VISOR_FORMULA Real y(const Activation& activation, Real x) const {
    return activate(activation, z(x) * scale + shift);
  }
  VISOR_FORMULA Real g(const Activation& activation, Real x, Real dy) const {
    return dy * activation_slope(activation, y(activation, x));
  }
  VISOR_FORMULA Real dx(const Activation& activation, Real x, Real dy, Real mean_g, Real mean_gz) const {
    return scale * inverse_deviation * (g(activation, x, dy) - mean_g - z(x) * mean_gz);
  }
};

/// The mean and the sum of squared deviations of some pixels. Raw squares would cancel on a flat frame.
struct Moments {
  float count;
  Real mean, squares;

  /// From sum(d) and sum(d^2) with d = x - pivot, where the pivot is one of the pixels.
  VISOR_FORMULA static Moments around(Real pivot, float count, Real sum, Real sum_of_squares) {
    const Real offset = sum / splat(count);
    return {count, pivot + offset, larger(sum_of_squares - sum * offset, splat(0))};
  }

  /// Chan's rule for the union of two sets.
  VISOR_FORMULA Moments merged(const Moments& other) const {
    if (other.count == 0) return *this;
    const float share = other.count / (count + other.count);
    const Real gap = other.mean - mean;
    return {count + other.count, mean + gap * splat(share), squares + other.squares + gap * splat(count * share) * gap};
  }

  VISOR_FORMULA Real inverse_deviation(float epsilon) const {
    return splat(1) / sqrt(squares / splat(count) + splat(epsilon));
  }
};
