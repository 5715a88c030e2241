// A frozen model's file, read where it lies in memory.
#pragma once

#include <cstdio>
#include <cstring>
#include <span>

#include "visor/graph/json.hpp"
#include "visor/io/migration.hpp"
#include "visor/runtime/example.hpp"
#include "visor/runtime/heap.hpp"

namespace visor::runtime {

/// A file's checksum is the XOR of this for each tensor and each item of metadata, in any order.
inline std::uint32_t named_checksum(const std::string& name, std::string_view bytes) {
  return io::crc32<io::castagnoli_polynomial>(text(name, " ", io::crc32<io::castagnoli_polynomial>(bytes)));
}
inline std::uint32_t metadata_checksum(const io::Metadata& metadata) {
  std::uint32_t checksum = 0;
  for (const auto& [key, value] : metadata) {
    if (key != schema::frozen::checksum && key != schema::file::framework &&
        !key.starts_with(schema::file::reserved_prefix))
      checksum ^= named_checksum(key, value);
  }
  return checksum;
}

/// A file's floats are read in place only if its bytes start at a multiple of this.
inline constexpr std::size_t file_alignment = alignof(float);

class StoredModel {
 public:
  static constexpr Index max_bytes = Index{1} << 30;

  /// The bytes must outlive the result.
  VISOR_API static Result<StoredModel> parse(std::span<const std::uint8_t> file, const std::string& kind);
  VISOR_API static Result<std::vector<std::uint8_t>> read_bytes(const char* path);

  std::span<const std::uint8_t> get_bytes() const {
    return {reinterpret_cast<const std::uint8_t*>(bytes_.data()), bytes_.size()};
  }
  std::uint32_t get_checksum() const { return checksum_; }
  /// Explains a lack of memory, if the weights were meant to be read in place and had to be copied.
  Error add_alignment_hint(const Error& cause, bool borrows_weights) const {
    const bool is_aligned = reinterpret_cast<std::uintptr_t>(bytes_.data()) % file_alignment == 0;
    if (!borrows_weights || is_aligned || cause.code != ErrorCode::out_of_memory) return cause;
    return error(cause, "; to read its weights in place, align the file to ", file_alignment, " bytes");
  }

  bool has(const std::string& name) const { return entries_.contains(name); }
  bool has_graph(const std::string& name) const { return metadata.contains(name + schema::network::graph); }
  VISOR_API Result<std::vector<float>> read_floats(const std::string& name, Index count) const;
  /// The network called `name`, whose constants point into the file.
  VISOR_API Result<Graph> read_graph(const std::string& name);

  Status check_example(const std::string& name, const Plan& plan) const {
    const Index count = example_sample_count * std::ssize(plan.get_outputs());
    const std::vector<float> samples = VISOR_TRY(read_floats(name + schema::network::example, count));
    return runtime::check_example(name, plan, samples, VISOR_TRY(read_precision(name)));
  }

  io::Metadata metadata;

 private:
  VISOR_API Result<Precision> read_precision(const std::string& name) const;
  VISOR_API Status find_constant(const std::string& name, graph::Constant& constant) const;

  std::string_view bytes_;
  std::uint32_t checksum_ = 0;
  std::map<std::string, io::TensorEntry> entries_;
};

#ifdef VISOR_DEFINITIONS
VISOR_API Result<StoredModel> StoredModel::parse(std::span<const std::uint8_t> file, const std::string& kind) {
  StoredModel model;
  model.bytes_ = {reinterpret_cast<const char*>(file.data()), file.size()};
  VISOR_TRY(check_heap(get_loading_heap_bytes(file)));
  io::SafetensorsHeader header = VISOR_TRY(io::parse_safetensors_header(model.bytes_, std::ssize(file)));
  model.metadata = std::move(header.metadata);
  if (!model.metadata.contains(schema::file::kind))
    return error(ErrorCode::invalid_argument, "not a visor ", kind, " file");
  VISOR_TRY(io::check_kind(model.metadata, kind));
  std::uint32_t checksum = metadata_checksum(model.metadata);
  for (io::TensorEntry& entry : header.entries) {
    const std::optional<DType> dtype = io::find_dtype(entry.type);
    if (!dtype || (entry.name.starts_with(schema::file::raw_prefix) && dtype != DType::uint8))
      return error(ErrorCode::invalid_data, "tensor '", entry.name, "' is ", entry.type, ", which a ", kind,
                   " cannot hold");
    checksum ^= named_checksum(entry.name, model.bytes_.substr(entry.offset, entry.bytes));
    model.entries_[entry.name] = entry;
  }
  if (model.metadata[schema::frozen::checksum] != text(checksum))
    return error(ErrorCode::invalid_data, "the file is damaged: its checksum does not match");
  model.checksum_ = checksum;
  VISOR_TRY(io::migrate_metadata(model.metadata));
  return model;
}

VISOR_API Result<std::vector<std::uint8_t>> StoredModel::read_bytes(const char* path) {
  std::FILE* file = std::fopen(path, "rb");
  if (file == nullptr)
    return error(errno == ENOENT ? ErrorCode::not_found : ErrorCode::io_failure, std::strerror(errno));
  const long size = std::fgetc(file) != EOF && std::fseek(file, 0, SEEK_END) == 0 ? std::ftell(file) : -1;
  const int error_number = std::ferror(file) != 0 ? errno : 0;
  const Index byte_count = size > 0 && size <= max_bytes ? size : 0;
  const Status has_heap = check_heap(byte_count);
  std::vector<std::uint8_t> bytes(has_heap ? byte_count : 0);
  const bool is_complete =
      std::fseek(file, 0, SEEK_SET) == 0 && !bytes.empty() && std::fread(bytes.data(), bytes.size(), 1, file) == 1;
  std::fclose(file);
  if (!has_heap) return has_heap.error();
  if (error_number != 0) return error(ErrorCode::io_failure, std::strerror(error_number));
  if (!is_complete) return error(ErrorCode::invalid_data, "not a readable file of 1 to ", max_bytes, " bytes");
  return bytes;
}

VISOR_API Result<std::vector<float>> StoredModel::read_floats(const std::string& name, Index count) const {
  const auto entry = entries_.find(name);
  if (entry == entries_.end() || entry->second.shape.numel() != count ||
      io::find_dtype(entry->second.type) != DType::float32)
    return error(ErrorCode::invalid_data, "tensor '", name, "' is missing or misshapen");
  std::vector<float> values(count);
  std::memcpy(values.data(), &bytes_[entry->second.offset], sizeof(float) * count);
  return values;
}

VISOR_API Result<Graph> StoredModel::read_graph(const std::string& name) {
  namespace key = schema::network;
  Graph graph = VISOR_TRY(graph::parse_graph(metadata[name + key::graph]));
  graph.has_free_size = metadata[name + key::size] == key::free_size;
  if (metadata.contains(name + key::min_side)) {
    graph.sizes.min_side = VISOR_TRY(io::metadata_number(metadata, name + key::min_side));
    graph.sizes.min_pixels = VISOR_TRY(io::metadata_number(metadata, name + key::min_pixels));
    graph.sizes.max_pixels = VISOR_TRY(io::metadata_number(metadata, name + key::max_pixels));
  }
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    if (auto* constant = std::get_if<graph::Constant>(&graph.nodes[i].op))
      VISOR_TRY(find_constant(text(name, ".", i), *constant));
  }
  graph.precision = VISOR_TRY(read_precision(name));
  if (graph.precision != Precision::int8) return graph;
  const std::vector<float> ranges = VISOR_TRY(read_floats(name + key::ranges, 2 * std::ssize(graph.nodes)));
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    if (!std::isfinite(ranges[2 * i + 1] - ranges[2 * i]))
      return error(ErrorCode::invalid_data, "an input's range is damaged");
    graph.nodes[i].range = {ranges[2 * i], ranges[2 * i + 1]};
  }
  return graph;
}

VISOR_API Result<Precision> StoredModel::read_precision(const std::string& name) const {
  const auto stored = metadata.find(name + schema::network::precision);
  if (stored == metadata.end()) return Precision::fp32;
  for (std::size_t k = 0; k < precision_names.size(); ++k) {
    if (stored->second == precision_names[k]) return static_cast<Precision>(k);
  }
  return error(ErrorCode::unsupported, "the precision '", stored->second, "' needs a newer visor than ", version);
}

/// An int8 weight's bytes are raw.NAME, its scales are NAME, and its shape is its node's.
VISOR_API Status StoredModel::find_constant(const std::string& name, graph::Constant& constant) const {
  if (!has(name)) return error(ErrorCode::invalid_data, "tensor '", name, "' is missing");
  const io::TensorEntry& entry = entries_.at(name);
  constant.dtype = *io::find_dtype(entry.type);
  constant.data = bytes_.data() + entry.offset;
  if (!has(schema::file::raw_prefix + name)) {
    constant.shape = entry.shape;
    return {};
  }
  const io::TensorEntry& raw = entries_.at(schema::file::raw_prefix + name);
  constant.scales = std::exchange(constant.data, bytes_.data() + raw.offset);
  constant.scales_shape = entry.shape;
  const Shape& shape = constant.shape;
  const Index channels = entry.shape.numel(), axis = shape.rank() == 4 && entry.shape[0] == 1 ? 3 : 0;
  const bool has_levels = shape.rank() >= 2 && graph::is_valid_shape(shape) && shape.numel() == raw.bytes;
  const bool has_scales = constant.dtype == DType::float32 && entry.shape.rank() == shape.rank() && channels >= 1 &&
                          channels == entry.shape[axis] &&
                          (channels == shape[axis] || (channels == 1 && shape[0] == 1));
  if (!has_levels || !has_scales) return error(ErrorCode::invalid_data, "tensor '", name, "' is misshapen");
  return {};
}
#endif

}  // namespace visor::runtime
