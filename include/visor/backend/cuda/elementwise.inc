// The launches that apply portable/'s formulas: element-wise maps, reductions and optimiser updates.

/// `formula_of` hands back f with as much as possible fixed at compile time.
template <Part part, class FormulaOf>
void map_part(const Formula& f, FormulaOf formula_of, const StridedLoop& loop, float* out, const float* a,
              const float* b, const float* c) {
  const Index last = loop.sizes.rank() - 1, width = loop.sizes[last];
  for_each_vector(loop.sizes.numel() / width, width, [=] VISOR_PORTABLE(Index row, Index column, Index n) {
    const auto read = [&](StridedLoop::Operand operand, const float* from) {
      return from == nullptr ? Real{}
                             : load(from + loop.offset(operand, row * width + column), n, loop.strides[operand][last]);
    };
    const Real result =
        evaluate_part<part>(formula_of(f), read(StridedLoop::a, a), read(StridedLoop::b, b), read(StridedLoop::c, c));
    store(out + loop.offset(StridedLoop::out, row * width + column), result, n, loop.strides[StridedLoop::out][last]);
  });
}

struct AnyFunction {
  constexpr const Formula& operator()(const Formula& f) const { return f; }  // NOLINT(*-ref-from-parameter)
};
template <Function function>
struct OneFunction {
  constexpr Formula operator()(const Formula& /*f*/) const { return {function}; }
};

inline void map(const Formula& f, Part part, const StridedLoop& loop, float* out, const float* a, const float* b,
                const float* c) {
  // Sums of gradients and copies are most of the traffic, and need few registers when compiled alone.
  if (part == Part::value && f.function == Function::add)
    return map_part<Part::value>(f, OneFunction<Function::add>(), loop, out, a, b, c);
  if (part == Part::value && f.function == Function::copy)
    return map_part<Part::value>(f, OneFunction<Function::copy>(), loop, out, a, b, c);
  if (part == Part::value) return map_part<Part::value>(f, AnyFunction(), loop, out, a, b, c);
  if (part == Part::gradient_a) return map_part<Part::gradient_a>(f, AnyFunction(), loop, out, a, b, c);
  map_part<Part::gradient_b>(f, AnyFunction(), loop, out, a, b, c);
}

struct ReduceFold {
  ReduceSpec s;
  const float* x;
  float* y;

  VISOR_FORMULA Real start() const { return splat(reduction_start(s.reduction)); }
  VISOR_FORMULA Real merge(Real a, Real b) const { return reduction_step(joining(s.reduction), a, b); }
  VISOR_FORMULA Real term(Index row, Index i, Index n, Index j) const {
    const Index position = row % s.parts() * s.run + j;
    return position < s.x.length
               ? reduction_step(s.reduction, start(),
                                load(x + (row / s.parts() * s.x.length + position) * s.x.inner + i, n))
               : start();
  }
  VISOR_FORMULA void finish(Index row, Index i, Index n, Real result) const {
    store(y + row * s.x.inner + i, result, n);
  }
};

inline void reduce(const ReduceSpec& s, const float* x, float* y) {
  const bool wants_position = s.reduction == Reduction::argmax || s.reduction == Reduction::argmin;
  if (wants_position || s.run <= 8) return reduce_columns(s, x, y);
  fold_vectors(s.x.outer * s.parts(), s.x.inner, s.run, ReduceFold{s, x, y});
}

/// As many parameters as fit in a launch's arguments, cut into chunks.
struct UpdateBatch {
  static constexpr Index capacity = 64, row = 1024, chunk = 8 * row;
  Index count = 0;
  std::array<UpdateSlot, capacity> slots = {};
  std::array<std::int32_t, capacity + 1> first_chunk = {};
};

inline void update_batch(const UpdateRule& rule, const UpdateBatch& batch, const float* learning_rate) {
  for_each_vector(batch.count, 1, [=] VISOR_PORTABLE(Index k, Index, Index) { *batch.slots[k].step += 1; });
  for_each_vector(batch.first_chunk[batch.count], UpdateBatch::row,
                  [=] VISOR_PORTABLE(Index chunk, Index column, Index) {
                    Index k = 0;
                    while (batch.first_chunk[k + 1] <= chunk) ++k;
                    const UpdateSlot slot = batch.slots[k];
                    const Index first = (chunk - batch.first_chunk[k]) * UpdateBatch::chunk;
                    const Index last = std::min(slot.size, first + UpdateBatch::chunk);
                    if (first + column >= last) return;
                    const auto constants = UpdateConstants::at(rule, *learning_rate, *slot.step);
                    for (Index i = first + column; i < last; i += UpdateBatch::row)
                      update_vector(rule, constants, slot, i, last - i);
                  });
}

inline void update(const UpdateRule& rule, std::span<const UpdateSlot> slots, const float* learning_rate) {
  UpdateBatch batch;
  for (const UpdateSlot& slot : slots) {
    batch.slots[batch.count] = slot;
    batch.first_chunk[batch.count + 1] =
        batch.first_chunk[batch.count] + static_cast<std::int32_t>(divide_up(slot.size, UpdateBatch::chunk));
    if (++batch.count < UpdateBatch::capacity && &slot != &slots.back()) continue;
    update_batch(rule, batch, learning_rate);
    batch.count = 0;
  }
}
