// Teachers on disk, in ~/.cache/visor/teachers. A file can be deleted at any time; it is built again when needed.
#pragma once

#include "visor/core/host.hpp"

#include <ranges>

#include "visor/backend/device.hpp"
#include "visor/core/schema.hpp"
#include "visor/io/cache.hpp"
#include "visor/io/diagnostics.hpp"
#include "visor/train/settings.hpp"
#include "visor/vision/distill/teacher.hpp"

namespace visor::vision::distill {

/// A simulator, as far as its teacher depends on it.
struct TeacherInputs {
  WorkingFrames frames;
  Size2 size;
  std::optional<detail::Classes> labels;

  /// Equal keys give equal teachers. Raise schema::teacher::key_version whenever Teacher::build changes.
  std::string get_key(const TokenEncoder& encoder) const {
    const Device device = encoder.get_device();
    Index pixel_count = 0;
    for (Index i = 0; i < frames.count(); ++i) pixel_count += frames.size(i).height * frames.size(i).width;
    return text(schema::teacher::key_version, frames.pictures().fingerprint(), schema::teacher::key_pixels, pixel_count,
                schema::teacher::key_size, train::format_setting(size), schema::teacher::key_labels,
                labels ? labels->fingerprint : schema::teacher::key_no_labels, schema::teacher::key_weights,
                encoder.get_sha256(), "; ",
                device == Device::cuda ? schema::teacher::key_cuda : schema::teacher::key_cpu,
                name_of(backend::precision_of(device)));
  }
};

inline Result<Path> get_teacher_path(const std::string& key) {
  return VISOR_TRY(io::get_cache_directory()) / "visor" / "teachers" /
         text(io::crc32<io::castagnoli_polynomial>(key), ".safetensors");
}

inline bool is_cached(const std::string& key) {
  Result<Path> path = get_teacher_path(key);
  return path && io::path_exists(*path);
}

/// The local copy of DINOv2 that a cached teacher was built with; empty for the downloaded one.
inline Result<Path> read_cached_weights_path(const std::string& key) {
  return Path(
      VISOR_TRY(io::read_safetensors_header(VISOR_TRY(get_teacher_path(key)))).metadata[schema::teacher::weights_path]);
}

inline std::string compute_checksum(const StateDict& state) {
  return io::checksum(state | std::views::values | std::ranges::to<std::vector>());
}

inline Result<StateDict> read_cache_entry(const std::string& key) {
  const Path path = VISOR_TRY(get_teacher_path(key));
  io::Safetensors file = VISOR_TRY(io::read_model(path, schema::teacher::kind));
  if (file.metadata[schema::teacher::key] != key ||
      file.metadata[schema::teacher::checksum] != compute_checksum(file.tensors))
    return error(ErrorCode::invalid_data, path, ": damaged, or the teacher of another simulator");
  return file.tensors;
}

/// Training goes on without the cache, so a failure is only a warning.
inline void write_cache_entry(const std::string& key, const StateDict& state, const Path& weights_path = {}) {
  const io::Metadata metadata = {{schema::teacher::key, key},
                                 {schema::teacher::checksum, compute_checksum(state)},
                                 {schema::teacher::weights_path, weights_path.string()}};
  Result<Path> path = get_teacher_path(key);
  if (const Status saved = path ? io::write_model(*path, schema::teacher::kind, {state, metadata}) : path.error();
      !saved)
    io::print_warning("the teacher is not cached, so the next run builds it again: " + saved.error().message);
}

inline Result<Anchors> read_cached_anchors(const std::string& key) {
  const StateDict stored = VISOR_TRY(read_cache_entry(key));
  return Anchors{stored.at(schema::teacher::objects), stored.at(schema::teacher::colors),
                 stored.at(schema::teacher::values)};
}

inline Result<Teacher> read_cached_teacher(const std::string& key) {
  const StateDict stored = VISOR_TRY(read_cache_entry(key));
  const auto get_class_tensor = [&stored](const char* name) {
    return stored.at(text(schema::teacher::classes, ".", name));
  };
  const ClassColors classes = {get_class_tensor(schema::teacher::colors), get_class_tensor(schema::teacher::affinity),
                               get_class_tensor(schema::teacher::prior)};
  Teacher teacher = {classes,
                     LayoutDenoiser(classes.get_count()),
                     stored.at(schema::teacher::axes),
                     stored.at(schema::teacher::keys),
                     stored.at(schema::teacher::values),
                     stored.at(schema::teacher::sources),
                     stored.at(schema::teacher::thumbnails)};
  VISOR_TRY(copy_state(stored, teacher.state_dict()));
  return teacher;
}

/// The cached teacher, or else a new one, which is then cached. Of several processes, one builds and the rest wait.
inline Result<Teacher> load_or_build_teacher(const TeacherInputs& inputs, TokenEncoder& encoder) {
  const std::string key = inputs.get_key(encoder);
  Result<Path> path = get_teacher_path(key);
  const Result<io::File> lock = path ? io::lock_file(Path(*path).replace_extension(".lock")) : path.error();
  if (Result<Teacher> cached = read_cached_teacher(key)) {
    // A later verdict looks for DINOv2 where the entry says, so the entry follows a copy that has moved.
    if (VISOR_TRY(read_cached_weights_path(key)) != encoder.get_path())
      write_cache_entry(key, cached->state_dict(), encoder.get_path());
    return cached;
  }
  Teacher teacher =
      VISOR_TRY(Teacher::build(inputs.frames, inputs.size, inputs.labels ? &*inputs.labels : nullptr, encoder));
  write_cache_entry(key, teacher.state_dict(), encoder.get_path());
  return teacher;
}

}  // namespace visor::vision::distill
