// A trained network from pictures to pictures, ready for frames of any size. Goggles and styles are both such.
#pragma once

#include <optional>
#include <string>

#include "visor/io/map_frames.hpp"
#include "visor/ops/spatial.hpp"
#include "visor/tensor/images.hpp"
#include "visor/tensor/replay.hpp"
#include "visor/vision/translator.hpp"

namespace visor::vision {

class FrameTranslator {
 public:
  const Translator& generator() const { return *generator_; }
  Device get_device() const { return first_parameter_.defined() ? first_parameter_.device() : Device::cpu; }

  Status check_size(Size2 size) const {
    if (std::min(size.height, size.width) < Translator::min_size) {
      return error(ErrorCode::invalid_argument, "the picture is ", size, "; the model needs at least ",
                   Size2(Translator::min_size));
    }
    const Index max_pixels = generator_->max_pixels();
    if (size.height * size.width > max_pixels)
      return error(ErrorCode::limit_exceeded, "the picture is ", size, ", past this model's limit of ", max_pixels,
                   " pixels");
    return {};
  }

  /// [batch, height, width, 3] in [-1, 1] -> the same shape, on the model's device.
  Tensor operator()(const Tensor& frames) const {
    visor::detail::check_images(kind_, frames);
    const Size2 size(frames.size(1), frames.size(2));
    check_size(size).value();
    const NoGrad no_grad;
    return crop(generator_->forward(frames.to(get_device())), 0, 0, size);
  }
  Image operator()(const Image& frame) const { return to_image((*this)(to_tensor(frame))); }

  /// Translates a picture, a folder or a video; see io::map_frames. Returns the number of frames.
  Result<Index> apply(const Path& input, const Path& out, io::MapFramesOptions options = {}) const;

 protected:
  /// It runs on whichever device `generator` is on.
  FrameTranslator(const char* kind, std::shared_ptr<const Translator> generator)
      : kind_(kind), generator_(std::move(generator)) {
    if (const std::vector<Tensor> parameters = generator_->parameters(); !parameters.empty())
      first_parameter_ = parameters.front();
  }

 private:
  /// The forward pass at one frame size, as a CUDA graph, and the tensors that the graph reads and writes.
  struct Recording {
    Tensor input, output;
    Replay replay;
  };

  Image translate_frame(const Image& frame, std::optional<Recording>& recording) const;

  const char* kind_;
  std::shared_ptr<const Translator> generator_;
  Tensor first_parameter_;
};

}  // namespace visor::vision

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::vision {

VISOR_API Result<Index> FrameTranslator::apply(const Path& input, const Path& out, io::MapFramesOptions options) const {
  io::FrameSource source = VISOR_TRY(io::FrameSource::open(input, [this](Size2 size) { return check_size(size); }));
  options.made_by = text("visor ", kind_, " apply");
  std::optional<Recording> recording;
  return io::map_frames(source, out, [&](const Image& frame) { return translate_frame(frame, recording); }, options);
}

VISOR_API Image FrameTranslator::translate_frame(const Image& frame, std::optional<Recording>& recording) const {
  const Device device = get_device();
  if (device == Device::cpu) return (*this)(frame);
  const Tensor x = to_tensor(frame);
  if (!recording || recording->input.shape() != x.shape())
    recording.emplace(empty(x.shape(), device), empty(x.shape(), device), Replay());
  copy_(recording->input, x);
  recording->replay.run(device, [&] { copy_(recording->output, (*this)(recording->input)); });
  return to_image(recording->output);
}

}  // namespace visor::vision
#endif
