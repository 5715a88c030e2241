// Reading and writing whole safetensors files.
#pragma once

#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "visor/io/files.hpp"
#include "visor/io/safetensors_header.hpp"
#include "visor/nn/module.hpp"

namespace visor::io {

/// Bytes that are kept as they are. In a file they are a U8 tensor whose name starts with "raw.".
struct Raw {
  std::string_view view;
  std::shared_ptr<const std::string> owner = {};  ///< null if the bytes are the caller's

  static Raw owning(std::string bytes) {
    const auto kept = std::make_shared<const std::string>(std::move(bytes));
    return {*kept, kept};
  }
};
using RawBytes = std::map<std::string, Raw>;

struct Safetensors {
  StateDict tensors;
  Metadata metadata;
  RawBytes raw = {};
};

/// Checks every size and offset against the file's length.
VISOR_API Result<SafetensorsHeader> read_safetensors_header(const Path& path);
/// Floats of 8 to 64 bits, integers and booleans become float32; with `keeps_dtypes`, only those that are no DType.
/// With `is_selected`, other tensors are skipped.
VISOR_API Result<Safetensors> read_safetensors(const Path& path,
                                               const std::function<bool(const std::string& name)>& is_selected = {},
                                               bool keeps_dtypes = false);
/// Writes atomically. The tensors may be views, and on any device.
VISOR_API Status write_safetensors(const Path& path, const Safetensors& contents);

}  // namespace visor::io

#ifdef VISOR_DEFINITIONS
#include <nlohmann/json.hpp>

#include "visor/io/bytes.hpp"

namespace visor::io {

template <class T>
void to_floats(const char* from, Index count, float* to) {
  for (Index i = 0; i < count; ++i) {
    T element;
    std::memcpy(static_cast<void*>(&element), from + i * sizeof(T), sizeof(T));
    to[i] = static_cast<float>(element);
  }
}

/// A sign, an exponent and a mantissa in one byte. E5M2 has IEEE's infinities and NaNs. The others have no infinity:
/// E4M3's NaN is all ones, and that of an FNUZ type is the pattern of -0.
template <int mantissa_bits, int bias, bool is_fnuz>
struct Float8 {
  std::uint8_t bits;

  explicit operator float() const {
    const int magnitude = bits & 0x7F, exponent = magnitude >> mantissa_bits,
              mantissa = magnitude % (1 << mantissa_bits);
    const float sign = bits >= 0x80 ? -1 : 1;
    if (is_fnuz ? bits == 0x80 : magnitude == 0x7F) return NAN;
    if (!is_fnuz && mantissa_bits == 2 && exponent == 31) return mantissa == 0 ? sign * INFINITY : NAN;
    const int significand = mantissa + (exponent > 0 ? 1 << mantissa_bits : 0);
    return sign * std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - bias - mantissa_bits);
  }
};

using FloatConverter = void (*)(const char* from, Index count, float* to);

inline Result<FloatConverter> find_converter(const TensorEntry& entry) {
  static const std::map<std::string, FloatConverter> converters = {{"F64", to_floats<double>},
                                                                   {"F32", to_floats<float>},
                                                                   {"F16", to_floats<Float16>},
                                                                   {"BF16", to_floats<BFloat16>},
                                                                   {"I64", to_floats<std::int64_t>},
                                                                   {"I32", to_floats<std::int32_t>},
                                                                   {"I16", to_floats<std::int16_t>},
                                                                   {"I8", to_floats<std::int8_t>},
                                                                   {"U64", to_floats<std::uint64_t>},
                                                                   {"U32", to_floats<std::uint32_t>},
                                                                   {"U16", to_floats<std::uint16_t>},
                                                                   {"U8", to_floats<std::uint8_t>},
                                                                   {"BOOL", to_floats<std::uint8_t>},
                                                                   {"F8_E4M3", to_floats<Float8<3, 7, false>>},
                                                                   {"F8_E5M2", to_floats<Float8<2, 15, false>>},
                                                                   {"F8_E4M3FNUZ", to_floats<Float8<3, 8, true>>},
                                                                   {"F8_E5M2FNUZ", to_floats<Float8<2, 16, true>>}};
  if (!converters.contains(entry.type))
    return error(ErrorCode::unsupported, "tensor '", entry.name, "' has the type ", entry.type,
                 ", which cannot be loaded as floats");
  if (std::ssize(entry.sizes) > Shape::max_rank)
    return error(ErrorCode::unsupported, "tensor '", entry.name, "' has over ", Shape::max_rank, " axes");
  return converters.at(entry.type);
}

inline Result<SafetensorsHeader> parse_safetensors_header(std::FILE* file, Index size) {
  const std::string start = VISOR_TRY(read_bytes(file, std::min<Index>(size, 9)));
  const Index rest = std::min(size, VISOR_TRY(safetensors_header_size(start))) - 9;
  return parse_safetensors_header(start + VISOR_TRY(read_bytes(file, rest)), size);
}

VISOR_API Result<SafetensorsHeader> read_safetensors_header(const Path& path) {
  const Index size = VISOR_TRY(io::file_size(path));
  return add_path_context(path, parse_safetensors_header(VISOR_TRY(open_file(path, "rbe")).get(), size));
}

VISOR_API Result<Safetensors> read_safetensors(const Path& path,
                                               const std::function<bool(const std::string& name)>& is_selected,
                                               bool keeps_dtypes) {
  const Index size = VISOR_TRY(io::file_size(path));
  const File file = VISOR_TRY(open_file(path, "rbe"));
  const SafetensorsHeader header = VISOR_TRY(add_path_context(path, parse_safetensors_header(file.get(), size)));
  Safetensors contents = {{}, header.metadata};
  for (const TensorEntry& entry : header.entries) {
    if (is_selected && !is_selected(entry.name)) {
      if (fseeko(file.get(), entry.bytes, SEEK_CUR) != 0) return system_error(path);
      continue;
    }
    const FloatConverter convert = VISOR_TRY(add_path_context(path, find_converter(entry)));
    std::string bytes = VISOR_TRY(add_path_context(path, read_bytes(file.get(), entry.bytes)));
    if (entry.type == "U8" && entry.name.starts_with(schema::file::raw_prefix)) {
      contents.raw[entry.name.substr(std::strlen(schema::file::raw_prefix))] = Raw::owning(std::move(bytes));
      continue;
    }
    if (const std::optional<DType> dtype = find_dtype(entry.type); keeps_dtypes && dtype) {
      visor::detail::write_from_host(contents.tensors[entry.name] = empty(entry.shape, *dtype), bytes.data());
      continue;
    }
    const Tensor& x = contents.tensors[entry.name] = empty(entry.shape);
    convert(bytes.data(), x.numel(), x.write());
  }
  return contents;
}

VISOR_API Status write_safetensors(const Path& path, const Safetensors& contents) {
  nlohmann::json json = {{"__metadata__", contents.metadata}};
  Index end = 0;
  const auto add_entry = [&](const std::string& name, const graph::TensorType& type) {
    require(!json.contains(name), "write_safetensors: the name ", name, " is taken");
    json[name] = {{"dtype", stored_type_names[static_cast<int>(type.dtype)]},
                  {"shape", std::vector(type.shape.begin(), type.shape.end())},
                  {"data_offsets", {end, end + type.get_byte_count()}}};
    end += type.get_byte_count();
  };
  // The widest elements come first, so that every tensor is aligned.
  std::vector<std::pair<std::string, Tensor>> tensors(contents.tensors.begin(), contents.tensors.end());
  std::ranges::stable_sort(tensors, std::greater(),
                           [](const auto& entry) { return get_element_size(entry.second.dtype()); });
  for (const auto& [name, x] : tensors) add_entry(name, x.impl().layout);
  for (const auto& [name, raw] : contents.raw)
    add_entry(schema::file::raw_prefix + name, {{std::ssize(raw.view)}, DType::uint8});
  std::string header = json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  header.resize(round_up(std::ssize(header), 8), ' ');  // so that the data is aligned
  header.insert(0, number_as_bytes(header.size(), 8, std::endian::little));
  const auto write = [&](std::FILE* file) {
    std::fwrite(header.data(), 1, header.size(), file);
    for (const auto& [name, x] : tensors) {
      const Tensor values = visor::detail::dense(visor::detail::on_device(x, Device::cpu));
      std::fwrite(values.read_bytes(), get_element_size(values.dtype()), values.numel(), file);
    }
    for (const auto& [name, raw] : contents.raw) {
      if (!raw.view.empty()) std::fwrite(raw.view.data(), 1, raw.view.size(), file);
    }
  };
  return replace_file(path, write, Durable::yes);
}

}  // namespace visor::io
#endif
