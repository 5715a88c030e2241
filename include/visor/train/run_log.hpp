#pragma once

#include "visor/core/host.hpp"

#include <array>
#include <charconv>
#include <string>
#include <vector>

#include "visor/core/schema.hpp"
#include "visor/io/model_file.hpp"
#include "visor/io/pictures.hpp"
#include "visor/io/tensorboard.hpp"

namespace visor::train {

/// By to_chars, as no locale can change its decimal point. NaN is an empty cell.
inline std::string csv_number(float value) {
  std::array<char, 32> digits{};
  return {digits.data(), std::isnan(value) ? digits.data() : std::to_chars(digits.begin(), digits.end(), value).ptr};
}

/// A run's log.csv, TensorBoard events and sample sheets. The checkpoint holds the logs' lengths, so a resumed run
/// drops whatever was written after it and no step appears twice.
class RunLog {
 public:
  /// `checkpoint` is the metadata of the checkpoint to go on from; a new run's is empty.
  static Result<RunLog> open(const Path& folder, const std::vector<std::string>& names,
                             const io::Metadata& checkpoint) {
    std::string header = "step";
    for (const std::string& name : names) header += "," + name;
    return RunLog(
        folder, VISOR_TRY(Stream::open(folder / schema::checkpoint::csv_log_name, header + "\n", checkpoint)),
        VISOR_TRY(Stream::open(folder / schema::checkpoint::event_log_name, io::tensorboard_header(), checkpoint)));
  }

  Status add(Index step, std::vector<io::Scalar> scalars) const {
    std::string row = text(step);
    for (const io::Scalar& scalar : scalars) row += "," + csv_number(scalar.value);
    std::erase_if(scalars, [](const io::Scalar& scalar) { return std::isnan(scalar.value); });
    VISOR_TRY(csv_.append(row + "\n"));
    return events_.append(io::tensorboard_scalars(step, scalars));
  }

  Status add_sample(Index step, const Image& sheet) const {
    const std::string png = io::encode_png(sheet);
    VISOR_TRY(io::make_folder(folder_ / "samples"));
    VISOR_TRY(io::write_file(folder_ / "samples" / text("step_", step, ".png"), png));
    return events_.append(io::tensorboard_picture(step, "samples", sheet.size, png));
  }

  /// What a checkpoint made now must hold.
  io::Metadata lengths() const { return {csv_.length(), events_.length()}; }

 private:
  struct Stream {
    Path path;
    io::File file;

    static std::string key(const Path& path) { return text(schema::checkpoint::length_prefix, path.filename()); }

    static Result<Stream> open(const Path& path, const std::string& header, const io::Metadata& checkpoint) {
      io::File opened = VISOR_TRY(io::open_file(path, "abe"));
      Stream stream = {path, std::move(opened)};
      Result<Index> stored = io::metadata_number(checkpoint, key(path));
      const Index kept = std::min(VISOR_TRY(io::file_size(path)), stored ? *stored : 0);
      if (ftruncate(fileno(stream.file.get()), kept) != 0) return io::system_error(path);
      std::fseek(stream.file.get(), 0, SEEK_END);
      if (kept == 0) VISOR_TRY(stream.append(header));
      return stream;
    }

    Status append(const std::string& bytes) const {
      if (std::fwrite(bytes.data(), bytes.size(), 1, file.get()) != 1 || std::fflush(file.get()) != 0)
        return io::system_error(path);
      return {};
    }

    io::Metadata::value_type length() const {
      fsync(fileno(file.get()));
      return {key(path), text(std::ftell(file.get()))};
    }
  };

  RunLog(Path folder, Stream csv, Stream events)
      : folder_(std::move(folder)), csv_(std::move(csv)), events_(std::move(events)) {}

  Path folder_;
  Stream csv_, events_;
};

}  // namespace visor::train
