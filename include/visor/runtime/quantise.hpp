// Lowers the precision of a stored network, and measures what that costs. This is the trainer's side.
#pragma once

#include "visor/core/host.hpp"

#include <ranges>

#include "visor/io/frame_source.hpp"
#include "visor/ops/spatial.hpp"
#include "visor/runtime/freeze.hpp"
#include "visor/runtime/pilot.hpp"
#include "visor/tensor/images.hpp"

namespace visor::runtime {

inline Frame frame_of(const Image& image) { return {image.bytes.data(), image.size.width, image.size.height}; }

/// Up to 256 frames, spread evenly over a picture folder or a video, and resized.
VISOR_API Result<std::vector<Image>> sample_frames(const Path& input, Size2 size);

/// The range of each layer's input. A frame's extremes are averaged over the frames, so an outlier does not widen it.
class Calibration {
 public:
  void operator()(Index node, std::span<const float> input) {
    const auto [low, high] = std::ranges::minmax(input);
    auto& [sum, extremes, count] = ranges_[node];
    sum = {sum.low + low, sum.high + high};
    extremes = {std::min(extremes.low, low), std::max(extremes.high, high)};
    ++count;
  }
  backend::Interval range(Index node) const {
    const auto found = ranges_.find(node);
    if (found == ranges_.end()) return {};
    const auto& [sum, extremes, count] = found->second;
    return keeps_extremes ? extremes : backend::Interval{sum.low / count, sum.high / count};
  }

  bool keeps_extremes = false;  ///< for vectors, where the mean of the extremes would clip half of the inputs

 private:
  struct Ranges {
    backend::Interval sum, extremes;
    float count = 0;
  };
  std::map<Index, Ranges> ranges_;
};

/// Sets the precision of the fp32 network `name` in a file. For int8 its weights become bytes.
VISOR_API Status lower_precision(io::Safetensors& file, const std::string& name, Precision precision,
                                 const Calibration& frames);

/// The image size that the network `name` of a file states.
VISOR_API Result<Size2> read_input_size(io::Safetensors& file, const std::string& name);

inline constexpr std::size_t min_calibration_inputs = 16;

/// How closely a pilot at reduced precision follows the one in fp32.
struct QuantizationMetrics {
  double psnr = INFINITY;    ///< of the goggles' view: 10 log10(255^2 / mean square error), in dB
  double same_commands = 1;  ///< the share of frames with the same action, or speeds within 5% of the limits

  static QuantizationMetrics required(Precision precision) {
    return precision == Precision::int8 ? QuantizationMetrics{35, 0.9} : QuantizationMetrics{45, 0.97};
  }

  /// An input is a Frame, or a vector of values.
  template <class Input>
  static QuantizationMetrics of(Pilot& exact, Pilot& reduced, const std::vector<Input>& inputs) {
    double squares = 0, same = 0;
    for (const Input& input : inputs) {
      const Decision a = exact.act(input), b = reduced.act(input);
      const Velocity limits = exact.spec().limits;
      same += a.fault == b.fault && a.action == b.action && std::abs(a.linear - b.linear) <= 0.05F * limits.linear &&
                      std::abs(a.angular - b.angular) <= 0.05F * limits.angular
                  ? 1
                  : 0;
      const Frame view = exact.view();
      for (Index i = 0; view.pixels != nullptr && i < view.bytes(); ++i)
        squares += std::pow(view.pixels[i] - reduced.view().pixels[i], 2) / static_cast<double>(view.bytes());
    }
    const auto count = static_cast<double>(inputs.size());
    return {10 * std::log10(255 * 255 * count / squares), same / count};
  }
};

struct Rounding {
  Precision precision = Precision::fp32;
  Path frames = {};  ///< the camera's own, as pictures or a video; needed for all but fp32
  std::vector<std::vector<float>> observations = {};  ///< in place of frames, for a policy that takes values
};

/// Lowers the precision of some `networks` of the pilot `exact`, which is also in `file`, and writes it to `path`.
/// Every other input calibrates, and the rest measure. A result that misses its tolerance is an error.
VISOR_API Result<QuantizationMetrics> quantize_pilot(Pilot exact, io::Safetensors file, const Path& path,
                                                     const std::vector<std::string>& networks, const Rounding& o);

#ifdef VISOR_TRAINER_DEFINITIONS
namespace detail {

/// Replaces a weight by its scales, one for each index along `axis`, and by its bytes.
inline void quantise_weight(io::Safetensors& file, const std::string& name, Index axis) {
  const Tensor w = file.tensors.at(name);
  const Index channels = w.size(axis), each = w.numel() / channels;
  Shape shape;
  for (Index k = 0; k < w.dim(); ++k) shape.push_back(k == axis ? channels : 1);
  const Tensor scales = generate(shape, [&, k = Index{0}]() mutable {
    return backend::int8_scale(w.read() + k++ * (axis == 0 ? each : 1), each, axis == 0 ? 1 : channels);
  });
  std::string bytes;
  for (const float level : (w / scales).to_vector()) bytes += static_cast<char>(std::lround(level));
  file.raw[name] = io::Raw::owning(std::move(bytes));
  file.tensors[name] = scales;
}

}  // namespace detail

VISOR_API Result<std::vector<Image>> sample_frames(const Path& input, Size2 size) {
  std::vector<Image> frames;
  Index stride = 1;
  io::FrameSource source = VISOR_TRY(io::FrameSource::open(input, [](Size2) { return Status(); }, 0));
  VISOR_TRY(source.for_each([&](Index number, const Image& frame) -> Status {
    if (number % stride != 0) return {};
    if (frames.size() == 256) {
      for (std::size_t k = 1; k < 128; ++k) frames[k] = std::move(frames[2 * k]);
      frames.resize(128);
      stride *= 2;
    }
    frames.push_back(to_image(resize(to_tensor(frame), size, Interpolation::area)));
    return {};
  }));
  if (frames.size() < min_calibration_inputs)
    return error(ErrorCode::invalid_argument, input, ": expected at least ", min_calibration_inputs, " frames, found ",
                 frames.size());
  return frames;
}

VISOR_API Status lower_precision(io::Safetensors& file, const std::string& name, Precision precision,
                                 const Calibration& frames) {
  file.metadata[name + schema::network::precision] = name_of(precision);
  if (precision != Precision::int8) return {};
  const Graph graph = VISOR_TRY(read_stored_graph(file, name));
  Calibration example;  // the ranges take in the stored example's, so that the check on loading clips nothing
  Network network = VISOR_TRY(Network::of(graph, {.threads = threads()}));
  network.watch(std::ref(example));
  run_example(network.get_plan());

  std::vector<float> ranges;
  for (Index i = 0; i < std::ssize(graph.nodes); ++i) {
    const graph::Node& node = graph.nodes[i];
    const backend::Interval a = frames.range(i), b = example.range(i);
    ranges.insert(ranges.end(), {std::min(a.low, b.low), std::max(a.high, b.high)});
    if (!is_layer(node.op)) continue;
    const std::string weight = text(name, ".", node.inputs[1]);
    if (file.raw.contains(weight) || file.tensors.at(weight).numel() < backend::min_weights_to_round) continue;
    detail::quantise_weight(file, weight, std::holds_alternative<graph::ConvTranspose2d>(node.op) ? 3 : 0);
  }
  file.metadata[name + schema::network::graph] = serialize_graph(graph);
  file.tensors[name + schema::network::ranges] = tensor(ranges, {std::ssize(graph.nodes), 2});
  return {};
}

VISOR_API Result<Size2> read_input_size(io::Safetensors& file, const std::string& name) {
  const Graph graph = VISOR_TRY(graph::parse_graph(file.metadata[name + schema::network::graph]));
  return graph::get_image_size(graph.find_op<graph::Input>(0)->shape);
}

namespace detail {

/// Frames that have `size` after the crop, without those that would stop the pilot: they would
/// calibrate nothing, and agree at any precision.
inline Result<std::vector<Image>> read_calibration_frames(const Path& input, Size2 size, const Margins& crop) {
  const auto before_crop = [](Index side, float cut) {
    return std::min<Index>(std::lround(static_cast<float>(side) / std::max(1 - cut, 0.25F)), Frame::max_side);
  };
  std::vector<Image> frames = VISOR_TRY(sample_frames(
      input, {before_crop(size.height, crop.top + crop.bottom), before_crop(size.width, crop.left + crop.right)}));
  std::erase_if(frames,
                [&crop](const Image& frame) { return Watchdog().check_frame(frame_of(frame), crop) != nullptr; });
  if (frames.size() < min_calibration_inputs)
    return error(ErrorCode::invalid_argument, input, ": expected at least ", min_calibration_inputs,
                 " frames that are not blank or sheared, found ", frames.size());
  return frames;
}

/// Returns the worst result of the kernels that could run the pilot, which differ in the layers that they round.
template <class Input>
Result<QuantizationMetrics> calibrate_and_measure(Pilot& exact, io::Safetensors file, const Path& path,
                                                  const std::vector<std::string>& networks, Precision precision,
                                                  const std::vector<Input>& inputs) {
  std::vector<Input> test_inputs;
  std::map<std::string, Calibration> calibrations;
  exact.watch(std::ref(calibrations[schema::frozen::goggles]), std::ref(calibrations[schema::frozen::policy]));
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    if (k % 2 == 1) test_inputs.push_back(inputs[k]);
    if (k % 2 == 0 && precision == Precision::int8) exact.act(inputs[k]);
  }
  exact.watch({}, {});

  for (const std::string& name : networks) {
    calibrations[name].keeps_extremes = !exact.takes_frames();
    VISOR_TRY(lower_precision(file, name, precision, calibrations[name]));
  }
  VISOR_TRY(write_frozen(path, schema::kind::pilot, std::move(file)));
  std::vector<Options> variants = {{.threads = threads()}, {.threads = threads(), .low_memory = true}};
  if (precision == Precision::int8) variants.push_back({.emulates_microcontroller = true});
  QuantizationMetrics min_metrics;
  const std::vector<std::uint8_t> bytes = VISOR_TRY(StoredModel::read_bytes(path.c_str()));
  for (const Options& options : variants) {
    Result<Pilot> reduced = Pilot::load(bytes, options, false);
    if (!reduced) return error("at ", name_of(precision), " ", reduced.error(), "; choose a finer precision");
    exact.reset();
    const QuantizationMetrics metrics = QuantizationMetrics::of(exact, *reduced, test_inputs);
    min_metrics = {std::min(min_metrics.psnr, metrics.psnr),
                   std::min(min_metrics.same_commands, metrics.same_commands)};
  }
  return min_metrics;
}

inline Status check_rounding(const Pilot& pilot, const Rounding& o) {
  if (o.precision == Precision::tf32)
    return error(ErrorCode::unsupported, "tf32 is for CUDA, and a pilot runs on the CPU");
  if (pilot.has_extra_inputs())
    return error(ErrorCode::unsupported, "only a pilot with one input can have a reduced precision");
  if (pilot.takes_frames() && o.frames.empty())
    return error(ErrorCode::invalid_argument, name_of(o.precision),
                 " needs some of the camera's frames, to check the result on");
  if (!pilot.takes_frames() && (!o.frames.empty() || o.observations.size() < min_calibration_inputs))
    return error(ErrorCode::invalid_argument, "this pilot takes values, so ", name_of(o.precision), " needs at least ",
                 min_calibration_inputs, " observations, and no frames");
  const Index value_count = pilot.get_inputs()[0].type.shape.numel() / pilot.spec().frames;
  for (const std::vector<float>& values : o.observations) {
    if (pilot.takes_frames() || std::ssize(values) != value_count || Watchdog::check_values(values) != nullptr)
      return error(ErrorCode::invalid_argument, "an observation of ", values.size(),
                   " values does not fit the policy, which takes ",
                   pilot.takes_frames() ? "frames" : text(value_count, " finite values"));
  }
  // A microcontroller's int8 kernels run on any processor.
  const Status is_supported = o.precision == Precision::int8 ? Status() : check_precision(Device::cpu, o.precision);
  if (!is_supported)
    return error(is_supported.error(), ", so the result cannot be checked here; pack on a machine that has it");
  return {};
}

}  // namespace detail

VISOR_API Result<QuantizationMetrics> quantize_pilot(Pilot exact, io::Safetensors file, const Path& path,
                                                     const std::vector<std::string>& networks, const Rounding& o) {
  if (o.precision == Precision::fp32) return QuantizationMetrics();
  VISOR_TRY(detail::check_rounding(exact, o));
  QuantizationMetrics actual;
  if (exact.takes_frames()) {
    const Size2 size = VISOR_TRY(read_input_size(file, networks.front()));
    const std::vector<Image> images = VISOR_TRY(detail::read_calibration_frames(o.frames, size, exact.spec().crop));
    const auto frames = std::vector(std::from_range, images | std::views::transform(frame_of));
    actual = VISOR_TRY(detail::calibrate_and_measure(exact, std::move(file), path, networks, o.precision, frames));
  } else {
    actual =
        VISOR_TRY(detail::calibrate_and_measure(exact, std::move(file), path, networks, o.precision, o.observations));
  }
  const QuantizationMetrics needed = QuantizationMetrics::required(o.precision);
  if (actual.psnr < needed.psnr)
    return error(ErrorCode::numerical_error, "at ", name_of(o.precision), " the goggles are within ",
                 std::floor(10 * actual.psnr) / 10, " dB of fp32, and need ", needed.psnr,
                 "; choose a finer precision");
  if (actual.same_commands < needed.same_commands)
    return error(ErrorCode::numerical_error, "at ", name_of(o.precision), " only ",
                 std::floor(100 * actual.same_commands), "% of the frames give fp32's command, and ",
                 100 * needed.same_commands, "% must; choose a finer precision");
  return actual;
}
#endif

}  // namespace visor::runtime
