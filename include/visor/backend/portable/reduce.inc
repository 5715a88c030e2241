// Sums, maxima and minima along an axis.

/// The neutral start of a reduction.
constexpr float reduction_start(Reduction reduction) {
  if (joining(reduction) == Reduction::sum) return 0;
  const float infinity = std::numeric_limits<float>::infinity();
  return reduction == Reduction::max || reduction == Reduction::argmax ? -infinity : infinity;
}

/// A sum, maximum or minimum so far, with one more element.
VISOR_FORMULA Real reduction_step(Reduction reduction, Real so_far, Real x) {
  if (reduction == Reduction::sum) return so_far + x;
  if (reduction == Reduction::sum_of_squares) return so_far + x * x;
  return reduction == Reduction::max || reduction == Reduction::argmax ? larger(so_far, x) : smaller(so_far, x);
}

/// Reduces `count` vectors that lie `stride` apart. argmax and argmin give the first of equals, or the first NaN.
VISOR_FORMULA Real reduce_vectors(Reduction reduction, const float* x, Index count, Index stride, Index n) {
  Real best = splat(reduction_start(reduction)), position = splat(0);
  if (reduction != Reduction::argmax && reduction != Reduction::argmin) {
    for (Index j = 0; j < count; ++j) best = reduction_step(reduction, best, load(x + j * stride, n));
    return best;
  }
  for (Index j = 0; j < count; ++j) {
    const Real next = reduction_step(reduction, best, load(x + j * stride, n));
    position = select(is_number(best), select(next == best, position, splat(static_cast<float>(j))), position);
    best = next;
  }
  return position;
}

/// The reduction kernel, with the lanes along the inner axis.
inline void reduce_columns(const ReduceSpec& s, const float* x, float* y) {
  const Index parts = s.parts();
  const auto column = [=] VISOR_PORTABLE(Index row, Index i, Index n) {
    const Index first = row % parts * s.run, count = std::min(s.run, s.x.length - first);
    const float* start = x + (row / parts * s.x.length + first) * s.x.inner + i;
    store(y + row * s.x.inner + i, reduce_vectors(s.reduction, start, count, s.x.inner, n), n);
  };
  for_each_vector(s.x.outer * parts, s.x.inner, column, s.run);
}
