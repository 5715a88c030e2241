// Frames at the size that the default recipe trains at. Whole small frames teach more than crops of large ones.
#pragma once

#include <span>

#include "visor/io/picture_set.hpp"
#include "visor/tensor/images.hpp"
#include "visor/vision/data/augmentation.hpp"
#include "visor/vision/data/frame_selection.hpp"
#include "visor/vision/steady_networks.hpp"

namespace visor::vision {

/// A set's frames, each shrunk by a whole number.
class WorkingFrames {
 public:
  /// Shrinks now as many as fit in `cache_bytes`.
  static Result<WorkingFrames> of(io::PictureSet pictures, Index working_pixels,
                                  Index cache_bytes = io::PictureSet::default_cache_bytes) {
    WorkingFrames frames(std::move(pictures), working_pixels);
    for (Index i = 0; i < frames.count(); ++i) {
      cache_bytes -= 12 * frames.size(i).height * frames.size(i).width;
      if (cache_bytes < 0) break;
      frames.cache_.push_back(VISOR_TRY(frames.load(i)));
    }
    return frames;
  }

  const io::PictureSet& pictures() const { return pictures_; }
  Index working_pixels() const { return working_pixels_; }
  Index count() const { return pictures_.size(); }
  Size2 size(Index i) const { return get_working_size(pictures_.picture_size(i)); }
  Result<Tensor> load(Index i) const {
    if (i < std::ssize(cache_)) return cache_[i];
    return shrunk(to_tensor(*VISOR_TRY(pictures_.load(i))), shrink_factor(pictures_.picture_size(i), working_pixels_));
  }

  Result<Palette> palette(std::uint64_t seed) const {
    std::vector<Tensor> small(100);
    for (Index k = 0; k < std::ssize(small); ++k)
      small[k] = resize(VISOR_TRY(load(k * count() / std::ssize(small))), {20, 30}, Interpolation::nearest);
    return Palette(reshape(cat(small), {-1, 3}), Rng(seed));
  }

  /// The largest window, up to `max_size`, that fits every frame. Frames with a side under `min_side` are an error.
  Result<Size2> common_window(Size2 max_size, Index min_side) const {
    VISOR_TRY(pictures_.check_sizes([&](Size2 original) -> Status {
      const Size2 working = get_working_size(original);
      if (std::min(working.height, working.width) >= min_side) return {};
      return error(ErrorCode::invalid_argument, "the frame is ", working, " at the working size of ", working_pixels_,
                   " pixels, and must be at least ", Size2(min_side));
    }));
    for (Index i = 0; i < count(); ++i)
      max_size = {std::min(max_size.height, size(i).height), std::min(max_size.width, size(i).width)};
    return max_size;
  }

 private:
  WorkingFrames(io::PictureSet pictures, Index working_pixels)
      : pictures_(std::move(pictures)), working_pixels_(working_pixels) {}

  Size2 get_working_size(Size2 original) const {
    const Index factor = shrink_factor(original, working_pixels_);
    return {original.height / factor, original.width / factor};
  }

  io::PictureSet pictures_;
  Index working_pixels_;
  std::vector<Tensor> cache_;
};

/// `max_pixels`, or the pixels of the middle-sized frame if that has fewer.
inline Index working_pixels_for(const io::PictureSet& pictures, Index max_pixels) {
  std::vector<Index> pixels(pictures.size());
  for (Index i = 0; i < pictures.size(); ++i)
    pixels[i] = pictures.picture_size(i).height * pictures.picture_size(i).width;
  std::nth_element(pixels.begin(), pixels.begin() + pictures.size() / 2, pixels.end());
  return std::min(max_pixels, pixels[pictures.size() / 2]);
}

/// For a trainer whose window, at the working size, has sides up to `max_side`.
inline io::PictureSet drop_undersized_frames(const io::PictureSet& frames, Index max_side, Index working_pixels) {
  return drop_undersized_frames(frames, [=](Size2 size) {
    // The scale is exact: rounded as shrink_factor rounds it, a larger frame could count as the smaller.
    const auto area = static_cast<double>(size.height * size.width);
    const double scale = std::min(1.0, std::sqrt(static_cast<double>(working_pixels) / area));
    const auto get_side = [=](Index side) {
      return std::min<Index>(max_side, std::lround(scale * static_cast<double>(side)));
    };
    return Size2(get_side(size.height), get_side(size.width));
  });
}

inline Index window_start(float fraction, Index slack) {
  return static_cast<Index>(double{fraction} * static_cast<double>(slack + 1));
}

/// A window of an image, `down` and `across` of the way (0 to 1) through the room that it has.
inline Tensor window_at(const Tensor& image, float down, float across, Size2 size) {
  return crop(image, window_start(down, image.size(1) - size.height), window_start(across, image.size(2) - size.width),
              size);
}

/// The image, `factor` times as large about its middle row, and cut back to its size.
inline Tensor zoomed(const Tensor& image, float factor, float across) {
  const auto part = [&](int axis) { return static_cast<Index>(static_cast<float>(image.size(axis)) / factor); };
  return resize(window_at(image, 0.5F, across, {part(1), part(2)}), detail::get_image_size(image));
}

/// Of `count` frames from draw(), that whose chroma varies most. Many of a robot's frames are of a bare wall.
inline Result<Tensor> most_varied(Index count, const std::function<Result<Tensor>()>& draw) {
  Tensor best;
  float max_variance = -1;
  for (Index k = 0; k < count; ++k) {
    const Tensor frame = VISOR_TRY(draw());
    const float variance = sum(var(chroma(frame), {1, 2})).item();
    if (variance > max_variance) {
      max_variance = variance;
      best = frame;
    }
  }
  return best;
}

}  // namespace visor::vision
