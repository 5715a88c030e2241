// The loops that apply portable/'s formulas: element-wise maps and reductions.

inline constexpr Index staged_floats = 512;

/// Calls copy(position in the run, offset in the operand, count) for each piece of a row among some elements.
template <class Copy>
VISOR_FORMULA void for_each_row(const StridedLoop& loop, StridedLoop::Operand operand, Range elements,
                                const Copy& copy) {
  const Index axis = loop.sizes.rank() - 1, width = loop.sizes[axis];
  const Index height = axis > 0 ? loop.sizes[axis - 1] : 1, row_stride = axis > 0 ? loop.strides[operand][axis - 1] : 0;
  for (Index at = elements.first; at < elements.last;) {
    Index column = at % width, start = loop.offset(operand, at - column);
    for (Index row = at / width % height; row < height && at < elements.last; ++row, start += row_stride, column = 0) {
      const Index count = std::min(width - column, elements.last - at);
      copy(at - elements.first, start + column * loop.strides[operand][axis], count);
      at += count;
    }
  }
}

/// Whether some elements of an operand lie side by side.
inline bool is_one_run(const StridedLoop& loop, StridedLoop::Operand operand, Range elements) {
  const Index axis = loop.sizes.rank() - 1, width = loop.sizes[axis];
  if (loop.strides[operand][axis] != 1) return false;
  return axis == 0 || elements.first % width + elements.size() <= width ||
         loop.strides[operand] == loop.sizes.dense_strides();
}

/// Dense floats: in place if they lie so already, and otherwise copied to `staging`, which has a vector to spare.
inline const float* dense_run(const StridedLoop& loop, StridedLoop::Operand operand, Range elements, const float* from,
                              float* staging) {
  if (is_one_run(loop, operand, elements)) return from + loop.offset(operand, elements.first);
  const Index stride = loop.strides[operand][loop.sizes.rank() - 1];
  for_each_row(loop, operand, elements, [=](Index at, Index offset, Index count) {
    if (stride == 0 || stride == 1) {
      for (Index i = 0; i < count; i += lanes)
        store(staging + at + i, stride == 0 ? splat(from[offset]) : load(from + offset + i, count - i));
    } else {
      for (Index i = 0; i < count; ++i) staging[at + i] = from[offset + i * stride];
    }
  });
  return staging;
}

inline void scatter_run(const StridedLoop& loop, Range elements, const float* staging, float* out) {
  const Index stride = loop.strides[StridedLoop::out][loop.sizes.rank() - 1];
  for_each_row(loop, StridedLoop::out, elements, [=](Index at, Index offset, Index count) {
    if (stride == 1) return copy_floats(staging + at, count, out + offset);
    for (Index i = 0; i < count; ++i) out[offset + i * stride] = staging[at + i];
  });
}

template <Part part>
void map_run(const Formula f, Index count, float* out, const float* a, const float* b, const float* c) {
  for (Index i = 0; i < count; i += lanes) {
    const Index n = count - i;
    store(out + i, evaluate_part<part>(f, load(a + i, n), load(b + i, n), load(c + i, n)), n);
  }
}

inline void map_with(decltype(&map_run<Part::value>) run, const Formula& f, const StridedLoop& loop, float* out,
                     const float* a, const float* b, const float* c) {
  const Index width = loop.sizes[loop.sizes.rank() - 1], total = loop.sizes.numel();
  const std::array<const float*, StridedLoop::operand_count> inputs = {nullptr, a, b, c};
  parallel_ranges(total, workers_for(total / 4 + 8 * total / width), [&](Index first, Index last, Index) {
    alignas(64) static constexpr std::array<float, staged_floats> unused{};
    alignas(64) float staging[StridedLoop::operand_count][staged_floats + lanes];
    for (Index count = 0; first < last; first += count) {
      count = std::min(staged_floats, last - first);
      if (width >= staged_floats / 2) count = std::min(count, width - first % width);  // short rows go together
      const Range elements = {first, first + count};
      std::array<const float*, StridedLoop::operand_count> runs{};
      for (const StridedLoop::Operand input : {StridedLoop::a, StridedLoop::b, StridedLoop::c}) {
        runs[input] =
            inputs[input] == nullptr ? unused.data() : dense_run(loop, input, elements, inputs[input], staging[input]);
      }
      const bool in_place = is_one_run(loop, StridedLoop::out, elements);
      run(f, count, in_place ? out + loop.offset(StridedLoop::out, first) : staging[StridedLoop::out],
          runs[StridedLoop::a], runs[StridedLoop::b], runs[StridedLoop::c]);
      if (!in_place) scatter_run(loop, elements, staging[StridedLoop::out], out);
    }
  });
}

/// Adjacent vectors, in several chains so that each step need not wait for the last.
template <Reduction reduction>
Real reduce_run(const float* x, Index vectors) {
  constexpr Index count = joining(reduction) == Reduction::sum ? 2 : 6;
  Real chains[count];
#pragma GCC unroll 6
  for (Real& chain : chains) chain = splat(reduction_start(reduction));
  Index j = 0;
  for (; j + count <= vectors; j += count) {
#pragma GCC unroll 6
    for (Index k = 0; k < count; ++k) chains[k] = reduction_step(reduction, chains[k], load(x + (j + k) * lanes));
  }
  for (; j < vectors; ++j) chains[0] = reduction_step(reduction, chains[0], load(x + j * lanes));
#pragma GCC unroll 6
  for (Index k = 1; k < count; ++k) chains[0] = reduction_step(joining(reduction), chains[0], chains[k]);
  return chains[0];
}

inline void reduce(const ReduceSpec& s, const float* x, float* y) {
  const Reduction of_values = s.reduction == Reduction::argmax   ? Reduction::max
                              : s.reduction == Reduction::argmin ? Reduction::min
                                                                 : s.reduction;
  if (s.x.inner > 1 || s.run < 2 * lanes) return reduce_columns(s, x, y);
  // The axis is the last one: put the lanes along it, then reduce the lanes and the left-over elements.
  const Index parts = s.parts();
  parallel_for(s.x.outer * parts, workers_for_floats(s.x.outer * s.x.length), [&](Index row, Index) {
    const Range run = Range::piece(row % parts, s.run, s.x.length);
    const float* start = x + row / parts * s.x.length + run.first;
    const Index vectors = run.size() / lanes, left_over = run.size() % lanes;
    float rest[lanes + 1];
    store(rest, of_values == Reduction::sum   ? reduce_run<Reduction::sum>(start, vectors)
                : of_values == Reduction::max ? reduce_run<Reduction::max>(start, vectors)
                : of_values == Reduction::min ? reduce_run<Reduction::min>(start, vectors)
                                              : reduce_run<Reduction::sum_of_squares>(start, vectors));
    rest[lanes] = reduce_vectors(of_values, start + vectors * lanes, left_over, 1, 1)[0];
    const float value = reduce_vectors(joining(of_values), rest, lanes + 1, 1, 1)[0];
    const auto is_it = [value](float each) { return each == value || std::isnan(each); };
    y[row] =
        of_values == s.reduction ? value : static_cast<float>(std::find_if(start, start + run.size(), is_it) - start);
  });
}
