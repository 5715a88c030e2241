// The safetensors format: 8 bytes of header length, a JSON header that names and places each tensor, then the data.
#pragma once

#include <charconv>
#include <map>
#include <string>
#include <vector>

#include "visor/core/dtype.hpp"
#include "visor/core/schema.hpp"
#include "visor/core/shape.hpp"
#include "visor/io/bytes.hpp"

namespace visor::io {

static_assert(std::endian::native == std::endian::little, "safetensors data is little-endian");

using Metadata = std::map<std::string, std::string>;

struct TensorEntry {
  std::string name, type;
  Shape shape;                    ///< axes beyond Shape::max_rank are merged into the last
  Index offset, bytes;            ///< from the start of the file
  std::vector<Index> sizes = {};  ///< of every axis
};

struct SafetensorsHeader {
  std::vector<TensorEntry> entries;  ///< in the file's order
  Metadata metadata;
};

/// The bytes up to the end of the header, from the file's first nine.
VISOR_API Result<Index> safetensors_header_size(std::string_view start);
/// `start` is the header and perhaps more. Checks every size and offset against the file's `size`.
VISOR_API Result<SafetensorsHeader> parse_safetensors_header(std::string_view start, Index size);

/// Raise this when a stored field changes its meaning, and bring older files up to date in migration.hpp.
inline constexpr Index format_version = 2;

/// The format's name of each DType.
inline constexpr std::array<std::string_view, dtype_names.size()> stored_type_names = {"F32", "F16", "BF16", "U8",
                                                                                       "I32", "I64", "BOOL"};

inline std::optional<DType> find_dtype(std::string_view stored_type) {
  const auto* const name = std::ranges::find(stored_type_names, stored_type);
  if (name == stored_type_names.end()) return {};
  return static_cast<DType>(name - stored_type_names.begin());
}

inline Result<Index> metadata_number(const Metadata& metadata, const std::string& key) {
  const auto found = metadata.find(key);
  if (found == metadata.end()) return error(ErrorCode::invalid_data, "the metadata has no '", key, "'");
  const std::string& digits = found->second;
  Index number = 0;
  const auto [end, error_code] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error_code != std::errc() || end != digits.data() + digits.size() || number < 0) {
    return error(ErrorCode::invalid_data, "the metadata's '", key, "' is not a count");
  }
  return number;
}

/// Passes a file of this kind, or one from another library, which has no kind.
inline Status check_kind(const Metadata& metadata, const std::string& kind) {
  const auto found = metadata.find(schema::file::kind);
  if (found == metadata.end()) return {};
  if (found->second != kind)
    return error(ErrorCode::invalid_argument, "expected a ", kind, " file, found a ", found->second, " file");
  const Index stored = VISOR_TRY(metadata_number(metadata, schema::file::format_version));
  if (stored > format_version)
    return error(ErrorCode::unsupported, "format version ", stored, " needs a newer visor than ", version);
  return {};
}

}  // namespace visor::io

#ifdef VISOR_DEFINITIONS
#include <nlohmann/json.hpp>

namespace visor::io {

/// 0 for a type that the format does not define.
inline Index get_element_bits(std::string_view type) {
  if (type == "F64" || type == "I64" || type == "U64" || type == "C64") return 64;
  if (type == "F32" || type == "I32" || type == "U32") return 32;
  if (type == "F16" || type == "BF16" || type == "I16" || type == "U16") return 16;
  if (type == "I8" || type == "U8" || type == "BOOL" || type.starts_with("F8_")) return 8;
  if (type.starts_with("F6_")) return 6;
  return type == "F4" ? 4 : 0;
}

/// 2^40 where an Index has 64 bits.
inline constexpr std::uint64_t max_stored_size = std::uint64_t{1} << (sizeof(Index) == 8 ? 40U : 27U);

/// Offsets in the result count from the start of the data.
inline Result<TensorEntry> parse_tensor_entry(const std::string& name, nlohmann::json& fields) {
  const auto is_sizes = [](const nlohmann::json& list) {
    // NOLINTNEXTLINE(modernize-use-ranges): firmware builds nlohmann/json without its support for ranges
    return list.is_array() && std::all_of(list.begin(), list.end(), [](const nlohmann::json& n) {
             return n.is_number_unsigned() && n.get<std::uint64_t>() < max_stored_size;
           });
  };
  if (!fields.is_object() || !fields["dtype"].is_string() || !is_sizes(fields["shape"]) ||
      !is_sizes(fields["data_offsets"]) || fields["data_offsets"].size() != 2) {
    return error(ErrorCode::invalid_data, "the header's entry for tensor '", name, "' is damaged");
  }
  const auto first = fields["data_offsets"][0].get<Index>(), last = fields["data_offsets"][1].get<Index>();
  TensorEntry entry = {name, fields["dtype"].get<std::string>(), {}, first, last - first};
  const Index bits = get_element_bits(entry.type);
  if (bits == 0) return error(ErrorCode::invalid_data, "tensor '", name, "' has the unknown type ", entry.type);
  double bound = 1;
  for (const nlohmann::json& size : fields["shape"]) {
    bound *= std::max(1.0, size.get<double>());
    if (bound > max_stored_size)
      return error(ErrorCode::invalid_data, "tensor '", name, "' has over ", max_stored_size, " elements");
    entry.sizes.push_back(size.get<Index>());
    if (entry.shape.rank() < Shape::max_rank) {
      entry.shape.push_back(entry.sizes.back());
    } else {
      entry.shape[Shape::max_rank - 1] *= entry.sizes.back();
    }
  }
  if (std::int64_t{entry.shape.numel()} * bits != std::int64_t{entry.bytes} * 8)
    return error(ErrorCode::invalid_data, "tensor '", name, "' has ", entry.bytes,
                 " bytes, which does not fit its shape ", entry.shape);
  return entry;
}

VISOR_API Result<Index> safetensors_header_size(std::string_view start) {
  constexpr std::uint64_t max_header = 100'000'000;  // the format's own limit
  if (start.size() < 9 || start[8] != '{') {
    const bool pickled = start.starts_with("PK\3\4") || start.starts_with("\x80\x02");
    return error(ErrorCode::invalid_data, "not a safetensors file",
                 pickled ? " (convert.py converts PyTorch's and Stable-Baselines3's files)" : "");
  }
  const std::uint64_t length = read_number(start, 0, 8, std::endian::little);
  if (length == 0 || length > max_header)
    return error(ErrorCode::invalid_data, "the safetensors header is damaged, or past the limit of ", max_header,
                 " bytes");
  return 8 + static_cast<Index>(length);
}

VISOR_API Result<SafetensorsHeader> parse_safetensors_header(std::string_view start, Index size) {
  const Index data = VISOR_TRY(safetensors_header_size(start));
  if (std::ssize(start) < data) return error(ErrorCode::invalid_data, "the file is cut off");
  nlohmann::json json = nlohmann::json::parse(start.data() + 8, start.data() + data, nullptr, false);
  if (!json.is_object()) return error(ErrorCode::invalid_data, "the safetensors header is damaged");

  SafetensorsHeader header;
  std::multimap<std::pair<Index, Index>, TensorEntry> by_offset;
  for (auto& [name, fields] : json.get_ref<nlohmann::json::object_t&>()) {
    if (name != "__metadata__") {
      const TensorEntry entry = VISOR_TRY(parse_tensor_entry(name, fields));
      by_offset.insert({{entry.offset, entry.bytes}, entry});
      continue;
    }
    for (const auto& item : fields.items()) {
      if (!item.value().is_string()) return error(ErrorCode::invalid_data, "the safetensors metadata is damaged");
      header.metadata[item.key()] = item.value().get<std::string>();
    }
  }
  Index end = data;
  for (auto& [extent, entry] : by_offset) {
    entry.offset += data;
    if (entry.offset != end)
      return error(ErrorCode::invalid_data, "tensor '", entry.name, "' overlaps another or leaves a gap");
    end += entry.bytes;
    header.entries.push_back(entry);
  }
  if (end != size)
    return error(ErrorCode::invalid_data, "the file ", end > size ? "is cut off" : "is damaged", ": it has ", size,
                 " bytes, and its header describes ", end);
  return header;
}

}  // namespace visor::io
#endif
