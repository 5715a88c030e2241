// exp, log, tanh, sin and pow of a Real, which is a vector of floats or one float.

VISOR_FORMULA Integers get_bits(Real x) { return __builtin_bit_cast(Integers, x); }
VISOR_FORMULA Real from_bits(Integers bits) { return __builtin_bit_cast(Real, bits); }

/// x = k ln 2 + r with |r| <= ln 2 / 2. Returns e^r - 1 by its Taylor series.
VISOR_FORMULA Real reduced_expm1(Real x, Integers& k) {
  const Real shifter = splat(0x1.8p23F);  // adding it rounds to a whole number, left in the low bits
  const Real shifted = multiply_add(x, splat(std::numbers::log2e_v<float>), shifter), whole = shifted - shifter;
  k = get_bits(shifted) - get_bits(shifter);
  // ln 2 in two parts, the first so short that its product with k is exact.
  const Real r = multiply_add(whole, splat(2.12194440e-4F), multiply_add(whole, splat(-0.693359375F), x));
  Real series = multiply_add(r, splat(1.F / 5040), splat(1.F / 720));
  series = multiply_add(series, r, splat(1.F / 120));
  series = multiply_add(series, r, splat(1.F / 24));
  series = multiply_add(series, r, splat(1.F / 6));
  series = multiply_add(series, r, splat(1.F / 2));
  return multiply_add(series, r * r, r);
}

VISOR_FORMULA Real power_of_two(Integers k) { return from_bits((k + 127) << 23); }
VISOR_FORMULA Real limit(Real x, float low, float high) {
  return select(x < splat(low), splat(low), select(splat(high) < x, splat(high), x));
}

[[gnu::noinline]] inline Real exp(Real x) {
  Integers k;
  const Real mantissa = reduced_expm1(limit(x, -105, 89), k) + splat(1);
  return mantissa * power_of_two(k >> 1) * power_of_two(k - (k >> 1));  // in two steps, to reach infinity and zero
}

/// tanh x = (e^2x - 1) / (e^2x + 1), through e^2x - 1 itself so that a small x keeps its digits.
[[gnu::noinline]] inline Real tanh(Real x) {
  Integers k;
  const Real small = reduced_expm1(limit(x + x, -20, 20), k), scale = power_of_two(k);
  const Real e = multiply_add(small, scale, scale - splat(1));
  return e / (e + splat(2));
}

/// x = 2^k m with m near 1, and ln m = 2 atanh(s) = 2 (s + s^3 / 3 + ...) for s = (m - 1) / (m + 1).
[[gnu::noinline]] inline Real log(Real x) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  constexpr std::int32_t root_of_half = 0x3F3504F3;
  const auto is_tiny = x < splat(0x1p-100F);  // so that a subnormal gets an exponent too
  const Integers bits = get_bits(select(is_tiny, limit(x, 0, 1) * splat(0x1p30F), x)) & 0x7FFFFFFF;
  const Integers k = (bits - root_of_half) >> 23;
  const Real m = from_bits(bits - k * (1 << 23)), s = (m - splat(1)) / (m + splat(1));
  Real series = multiply_add(s * s, splat(2.F / 9), splat(2.F / 7));
  series = multiply_add(series, s * s, splat(2.F / 5));
  series = multiply_add(series, s * s, splat(2.F / 3));
  const Real exponent = convert_to_real(k) - select(is_tiny, splat(30), splat(0));
  const Real y = multiply_add(exponent, splat(std::numbers::ln2_v<float>), multiply_add(series, s * s * s, s + s));
  return select(splat(0) < x, select(x < splat(infinity), y, x), select(x == splat(0), splat(-infinity), splat(NAN)));
}

/// ln u is exact for the rounded u = 1 + x, and x / (u - 1) undoes the rounding.
[[gnu::noinline]] inline Real log1p(Real x) {
  const Real u = x + splat(1);
  return select(u == splat(1), x, log(u) * select(u < splat(0x1p24F), x / (u - splat(1)), splat(1)));
}

[[gnu::noinline]] inline Real expm1(Real x) {
  Integers k;
  const Real small = reduced_expm1(limit(x, -20, 89), k), half = power_of_two(k - 1);  // 2^128 would be too large
  return splat(2) * multiply_add(small, half, half - splat(0.5F));
}

/// sin(x + quarters pi / 2). With x = k pi / 2 + r, it is the Taylor series of +-sin r or +-cos r.
[[gnu::noinline]] inline Real turned_sine(Real x, int quarters) {
  const Real shifter = splat(0x1.8p23F), near = limit(x, -1000, 1000);
  const Real shifted = multiply_add(near, splat(2 * std::numbers::inv_pi_v<float>), shifter);
  const Integers k = get_bits(shifted) + quarters;
  Real r = near;
  for (const float part : {1.5703125F, 4.837512969970703125e-4F, 7.54978995489e-8F})  // of pi / 2
    r = multiply_add(shifted - shifter, splat(-part), r);
  Real odd = splat(1.F / 362880), even = splat(1.F / 40320);
  for (const float term : {-1.F / 5040, 1.F / 120, -1.F / 6, 1.F}) odd = multiply_add(odd, r * r, splat(term));
  for (const float term : {-1.F / 720, 1.F / 24, -1.F / 2, 1.F}) even = multiply_add(even, r * r, splat(term));
  const Real y = select((k & 1) == 0, odd * r, even) * select((k & 2) == 0, splat(1), splat(-1));
  if (std::memcmp(&near, &x, sizeof x) == 0) return y;  // NOLINT(bugprone-suspicious-memory-comparison)
  float inputs[lanes], outputs[lanes];
  store(inputs, x);
  store(outputs, y);
  for (Index lane = 0; lane < lanes; ++lane) {  // a large x needs more digits of pi
    if (std::abs(inputs[lane]) > 1000) outputs[lane] = quarters == 0 ? std::sin(inputs[lane]) : std::cos(inputs[lane]);
  }
  return load(outputs);
}
VISOR_FORMULA Real sin(Real x) { return turned_sine(x, 0); }
VISOR_FORMULA Real cos(Real x) { return turned_sine(x, 1); }

/// p is the same in every lane. A whole p goes by squaring, which is exact where it can be and allows x < 0.
[[gnu::noinline]] inline Real pow(Real x, Real p) {
  float power = 0;
  store(&power, p, 1);
  if (!(std::abs(power) <= 0x1p30F) || static_cast<float>(static_cast<int>(power)) != power) return exp(p * log(x));
  Real y = splat(1), base = power < 0 ? y / x : x;
  for (int bits = std::abs(static_cast<int>(power)); bits > 0; bits /= 2, base *= base)
    y = bits % 2 == 1 ? y * base : y;
  return y;
}
