#pragma once

#include "visor/core/host.hpp"

#include "visor/core/schema.hpp"
#include "visor/nn/module.hpp"

namespace visor::vision {

/// Shows a discriminator some of the generator's earlier images, which reduces GAN oscillation
/// (Shrivastava et al. 2017).
class ImagePool {
 public:
  /// `shape` is one picture's [height, width, channels].
  ImagePool(Index capacity, Shape shape, Device device = Device::cpu);

  /// Until the pool is full, each picture of the batch is stored. After that, half of them are swapped in place for a
  /// stored one.
  void exchange_(const Tensor& batch, Rng& rng);

  /// False if a damaged checkpoint has been loaded into it.
  bool is_valid() const { return filled_.item() >= 0 && filled_.item() <= static_cast<float>(images_.size(0)); }
  StateDict state_dict() const;

 private:
  Tensor images_, filled_ = zeros({});
};

}  // namespace visor::vision

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::vision {

VISOR_API ImagePool::ImagePool(Index capacity, Shape shape, Device device) {
  shape.insert(0, capacity);
  images_ = zeros(shape, device);
}

VISOR_API void ImagePool::exchange_(const Tensor& batch, Rng& rng) {
  const Index capacity = images_.size(0);
  for (Index k = 0; k < batch.size(0) && capacity > 0; ++k) {
    const Tensor image = select(batch, 0, k);
    if (const auto filled = static_cast<Index>(filled_.item()); filled < capacity) {
      copy_(select(images_, 0, filled), image);
      fill_(filled_, static_cast<float>(filled + 1));
    } else if (rng.uniform() < 0.5F) {
      const Tensor slot = select(images_, 0, rng.below(capacity)), older = clone(slot);
      copy_(slot, image);
      copy_(image, older);
    }
  }
}

VISOR_API StateDict ImagePool::state_dict() const {
  return {{schema::vision_state::pool_images, images_}, {schema::vision_state::pool_size, filled_}};
}

}  // namespace visor::vision
#endif
