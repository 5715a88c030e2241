#pragma once

#include "visor/core/host.hpp"

#include "visor/core/schema.hpp"
#include "visor/nn/layers.hpp"

namespace visor::vision {

/// The defaults are the paper's.
struct GeneratorOptions {
  Index width = 64;  ///< channels of the first layer; the residual blocks have four times as many
  Index blocks = 9;
};

/// A network from pictures to pictures: [batch, height, width, 3], RGB in [-1, 1].
class Translator : public nn::Module {
 public:
  static constexpr Index min_size = 8;

  const GeneratorOptions& options() const { return options_; }
  /// Its network sees larger frames shrunk to about this; 0 if it never shrinks them.
  virtual Index working_pixels() const { return 0; }
  /// The largest frame, whose activations then take about 10 GB.
  virtual Index max_pixels() const = 0;

 protected:
  explicit Translator(const GeneratorOptions& o) : options_(o) {
    require(o.width > 0 && o.blocks >= 0, "a generator cannot have width ", o.width, " and ", o.blocks, " blocks");
  }

 private:
  GeneratorOptions options_;
};

namespace detail {

/// A convolution followed by instance norm. The norm removes any constant, so the convolution's bias can have no
/// effect and no gradient; it is kept for the checkpoints' sake, but never added.
inline Tensor normed(const nn::Conv2d& conv, const Tensor& x, const NormOptions& norm) {
  return instance_norm(conv2d(x, conv.weight, {}, conv.options), norm);
}
inline Tensor normed(const nn::ConvTranspose2d& conv, const Tensor& x, const NormOptions& norm) {
  return instance_norm(conv_transpose2d(x, conv.weight, {}, conv.options), norm);
}

/// Weights N(0, 0.02^2) and biases 0.
inline void initialise_as_cyclegan(const nn::Module& network, Rng rng) {
  for (const nn::NamedParameter& parameter : network.named_parameters()) {
    if (parameter.is_kernel) {
      nn::init::normal_(parameter.value, 0, 0.02F, rng);
    } else {
      nn::init::zeros_(parameter.value);
    }
  }
}

/// The stored description of a generator's size.
inline std::string format_generator_setting(const GeneratorOptions& size) {
  return text(schema::setting_text::width_prefix, size.width, ", ", size.blocks, schema::setting_text::blocks_suffix);
}

inline Size2 get_image_size(const Tensor& images) { return {images.size(1), images.size(2)}; }

}  // namespace detail
}  // namespace visor::vision
