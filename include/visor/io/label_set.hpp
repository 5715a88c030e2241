// Label pictures as people have them: grey ids, ids in one channel, a palette or colours. Each distinct pixel value is
// a class, and classes are numbered in the order of their values.
#pragma once

#include <set>

#include "visor/io/picture_set.hpp"

namespace visor::io {

/// The red, green and blue of pixel number i, 16 bits each.
VISOR_API std::uint64_t label_value(const Image& picture, Index i);

/// "7" for grey, and otherwise "7,0,0".
VISOR_API std::string label_name(std::uint64_t value);

/// One label picture for each frame of a PictureSet, found by its name.
class LabelSet {
 public:
  static constexpr Index max_classes = 256;

  static Result<LabelSet> open(const PictureSet& frames, const Path& frame_folder, const Path& folder);

  const PictureSet& pictures() const { return pictures_; }
  /// By class number.
  std::vector<std::string> class_names() const;

  /// Class numbers, row by row, at any size. Labels are never interpolated: each is that of the nearest pixel.
  Result<std::vector<float>> classes(Index i, Size2 size) const;

 private:
  static constexpr const char* smoothed_message =
      "the labels' edges are smoothed, so each blend of two classes would be a class; render labels without "
      "anti-aliasing, resize them by nearest neighbour, and save them without loss";

  static Status check_label(const Path& path, const Image& label, Size2 frame_size);

  /// Leaves `values` unchanged on failure, so that the labels after this one are judged fairly.
  static Status collect_values(const Image& label, std::set<std::uint64_t>& values);

  PictureSet pictures_;
  std::vector<std::uint64_t> values_;
};

}  // namespace visor::io

#ifdef VISOR_TRAINER_DEFINITIONS
#include <map>

#include "visor/io/diagnostics.hpp"
#include "visor/io/label_edges.hpp"

namespace visor::io {

VISOR_API std::uint64_t label_value(const Image& picture, Index i) {
  std::uint64_t value = 0;
  for (Index c = 3 * i; c < 3 * i + 3; ++c) value = value << 16U | picture.get_sample(c);
  return value;
}

VISOR_API std::string label_name(std::uint64_t value) {
  const std::uint64_t red = value >> 32U, green = value >> 16U & 0xFFFFU, blue = value & 0xFFFFU;
  return red == green && red == blue ? text(red) : text(red, ",", green, ",", blue);
}

namespace detail {

/// A name without its extension, or the ending that datasets add to a frame's or a label's name.
inline std::string label_key(const Path& relative) {
  std::string key = Path(relative).replace_extension().string();
  for (const std::string_view ending :
       {"_leftImg8bit", "_gtFine_labelIds", "_L", "_label", "_labels", "_mask", "_seg"}) {
    if (key.ends_with(ending)) return key.substr(0, key.size() - ending.size());
  }
  return key;
}

inline Result<std::vector<Path>> matching_labels(const PictureSet& frames, const Path& frame_folder,
                                                 const Path& folder) {
  std::multimap<std::string, Path> found;
  for (const Path& path : VISOR_TRY(list_pictures(folder)))
    found.emplace(label_key(path.lexically_relative(folder)), path);
  std::vector<Path> paths;
  ErrorList failures;
  for (Index i = 0; i < frames.size(); ++i) {
    const auto [first, last] = found.equal_range(label_key(frames.path(i).lexically_relative(frame_folder)));
    if (first == last) {
      failures.add(frames.path(i), error(ErrorCode::not_found, "no label of this name in ", folder));
    } else if (std::next(first) != last) {
      failures.add(frames.path(i), error(ErrorCode::invalid_data, "has two labels, ", first->second, " and ",
                                         std::next(first)->second));
    } else {
      paths.push_back(first->second);
    }
  }
  VISOR_TRY(failures.to_status());
  return paths;
}

}  // namespace detail

VISOR_API Result<LabelSet> LabelSet::open(const PictureSet& frames, const Path& frame_folder, const Path& folder) {
  if (is_within(folder, frame_folder))
    return error(ErrorCode::invalid_argument, folder, ": cannot be inside ", frame_folder,
                 ", where its labels would be taken for frames");
  LabelSet set;
  const std::vector<Path> paths = VISOR_TRY(detail::matching_labels(frames, frame_folder, folder));
  set.pictures_ = VISOR_TRY(PictureSet::open(paths));
  std::set<std::uint64_t> values;
  LabelEdges all_edges;
  LabelBlends all_blends;
  ErrorList failures;
  for (Index i = 0; i < frames.size(); ++i) {
    const auto label = VISOR_TRY(set.pictures_.load(i));
    Status status = check_label(paths[i], *label, frames.picture_size(i));
    if (status) status = collect_values(*label, values);
    if (status) {
      all_edges.add_image(*label);
      all_blends.add_image(*label);
    } else {
      failures.add(paths[i], status.error());
    }
  }
  VISOR_TRY(failures.to_status());
  if (all_edges.get_ramp_fraction(2) > 1.0 / 3) return error(ErrorCode::invalid_data, folder, ": ", smoothed_message);
  // A single such value may be a thin class, so it needs more evidence.
  const std::vector<LabelColor> blends = all_blends.find_blends();
  if (blends.size() > 1 || (blends.size() == 1 && all_edges.is_intermittent_mean(blends[0]))) {
    std::uint64_t value = 0;
    for (const int sample : blends[0]) value = value << 16U | static_cast<std::uint64_t>(sample);
    return error(ErrorCode::invalid_data, folder, ": the value ", label_name(value),
                 " occurs only in runs of 1 or 2 pixels between other values: ", smoothed_message);
  }
  set.values_.assign(values.begin(), values.end());
  return set;
}

VISOR_API std::vector<std::string> LabelSet::class_names() const {
  std::vector<std::string> names(values_.size());
  std::ranges::transform(values_, names.begin(), label_name);
  return names;
}

VISOR_API Result<std::vector<float>> LabelSet::classes(Index i, Size2 size) const {
  const auto picture = VISOR_TRY(pictures_.load(i));
  const auto [height, width] = picture->size;
  std::vector<float> numbers(size.height * size.width);
  for (Index k = 0; k < std::ssize(numbers); ++k) {
    const Index row = (2 * (k / size.width) + 1) * height / (2 * size.height);
    const Index column = (2 * (k % size.width) + 1) * width / (2 * size.width);
    const auto found = std::ranges::lower_bound(values_, label_value(*picture, row * width + column));
    numbers[k] = static_cast<float>(found - values_.begin());
  }
  return numbers;
}

VISOR_API Status LabelSet::check_label(const Path& path, const Image& label, Size2 frame_size) {
  if (label.size != frame_size)
    return error(ErrorCode::invalid_data, "the label is ", label.size, ", but its frame is ", frame_size);
  if (const std::string extension = lower_case_extension(path); extension.starts_with(".j"))
    return error(ErrorCode::unsupported, "JPEG changes pixel values, so it cannot hold labels; save them as PNG");
  LabelEdges edges;  // one image is weaker evidence than the set, so the thresholds are higher
  edges.add_image(label);
  return edges.get_ramp_fraction(8) > 0.5 ? error(ErrorCode::invalid_data, smoothed_message) : Status();
}

VISOR_API Status LabelSet::collect_values(const Image& label, std::set<std::uint64_t>& values) {
  std::set<std::uint64_t> merged = values;
  std::uint64_t previous = ~0ULL;
  for (Index pixel = 0; pixel < label.size.height * label.size.width; ++pixel) {
    const std::uint64_t value = label_value(label, pixel);
    if (value != std::exchange(previous, value)) merged.insert(value);
    if (std::ssize(merged) > max_classes)
      return error(ErrorCode::limit_exceeded, "the labels have over ", max_classes,
                   " distinct values; were they smoothed or resized?");
  }
  values = std::move(merged);
  return {};
}

}  // namespace visor::io
#endif
