// The class of each pixel of a set's frames, from label images or from a segmenter.
#pragma once

#include "visor/core/host.hpp"

#include <functional>
#include <memory>

#include "visor/core/schema.hpp"
#include "visor/vision/segmenter.hpp"

namespace visor::vision::detail {

/// The classes of a set's frames.
struct Classes {
  std::vector<std::string> names;
  std::string fingerprint;
  /// For frame i, which is this picture at the working size: class numbers [1, height, width].
  std::function<Result<Tensor>(Index i, const Tensor& picture)> of;

  static Result<Classes> labelled(const io::PictureSet& frames, const Path& frame_directory,
                                  const Path& label_directory) {
    const auto labels =
        std::make_shared<io::LabelSet>(VISOR_TRY(io::LabelSet::open(frames, frame_directory, label_directory)));
    if (labels->class_names().size() < 2)
      return error(ErrorCode::invalid_data, label_directory, ": every label pixel has the same value");
    return Classes{labels->class_names(), labels->pictures().fingerprint(),
                   [labels](Index i, const Tensor& x) -> Result<Tensor> {
                     return tensor(VISOR_TRY(labels->classes(i, get_image_size(x))), {1, x.size(1), x.size(2)});
                   }};
  }

  static Classes from_segmenter(const std::shared_ptr<const Segmenter>& segmenter) {
    return {segmenter->class_names,
            schema::setting_text::weights_prefix + io::checksum(segmenter->network.parameters()),
            [segmenter](Index, const Tensor& x) { return (*segmenter)(x).to(Device::cpu); }};
  }
};

}  // namespace visor::vision::detail
