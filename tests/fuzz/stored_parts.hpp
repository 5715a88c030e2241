// A safetensors file taken apart, so that one part can be damaged while its offsets and its checksum stay right.
#pragma once

#include <nlohmann/json.hpp>

#include <visor/runtime/stored_model.hpp>

#include "support/files.hpp"

namespace fuzz {

struct StoredParts {
  struct Entry {
    std::string type;
    Shape shape;
    std::string bytes;
  };
  io::Metadata metadata;
  std::map<std::string, Entry> entries;

  static Result<StoredParts> of(std::string_view file) {
    const io::SafetensorsHeader header = VISOR_TRY(io::parse_safetensors_header(file, std::ssize(file)));
    StoredParts parts = {header.metadata, {}};
    for (const io::TensorEntry& e : header.entries)
      parts.entries[e.name] = {e.type, e.shape, std::string(file.substr(e.offset, e.bytes))};
    return parts;
  }

  std::string joined() const {
    nlohmann::json json = {{"__metadata__", metadata}};
    std::uint32_t checksum = runtime::metadata_checksum(metadata);
    std::string data;
    for (const auto& [name, e] : entries) {
      json[name] = {{"dtype", e.type},
                    {"shape", std::vector(e.shape.begin(), e.shape.end())},
                    {"data_offsets", {data.size(), data.size() + e.bytes.size()}}};
      data += e.bytes;
      if (metadata.contains("checksum")) checksum ^= runtime::named_checksum(name, e.bytes);
    }
    if (metadata.contains("checksum")) json["__metadata__"]["checksum"] = text(checksum);
    const std::string header = json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    return io::number_as_bytes(header.size(), 8, std::endian::little) + header + data;
  }
};

}  // namespace fuzz
