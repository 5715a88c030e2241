// Winograd's F(4, 3) makes 4 outputs of a 3-tap filter g from 6 inputs d with 6 multiplications in place of 12:
//   y = A^T [(G g) * (B^T d)],  from evaluating polynomials at 0, 1, -1, 2, -2 and infinity.
// Applied along both axes, a 4x4 tile takes 36 in place of 144. Each map is linear, so its gradient is its transpose.

/// B^T
struct InputTransform {
  static constexpr int from = 6, to = 6;
  VISOR_FORMULA static void apply(const Real (&d)[6], Real (&v)[6]) {
    const Real two = splat(2), minus_two = splat(-2), four = splat(4), minus_four = splat(-4);
    const Real even = d[4] - d[2], odd = d[3] - d[1];
    const Real even4 = multiply_add(minus_four, d[2], d[4]), odd4 = multiply_add(minus_four, d[1], d[3]);
    v[0] = multiply_add(four, d[0] - d[2], even);
    v[1] = even4 + odd4;
    v[2] = even4 - odd4;
    v[3] = multiply_add(two, odd, even);
    v[4] = multiply_add(minus_two, odd, even);
    v[5] = multiply_add(minus_four, odd, d[5] - d[3]);
  }
};

/// B
struct InputTransformGradient {
  static constexpr int from = 6, to = 6;
  VISOR_FORMULA static void apply(const Real (&v)[6], Real (&d)[6]) {
    const Real even4 = v[1] + v[2], odd4 = v[1] - v[2], even = v[0] + v[3] + v[4];
    const Real odd = multiply_add(splat(-4), v[5], splat(2) * (v[3] - v[4]));
    d[0] = splat(4) * v[0];
    d[1] = splat(-4) * odd4 - odd;
    d[2] = splat(-4) * (even4 + v[0]) - even;
    d[3] = odd4 + odd - v[5];
    d[4] = even4 + even;
    d[5] = v[5];
  }
};

/// A^T
struct OutputTransform {
  static constexpr int from = 6, to = 4;
  VISOR_FORMULA static void apply(const Real (&m)[6], Real (&y)[4]) {
    const Real even1 = m[1] + m[2], odd1 = m[1] - m[2], even2 = m[3] + m[4], odd2 = m[3] - m[4];
    y[0] = m[0] + even1 + even2;
    y[1] = multiply_add(splat(2), odd2, odd1);
    y[2] = multiply_add(splat(4), even2, even1);
    y[3] = multiply_add(splat(8), odd2, odd1) + m[5];
  }
};

/// A
struct OutputTransformGradient {
  static constexpr int from = 4, to = 6;
  VISOR_FORMULA static void apply(const Real (&y)[4], Real (&m)[6]) {
    const Real even1 = y[0] + y[2], odd1 = y[1] + y[3];
    const Real even2 = multiply_add(splat(4), y[2], y[0]), half_odd2 = multiply_add(splat(4), y[3], y[1]);
    m[0] = y[0];
    m[1] = even1 + odd1;
    m[2] = even1 - odd1;
    m[3] = multiply_add(splat(2), half_odd2, even2);
    m[4] = multiply_add(splat(-2), half_odd2, even2);
    m[5] = y[3];
  }
};

/// G
struct FilterTransform {
  static constexpr int from = 3, to = 6;
  VISOR_FORMULA static void apply(const Real (&g)[3], Real (&u)[6]) {
    const Real even1 = splat(-1.F / 6) * (g[0] + g[2]);
    const Real even2 = multiply_add(splat(1.F / 24), g[0], splat(1.F / 6) * g[2]);
    u[0] = splat(1.F / 4) * g[0];
    u[1] = multiply_add(splat(-1.F / 6), g[1], even1);
    u[2] = multiply_add(splat(1.F / 6), g[1], even1);
    u[3] = multiply_add(splat(1.F / 12), g[1], even2);
    u[4] = multiply_add(splat(-1.F / 12), g[1], even2);
    u[5] = g[2];
  }
};

/// G^T
struct FilterTransformGradient {
  static constexpr int from = 6, to = 3;
  VISOR_FORMULA static void apply(const Real (&u)[6], Real (&g)[3]) {
    const Real even1 = splat(-1.F / 6) * (u[1] + u[2]), even2 = u[3] + u[4];
    g[0] = multiply_add(splat(1.F / 4), u[0], multiply_add(splat(1.F / 24), even2, even1));
    g[1] = multiply_add(splat(1.F / 6), u[2] - u[1], splat(1.F / 12) * (u[3] - u[4]));
    g[2] = multiply_add(splat(1.F / 6), even2, even1) + u[5];
  }
};

/// T x T^T for one vector of channels: read(i, j) gives x, and write(i, j, value) takes the result.
template <class T, class Read, class Write>
VISOR_FORMULA void transform_tile(const Read& read, const Write& write) {
  Real half[T::to][T::from];
#pragma GCC unroll 1
  for (int j = 0; j < T::from; ++j) {
    Real column[T::from], result[T::to];
#pragma GCC unroll 6
    for (int i = 0; i < T::from; ++i) column[i] = read(i, j);
    T::apply(column, result);
#pragma GCC unroll 6
    for (int i = 0; i < T::to; ++i) half[i][j] = result[i];
  }
#pragma GCC unroll 1
  for (int i = 0; i < T::to; ++i) {
    Real result[T::to];
    T::apply(half[i], result);
#pragma GCC unroll 6
    for (int j = 0; j < T::to; ++j) write(i, j, result[j]);
  }
}
