// A layer, one row of the output at a time. An input that needs padding or quantising goes through a band of a few
// rows, so the scratch memory does not grow with the image's height.

/// The input's pixel at a position of a padded and spaced axis, or -1 for a zero.
inline Index find_source(Index position, const WindowAxis& axis, Index spacing, Border border) {
  return position % spacing == 0 ? source_position(position / spacing, axis.in, border) : -1;
}

/// Writes one padded row. copy(first element of the image, count, target) converts some of the input.
template <class Input, class Copy>
void fill_band_row(const Layer& layer, Index position, Input zero, const Copy& copy, Input* target) {
  const ConvSpec& s = layer.spec;
  const Index row = find_source(position, s.rows, layer.spacing.height, s.border), width = layer.get_band_width();
  for (Index j = 0, run = 0; j < width; j += run, target += run * s.in_channels) {
    const Index column = find_source(j - s.columns.padding, s.columns, layer.spacing.width, s.border);
    const bool is_inside = layer.spacing.width == 1 && column >= 0 && column == j - s.columns.padding;
    run = is_inside ? std::min(s.columns.in - column, width - j) : 1;
    if (row < 0 || column < 0) {
      std::fill_n(target, run * s.in_channels, zero);
    } else {
      copy((row * s.columns.in + column) * s.in_channels, run * s.in_channels, target);
    }
  }
}

/// Calls body(index of the row's first output, patches) for each row of the output. Without a band, x is read in place.
template <class Input, class Copy, class Body>
void for_each_output_row(const Layer& layer, const Input* x, Input* band, Input zero, const Copy& copy,
                         const Body& body) {
  const ConvSpec& s = layer.spec;
  const Index pitch = (band != nullptr ? layer.get_band_width() : s.columns.in) * s.in_channels, span = s.rows.span();
  for (Index row = 0; row < s.batch * s.rows.out; ++row) {
    const Index i = row % s.rows.out, image_start = row / s.rows.out * s.rows.in * s.columns.in * s.in_channels;
    if (band != nullptr) {
      const Index kept_rows = i == 0 ? 0 : std::max<Index>(0, span - s.rows.stride);
      std::copy(band + (span - kept_rows) * pitch, band + span * pitch, band);
      const auto copy_from_image = [&](Index first, Index count, Input* to) { copy(image_start + first, count, to); };
      for (Index u = kept_rows; u < span; ++u)
        fill_band_row(layer, s.rows.position(i, 0) + u, zero, copy_from_image, band + u * pitch);
    }
    const Input* rows = band != nullptr ? band : x + image_start + i * s.rows.stride * pitch;
    body(row * s.columns.out * s.out_channels, Patches<Input>::from_rows(s, rows, pitch));
  }
}

/// Adds the bias and stores.
struct FloatStore {
  float* y;
  const float* bias;

  VISOR_FORMULA void operator()(Index i, Index channel, float sum) const {
    y[i] = bias != nullptr ? sum + bias[channel] : sum;
  }
};

/// A layer for which is_single_vector() holds. A program with no others then links neither the band nor the large tile.
[[gnu::noinline]] inline void run_float_linear(const Layer& layer, const ConvData& data) {
  const ConvSpec& s = layer.spec;
  multiply_pixel(Patches<float>{data.first, 0, s.in_channels, 1, 0, 1, 0}, 0, data.second, s.out_channels,
                 FloatStore{data.result, data.bias});
  activate_in_place(data.activation, data.result, s.out_channels);
}

[[gnu::noinline]] inline void run_float_conv(const Layer& layer, const ConvData& data, const Scratch& scratch) {
  const auto copy = [&data](Index first, Index count, float* to) { std::copy_n(data.first + first, count, to); };
  const auto compute_row = [&](Index start, const Patches<float>& patches) {
    float* y = data.result + start;
    multiply_row(layer.spec, patches, data.second, FloatStore{y, data.bias});
    activate_in_place(data.activation, y, layer.spec.columns.out * layer.spec.out_channels);
  };
  for_each_output_row(layer, data.first, layer.is_unpadded() ? nullptr : scratch.shared, 0.F, copy, compute_row);
}

/// level = round(x / step) + zero, within 0 to 255.
class Quantizer {
 public:
  explicit Quantizer(Quantization q) : gain_(1 / q.step), offset_(q.zero + 0.5F) {}

  VISOR_FORMULA std::uint8_t operator()(float x) const {
    const float level = multiply_add(x, gain_, offset_), positive = level > 0 ? level : 0;  // also for NaN
    return static_cast<std::uint8_t>(positive < 255 ? positive : 255);
  }

 private:
  float gain_, offset_;
};

[[gnu::noinline]] inline void run_quantized_conv(const QuantizedLayer& q, const QuantizedData& data,
                                                 const Scratch& scratch) {
  const ConvSpec& s = q.layer.spec;
  const auto* levels = static_cast<const std::uint8_t*>(data.x);
  float nan_flag = 0;  // 0 x is NaN unless x is finite
  const auto copy = [&](Index first, Index count, std::uint8_t* to) {
    if (q.input_storage != Storage::floats) return static_cast<void>(std::copy_n(levels + first, count, to));
    const Quantizer quantize(q.input);
    float flag = nan_flag;
    for (const float x : std::span(static_cast<const float*>(data.x) + first, static_cast<std::size_t>(count))) {
      flag = multiply_add(x, 0, flag);
      *to++ = quantize(x);
    }
    nan_flag = flag;
  };

  const bool stores_levels = q.output_storage == Storage::levels;
  const auto compute_row = [&](Index start, const Patches<std::uint8_t>& patches) {
    const auto store_result = [data, start, stores_levels, activation = q.activation, quantize = Quantizer(q.output)](
                                  Index i, Index channel, std::int32_t sum) __attribute__((always_inline)) {
      const float y =
          activate(activation, multiply_add(static_cast<float>(sum), data.scales[channel], data.offsets[channel]));
      if (stores_levels) {
        static_cast<std::uint8_t*>(data.y)[start + i] = quantize(y);
      } else {
        static_cast<float*>(data.y)[start + i] = y;
      }
    };
    multiply_row(s, patches, data.weights, store_result);
  };
  auto* band = q.needs_band() ? reinterpret_cast<std::uint8_t*>(scratch.shared) : nullptr;
  for_each_output_row(q.layer, levels, band, static_cast<std::uint8_t>(q.input.zero), copy, compute_row);

  const bool has_nan = nan_flag != 0 || (q.input_storage == Storage::levels && levels[s.input_size()] != 0);
  const Index output_size = s.output_pixels() * s.out_channels;
  if (stores_levels) static_cast<std::uint8_t*>(data.y)[output_size] = has_nan ? 1 : 0;
  if (!stores_levels && has_nan) std::fill_n(static_cast<float*>(data.y), output_size, NAN);
}
