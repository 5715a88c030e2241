#pragma once

#include "visor/io/pictures.hpp"
#include "visor/ops/spatial.hpp"
#include "visor/tensor/images.hpp"
#include "visor/train/options.hpp"
#include "visor/vision/style_network.hpp"

namespace visor::vision {

/// What keeps consecutive frames alike.
enum class Steady { none, flow, shift };

/// The defaults are the `small` preset.
struct StyleOptions {
  Path weights = {};  ///< the loss network's file
  GeneratorOptions network = {.width = 16, .blocks = 3};
  Index crop = 128;  ///< a multiple of 4; less is used if the frames are smaller
  Index batch = 2, steps = 3000;
  double lr = 2e-3;        ///< for the first half of the steps; it then falls to 0
  Index style_size = 256;  ///< the style picture's shorter side, which sets the size of the strokes
  /// Against a content weight of 1. The last three are on pixels in [-1, 1].
  float style_weight = 3, variation_weight = 0.2F, shift_weight = 15, flow_weight = 15;
  Steady steady = Steady::shift;
  Path flow = {};  ///< for Steady::flow, unless io::FlowSet::find can tell
  std::uint64_t seed = 0;
  Device device = Device::cpu;

  /// Johnson's sizes.
  static StyleOptions paper() {
    return {.network = StyleNetwork::paper_size, .crop = 256, .batch = 4, .steps = 40'000, .lr = 1e-3};
  }

  /// See train::OptionField.
  void fields(this auto& self, const auto& visit) {
    using Field = train::OptionField;
    visit(Field{.name = "steps",
                .setting = schema::setting::steps,
                .min_value = 1,
                .help = "Updates (small: 3000; paper: 40000)"},
          self.steps);
    visit(Field{.name = "crop",
                .setting = schema::setting::crop,
                .help = "Side of the training crops (small: 128; paper: 256)"},
          self.crop);
    visit(Field{.name = "batch",
                .setting = schema::setting::batch,
                .min_value = 1,
                .max_value = train::max_batch,
                .help = "Crops in a step (small: 2; paper: 4)"},
          self.batch);
    visit(Field{.name = "lr",
                .setting = schema::setting::lr,
                .min_value = train::min_lr,
                .help = "Learning rate (small: 0.002; paper: 0.001)"},
          self.lr);
    visit(Field{.name = "style_size",
                .setting = schema::setting::style_size,
                .help = "The style picture's shorter side; more gives larger strokes (default 256)"},
          self.style_size);
    visit(Field{.name = "style_weight",
                .setting = schema::setting::style_weight,
                .help = "Against a content weight of 1 (default 3)"},
          self.style_weight);
    visit(Field{.name = "variation_weight",
                .setting = schema::setting::variation,
                .help = "More gives a smoother picture (default 0.2)"},
          self.variation_weight);
    visit(Field{.name = "shift_weight"}, self.shift_weight);
    visit(Field{.name = "flow_weight"}, self.flow_weight);
    visit(Field{.name = "seed", .setting = schema::setting::seed}, self.seed);
  }

  Status check() const {
    if (crop < 32 || crop % 4 != 0)
      return error(ErrorCode::invalid_argument, "the crop must be a multiple of 4 and at least 32, found ", crop);
    VISOR_TRY(train::check_fields(*this));
    if (style_weight == 0)
      return error(ErrorCode::invalid_argument, "style_weight=0 would learn no style; it must be above 0");
    if (!flow.empty() && steady != Steady::flow)
      return error(ErrorCode::invalid_argument, "optical flow is used only by the flow loss");
    return check_device(device);
  }
};

/// A style's picture, resized so that its shorter side is `side`.
inline Result<Tensor> read_style_picture(const Path& path, Index side) {
  if (side < 32 || side > 2048)
    return error(ErrorCode::invalid_argument, "the style size must be 32 to 2048, found ", side);
  const Image picture = VISOR_TRY(io::read_picture(path));
  const Index shorter = std::min(picture.size.height, picture.size.width);
  const Size2 size(picture.size.height * side / shorter, picture.size.width * side / shorter);
  if (size.height * size.width > 1 << 23)
    return error(ErrorCode::limit_exceeded, path, ": at this style size the picture would be ", size,
                 ", past the limit of 2^23 pixels");
  return resize(to_tensor(picture), size, side < shorter ? Interpolation::area : Interpolation::bilinear);
}

}  // namespace visor::vision
