// A convolution's bias and activation as a pass of their own, for algorithms that cannot apply them as they store.

inline void add_bias_and_activate(const ConvData& data, Index pixels, Index channels) {
  if (data.bias == nullptr && data.activation.kind == Activation::none) return;
  for_each_vector(pixels, channels, [=] VISOR_PORTABLE(Index pixel, Index c, Index n) {
    float* at = data.result + pixel * channels + c;
    store(at, activate(data.activation, load(at, n) + (data.bias != nullptr ? load(data.bias + c, n) : splat(0))), n);
  });
}
