// Records for a TensorBoard event file, which is just one after another.
#pragma once

#include "visor/core/host.hpp"

#include <string>
#include <vector>

#include "visor/core/shape.hpp"

namespace visor::io {

struct Scalar {
  std::string name;
  float value;
};

/// The record that starts a file.
VISOR_API std::string tensorboard_header();
VISOR_API std::string tensorboard_scalars(Index step, const std::vector<Scalar>& scalars);
VISOR_API std::string tensorboard_picture(Index step, const std::string& name, Size2 size, const std::string& png);

}  // namespace visor::io

#ifdef VISOR_TRAINER_DEFINITIONS
#include <chrono>
#include <protozero/pbf_writer.hpp>

#include "visor/io/bytes.hpp"

namespace visor::io {

/// Field numbers from TensorBoard's event.proto and summary.proto.
namespace event_field {
enum : std::uint32_t { wall_time = 1, step = 2, file_version = 3, summary = 5 };
enum : std::uint32_t { summary_value = 1 };
enum : std::uint32_t { value_tag = 1, value_scalar = 2, value_image = 4 };
enum : std::uint32_t { image_height = 1, image_width = 2, image_channels = 3, image_bytes = 4 };
}  // namespace event_field

/// A record is a length and an Event, each followed by its masked CRC-32C.
template <class Fill>
std::string tensorboard_record(Index step, const Fill& fill) {
  std::string event;
  protozero::pbf_writer writer(event);
  writer.add_double(event_field::wall_time,
                    std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count());
  writer.add_int64(event_field::step, step);
  fill(writer);
  const auto checked = [](const std::string& bytes) {
    return bytes +
           number_as_bytes(std::rotr(crc32<castagnoli_polynomial>(bytes), 15) + 0xA282EAD8U, 4, std::endian::little);
  };
  return checked(number_as_bytes(event.size(), 8, std::endian::little)) + checked(event);
}

VISOR_API std::string tensorboard_header() {
  return tensorboard_record(
      0, [](protozero::pbf_writer& event) { event.add_string(event_field::file_version, "brain.Event:2"); });
}

VISOR_API std::string tensorboard_scalars(Index step, const std::vector<Scalar>& scalars) {
  return tensorboard_record(step, [&scalars](protozero::pbf_writer& event) {
    protozero::pbf_writer summary(event, event_field::summary);
    for (const Scalar& scalar : scalars) {
      protozero::pbf_writer value(summary, event_field::summary_value);
      value.add_string(event_field::value_tag, scalar.name);
      value.add_float(event_field::value_scalar, scalar.value);
    }
  });
}

VISOR_API std::string tensorboard_picture(Index step, const std::string& name, Size2 size, const std::string& png) {
  return tensorboard_record(step, [&](protozero::pbf_writer& event) {
    protozero::pbf_writer summary(event, event_field::summary);
    protozero::pbf_writer value(summary, event_field::summary_value);
    value.add_string(event_field::value_tag, name);
    protozero::pbf_writer image(value, event_field::value_image);
    image.add_int64(event_field::image_height, size.height);
    image.add_int64(event_field::image_width, size.width);
    image.add_int64(event_field::image_channels, 3);
    image.add_bytes(event_field::image_bytes, png);
  });
}

}  // namespace visor::io
#endif
