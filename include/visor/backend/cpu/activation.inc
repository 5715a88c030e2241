// A layer's activation, on outputs that are still in the cache.

inline void activate_in_place(const Activation activation, float* x, Index count) {
  for (Index i = 0; i < count; i += lanes) store(x + i, activate(activation, load(x + i, count - i)), count - i);
}
