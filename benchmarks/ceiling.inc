// Multiply-adds on registers alone, included once per instruction set.

template <Precision factors>
[[gnu::noinline]] float spin(Index rounds, float seed) {
  Real sums[registers * 3 / 4], factor = splat(seed);
  for (Real& sum : sums) sum = splat(seed += 1);
  for (Index round = 0; round < rounds; ++round) {
#pragma GCC unroll 24
    for (Real& sum : sums) {
      factor = in_register(factor);  // so that no product is reused
      sum = multiply_add_as<factors>(factor, factor, sum);
    }
  }
  for (const Real& sum : sums) factor += sum;
  return factor[0];
}

/// Prints {"precision": Gop/s} for each precision, the best of five tries on every thread.
template <Precision factors = Precision::fp32, std::size_t next = 0>
void print_ceilings() {
  constexpr Index rounds = 4'000'000;
  double seconds = INFINITY;
  for (int attempt = 0; attempt < 5 && (factors == Precision::fp32 || multiplies(factors)); ++attempt) {
    const train::Stopwatch watch;
    parallel_for(threads(), threads(), [](Index, Index) { benchmark::DoNotOptimize(spin<factors>(rounds, 0.5F)); });
    seconds = std::min(seconds, watch.seconds());
  }
  const Index operations = 2 * threads() * rounds * (registers * 3 / 4) * lanes * per_word(factors);
  std::println("{{\"{}\": {:.0f}}}", name_of(factors), static_cast<double>(operations) / seconds / 1e9);
  if constexpr (next < reduced_precisions.size()) print_ceilings<reduced_precisions[next], next + 1>();
}

inline const bool registered = (ceilings[name] = print_ceilings<>, true);
