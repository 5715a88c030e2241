// A trained segmenter, its file, and its score.
#pragma once

#include "visor/core/host.hpp"

#include "visor/core/schema.hpp"
#include "visor/io/label_set.hpp"
#include "visor/io/model_file.hpp"
#include "visor/tensor/images.hpp"
#include "visor/vision/deeplab.hpp"
#include "visor/vision/steady_networks.hpp"

namespace visor::vision {

/// The model's name in a run folder.
inline constexpr const char* segmenter_file_name = "segmenter.safetensors";

struct Segmenter {
  DeepLab network;
  std::vector<std::string> class_names;  ///< the labels' pixel values; see io::label_name
  Index working_pixels;                  ///< larger frames are shrunk to about this

  /// Scores at about a quarter of the working size.
  Tensor scores(const Tensor& images) const {
    return network(shrunk(images, shrink_factor(detail::get_image_size(images), working_pixels)));
  }
  /// The class number of each pixel, [batch, height, width].
  Tensor operator()(const Tensor& images) const {
    const NoGrad no_grad;
    return argmax(resize(scores(images.to(network.device())), detail::get_image_size(images)));
  }

  Status save(const Path& path, io::Metadata notes = {}) const;

  /// Frozen, and in evaluation mode.
  static Result<Segmenter> load(const Path& path, Device device = Device::cpu);
};

struct SegmenterReport {
  Index frames = 0;
  double pixel_accuracy = 0, mean_iou = 0;
  /// Intersection over union, for each class that the labels or the segmenter showed.
  std::map<std::string, double> iou = {};
};

/// Classes are matched by their pixel values. One that the segmenter never learnt scores 0.
VISOR_API Result<SegmenterReport> evaluate(const Segmenter& segmenter, const Path& images, const Path& label_folder);

}  // namespace visor::vision

#ifdef VISOR_TRAINER_DEFINITIONS
#include <sstream>

namespace visor::vision {

VISOR_API Status Segmenter::save(const Path& path, io::Metadata notes) const {
  for (const std::string& name : class_names)
    notes[schema::segmenter::classes] += text(notes[schema::segmenter::classes].empty() ? "" : " ", name);
  notes[schema::segmenter::working_pixels] = text(working_pixels);
  return io::write_model(path, schema::kind::segmenter, {network.state_dict(), notes});
}

VISOR_API Result<Segmenter> Segmenter::load(const Path& path, Device device) {
  VISOR_TRY(check_device(device));
  io::Safetensors file = VISOR_TRY(io::read_model(path, schema::kind::segmenter));
  std::vector<std::string> names;
  std::istringstream words(file.metadata[schema::segmenter::classes]);
  for (std::string name; words >> name;) names.push_back(name);
  const auto widest = file.tensors.find("backbone.4.0.weight");
  const Index width = widest != file.tensors.end() && widest->second.dim() == 4 ? widest->second.size(0) / 2 : 0;
  if (names.empty() || std::ssize(names) > io::LabelSet::max_classes || width < 1 ||
      widest->second.numel() != 36 * width * width)
    return error(ErrorCode::invalid_data, path, ": not a visor segmenter");
  const Index pixels =
      VISOR_TRY(io::add_path_context(path, io::metadata_number(file.metadata, schema::segmenter::working_pixels)));
  Segmenter segmenter = {DeepLab(std::ssize(names), width, Rng()), names, std::max<Index>(pixels, 1)};
  VISOR_TRY(io::add_path_context(path, segmenter.network.load_state_dict(file.tensors)));
  segmenter.network.to(device);
  segmenter.network.eval();
  segmenter.network.requires_grad_(false);
  return segmenter;
}

VISOR_API Result<SegmenterReport> evaluate(const Segmenter& segmenter, const Path& images, const Path& label_folder) {
  const io::PictureSet frames = VISOR_TRY(io::PictureSet::open_directory(images));
  const io::LabelSet labels = VISOR_TRY(io::LabelSet::open(frames, images, label_folder));
  const std::vector<std::string> names = labels.class_names(), &known = segmenter.class_names;
  if (std::find_first_of(names.begin(), names.end(), known.begin(), known.end()) == names.end())
    return error(ErrorCode::invalid_argument, label_folder, ": none of these labels, such as ", names.back(),
                 ", is one of the segmenter's, such as ", known.back());
  std::vector<double> confusion(names.size() * known.size());
  for (Index i = 0; i < frames.size(); ++i) {
    const std::vector<float> found = segmenter(to_tensor(*VISOR_TRY(frames.load(i)))).to_vector();
    const std::vector<float> truth = VISOR_TRY(labels.classes(i, frames.picture_size(i)));
    for (std::size_t k = 0; k < truth.size(); ++k)
      ++confusion[std::lround(truth[k]) * known.size() + std::lround(found[k])];
  }
  std::map<std::string, double> both, either;
  double pixels = 0;
  for (std::size_t k = 0; k < confusion.size(); ++k) {
    if (confusion[k] == 0) continue;
    const std::string &truth = names[k / known.size()], &found = known[k % known.size()];
    either[truth] += confusion[k];
    (truth == found ? both : either)[found] += confusion[k];
    pixels += confusion[k];
  }
  SegmenterReport report = {frames.size()};
  for (const auto& [name, count] : either) {
    report.iou[name] = both[name] / count;
    report.mean_iou += report.iou[name] / static_cast<double>(either.size());
    report.pixel_accuracy += both[name] / pixels;
  }
  return report;
}

}  // namespace visor::vision
#endif
