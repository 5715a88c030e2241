// y = scale byte. An agent's pixels are stored and uploaded as bytes, and become floats here.

inline void widen(const std::uint8_t* bytes, Index count, float scale, float* y) {
  for_each_vector(1, count, [=] VISOR_PORTABLE(Index, Index i, Index n) {
    store(y + i, splat(scale) * load_bytes(bytes + i, n), n);
  });
}
