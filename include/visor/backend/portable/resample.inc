// y[i, j] = sum_{r, c} w(i, r) w(j, c) x[r, c]. The gradient is the same sum with the roles of (i, j) and (r, c)
// swapped.

/// The inputs that one output reads along an axis, and their weights. Inputs past the fourth have the fourth's weight.
struct Footprint {
  Range inputs;
  std::array<float, 4> weights;

  constexpr float weight(Index input) const {
    if (input < inputs.first || input >= inputs.last) return 0;
    return weights[std::min<Index>(input - inputs.first, 3)];
  }
  static constexpr Footprint make_uniform(Range inputs, float weight) {
    return {inputs, {weight, weight, weight, weight}};
  }
};

/// Keys' cubic with a = -3/4, around source = (o + 1/2) in / out - 1/2. The edge pixel repeats outside the image.
constexpr Footprint compute_bicubic_footprint(const WindowAxis& axis, Index o) {
  const Index scaled = (2 * o + 1) * axis.in - axis.out, left = divide_down(scaled, 2 * axis.out);
  const float fraction = static_cast<float>(scaled - left * 2 * axis.out) / static_cast<float>(2 * axis.out);
  Footprint result = {{std::max<Index>(0, left - 1), std::min(axis.in, left + 3)}, {}};
  for (Index tap = -1; tap <= 2; ++tap) {
    const float d = tap <= 0 ? fraction - static_cast<float>(tap) : static_cast<float>(tap) - fraction;
    const float weight = d <= 1 ? (1.25F * d - 2.25F) * d * d + 1 : -0.75F * (((d - 5) * d + 8) * d - 4);
    const Index input = std::max<Index>(0, std::min(left + tap, axis.in - 1));
    result.weights[input - result.inputs.first] += weight;
  }
  return result;
}

constexpr Footprint footprint(ResampleSpec::Filter filter, const WindowAxis& axis, Index o) {
  if (filter == ResampleSpec::nearest) return {{o * axis.in / axis.out, o * axis.in / axis.out + 1}, {1}};
  if (filter == ResampleSpec::bicubic) return compute_bicubic_footprint(axis, o);
  if (filter == ResampleSpec::bilinear) {  // pixel centres line up: source = (o + 1/2) in / out - 1/2
    const Index scaled = std::max<Index>(0, (2 * o + 1) * axis.in - axis.out), left = scaled / (2 * axis.out);
    if (left + 1 >= axis.in) return {{left, left + 1}, {1}};
    const float fraction = static_cast<float>(scaled % (2 * axis.out)) / static_cast<float>(2 * axis.out);
    return {{left, left + 2}, {1 - fraction, fraction}};
  }
  if (filter == ResampleSpec::window_mean) {  // padding counts as zeros
    const Index first = axis.position(o, 0);
    const float share = 1 / static_cast<float>(axis.kernel);
    return Footprint::make_uniform({std::max<Index>(first, 0), std::min(first + axis.kernel, axis.in)}, share);
  }
  const Range area = {o * axis.in / axis.out, divide_up((o + 1) * axis.in, axis.out)};
  return Footprint::make_uniform(area, 1 / static_cast<float>(area.size()));
}

/// A range that holds every output whose footprint has this input.
constexpr Range possible_readers(ResampleSpec::Filter filter, const WindowAxis& axis, Index input) {
  if (filter == ResampleSpec::window_mean) return axis.windows_over(input);
  const Index reach = filter == ResampleSpec::bicubic ? 3 : filter == ResampleSpec::bilinear ? 1 : 0;  // in half pixels
  return {std::max<Index>(0, (2 * input - reach) * axis.out / (2 * axis.in) - reach),
          std::min(axis.out, divide_up((2 * input + 2 + reach) * axis.out, 2 * axis.in))};
}

/// What one position of the result reads along an axis. The first few weights are kept, as they cost divisions.
template <bool gradient>
struct ResampleTaps {
  static constexpr Index kept = 6;
  Index position;
  Range sources;
  float weights[kept];

  VISOR_FORMULA float compute_weight(ResampleSpec::Filter filter, const WindowAxis& axis, Index source) const {
    return gradient ? footprint(filter, axis, source).weight(position)
                    : footprint(filter, axis, position).weight(source);
  }
  VISOR_FORMULA float weight(ResampleSpec::Filter filter, const WindowAxis& axis, Index source) const {
    return source - sources.first < kept ? weights[source - sources.first] : compute_weight(filter, axis, source);
  }
  VISOR_PORTABLE void find(ResampleSpec::Filter filter, const WindowAxis& axis, Index at) {
    position = at;
    sources = gradient ? possible_readers(filter, axis, at) : footprint(filter, axis, at).inputs;
    while (sources.size() > 0 && compute_weight(filter, axis, sources.first) == 0) ++sources.first;
    while (sources.size() > 0 && compute_weight(filter, axis, sources.last - 1) == 0) --sources.last;
    for (Index k = 0; k < kept && k < sources.size(); ++k) weights[k] = compute_weight(filter, axis, sources.first + k);
  }
};

/// A square of pixels shares its taps. A GPU wants a thread for each pixel instead.
template <bool gradient>
void resample_squares(const ResampleSpec& s, const float* from, float* to) {
  constexpr Index side = VISOR_SQUARE_SIDE;
  const Size2 in(s.rows.in, s.columns.in), out(s.rows.out, s.columns.out);
  const Size2 source = gradient ? out : in, target = gradient ? in : out;
  const Index down = divide_up(target.height, side), across = divide_up(target.width, side);
  const auto square = [=] VISOR_PORTABLE(Index number, Index c, Index n) {
    const Pixel at = pixel_at(number, down, across);
    const Range is = Range::piece(at.row, side, target.height), js = Range::piece(at.column, side, target.width);
    ResampleTaps<gradient> row, columns[side];
    for (Index j = js.first; j < js.last; ++j) columns[j - js.first].find(s.filter, s.columns, j);
    for (Index i = is.first; i < is.last; ++i) {
      row.find(s.filter, s.rows, i);
      for (Index j = js.first; j < js.last; ++j) {
        const ResampleTaps<gradient>& column = columns[j - js.first];
        Real sum = splat(0);
        for (Index u = row.sources.first; u < row.sources.last; ++u) {
          const float* line = from + (at.image * source.height + u) * source.width * s.channels + c;
          Real along = splat(0);
          for (Index v = column.sources.first; v < column.sources.last; ++v)
            along = along + splat(column.weight(s.filter, s.columns, v)) * load(line + v * s.channels, n);
          sum = sum + splat(row.weight(s.filter, s.rows, u)) * along;
        }
        store(to + ((at.image * target.height + i) * target.width + j) * s.channels + c, sum, n);
      }
    }
  };
  for_each_vector(s.batch * down * across, s.channels, square, 2 * side * side);
}

inline void resample(const ResampleSpec& s, const float* x, float* y) { resample_squares<false>(s, x, y); }
inline void resample_gradient(const ResampleSpec& s, const float* dy, float* dx) { resample_squares<true>(s, dy, dx); }
