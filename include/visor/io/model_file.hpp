// visor's own files are safetensors whose metadata says what they hold and in which version of the format.
#pragma once

#include "visor/core/host.hpp"

#include <cmath>
#include <string>

#include "visor/io/bytes.hpp"
#include "visor/io/migration.hpp"
#include "visor/io/safetensors.hpp"

namespace visor::io {

VISOR_API Status check_finite(const StateDict& tensors, bool allows_infinity = false);
/// Refuses NaN and infinity, so that a good file is never replaced by a useless one.
VISOR_API Status write_model(const Path& path, const std::string& kind, Safetensors contents);
/// A file of this kind, or one from another library, which has no kind. An older format is migrated.
VISOR_API Result<Safetensors> read_model(const Path& path, const std::string& kind);
/// Tells one set of tensors from another.
VISOR_API std::string checksum(const std::vector<Tensor>& tensors);
/// Any module's parameters, in a file that PyTorch's load_state_dict accepts.
VISOR_API Status save(const nn::Module& module, const Path& path);
/// Loads what save() or PyTorch wrote into a module of the same architecture.
VISOR_API Status load(const nn::Module& module, const Path& path);

#ifdef VISOR_DEFINITIONS
/// A graph's constant may be infinite, as a mask is. Freezing has checked the weights.
inline bool holds_graphs(const std::string& kind) {
  return kind == schema::kind::frozen || kind == schema::kind::pilot;
}

VISOR_API Status check_finite(const StateDict& tensors, bool allows_infinity) {
  for (const auto& [name, x] : tensors) {
    const std::vector<float> values = x.to_vector();
    if (!std::ranges::all_of(values, [=](float v) { return allows_infinity ? !std::isnan(v) : std::isfinite(v); })) {
      return error(ErrorCode::numerical_error, "tensor '", name, "' holds NaN or infinity");
    }
  }
  return {};
}

VISOR_API Status write_model(const Path& path, const std::string& kind, Safetensors contents) {
  if (const Status finite = check_finite(contents.tensors, holds_graphs(kind)); !finite)
    return error(path, ": not saved: ", finite.error());
  contents.metadata[schema::file::framework] = "pt";  // PyTorch's names and axis order
  contents.metadata[schema::file::kind] = kind;
  contents.metadata[schema::file::format_version] = text(format_version);
  return write_safetensors(path, contents);
}

VISOR_API Result<Safetensors> read_model(const Path& path, const std::string& kind) {
  const SafetensorsHeader header = VISOR_TRY(read_safetensors_header(path));
  VISOR_TRY(add_path_context(path, check_kind(header.metadata, kind)));
  constexpr Index max_foreign_bytes = Index{1} << 31;  // a language model, named by mistake, is not read whole
  if (const Index size = VISOR_TRY(io::file_size(path));
      size > max_foreign_bytes && !header.metadata.contains(schema::file::kind) && kind != schema::kind::module)
    return error(ErrorCode::limit_exceeded, path, ": not a visor file, and its ", size, " bytes are past the limit of ",
                 max_foreign_bytes);
  const bool keeps_dtypes = kind == schema::kind::module || holds_graphs(kind);
  Safetensors contents = VISOR_TRY(read_safetensors(path, {}, keeps_dtypes));
  VISOR_TRY(add_path_context(path, migrate_metadata(contents.metadata)));
  VISOR_TRY(add_path_context(path, check_finite(contents.tensors, holds_graphs(kind))));
  return contents;
}

VISOR_API std::string checksum(const std::vector<Tensor>& tensors) {
  std::string checksums;
  for (const Tensor& x : tensors) {
    const std::vector<float> values = x.to_vector();
    checksums += text(crc32<castagnoli_polynomial>({reinterpret_cast<const char*>(values.data()), 4 * values.size()}));
  }
  return text(schema::setting_text::tensor_checksum, crc32<castagnoli_polynomial>(checksums));
}

VISOR_API Status save(const nn::Module& module, const Path& path) {
  return write_model(path, schema::kind::module, {module.state_dict(), {}});
}

VISOR_API Status load(const nn::Module& module, const Path& path) {
  return add_path_context(path, module.load_state_dict(VISOR_TRY(read_model(path, schema::kind::module)).tensors));
}
#endif

}  // namespace visor::io
