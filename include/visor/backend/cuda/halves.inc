// Operands in bf16, for cuDNN: two to a float's 32 bits, and counted in multiples of eight.

/// Tensor cores read eight bf16 channels at a time. Other layers multiply in tf32.
constexpr bool runs_in_bf16(const ConvSpec& s) {
  return s.precision == Precision::bf16 && s.in_channels % 8 == 0 && s.out_channels % 8 == 0;
}

template <class To, class From>
VISOR_FORMULA To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

inline void to_bf16(const float* floats, Index count, float* halves) {
  for_each_vector(count / 8, lanes, [=] VISOR_PORTABLE(Index i, Index, Index n) {
    const auto pair = [](float first, float second) {
      const auto top_half = [](float x) { return x == x ? (same_bits<std::uint32_t>(x) + 0x8000U) >> 16U : 0x7FC0U; };
      return same_bits<float>(top_half(first) | top_half(second) << 16U);
    };
    const Real a = load(floats + 8 * i, n), b = load(floats + 8 * i + 4, n);
    store(halves + 4 * i, {pair(a.x, a.y), pair(a.z, a.w), pair(b.x, b.y), pair(b.z, b.w)}, n);
  });
}

inline void from_bf16(const float* halves, Index count, float* floats) {
  for_each_vector(count / 8, lanes, [=] VISOR_PORTABLE(Index i, Index, Index n) {
    const auto first = [](float pair) { return same_bits<float>(same_bits<std::uint32_t>(pair) << 16U); };
    const auto second = [](float pair) { return same_bits<float>(same_bits<std::uint32_t>(pair) & 0xFFFF0000U); };
    const Real p = load(halves + 4 * i, n);
    store(floats + 8 * i, {first(p.x), second(p.x), first(p.y), second(p.y)}, n);
    store(floats + 8 * i + 4, {first(p.z), second(p.z), first(p.w), second(p.w)}, n);
  });
}
