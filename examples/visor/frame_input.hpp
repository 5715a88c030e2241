#pragma once

#include <print>
#include <visor/io/live_frames.hpp>

#include "flags.hpp"

namespace command {

/// --input, and the flags that describe it.
struct FrameInput {
  std::string source;
  visor::io::LiveOptions options;
  std::optional<visor::Encoding> encoding;

  CLI::Option* declare(CLI::App& app) {
    CLI::Option* input = app.add_option(
        "--input", source, "A camera (/dev/video0), a video, a folder, or - for raw frames on standard input");
    add_size(app, "--size", options.size, "Of raw frames, or to ask of a camera (default 640x480)")->needs(input);
    add_choice(app, "--encoding", encoding, visor::encoding_names, "Of raw frames")->needs(input);
    app.add_option("--stride", options.stride, "Bytes in a row of a raw frame (default: no gaps)")
        ->check(CLI::PositiveNumber)
        ->needs(input);
    CLI::Option* fps = app.add_option("--fps", options.fps, "Play stored frames as a camera would, at this rate")
                           ->check(CLI::Range(0.01, 1e6))
                           ->needs(input);
    app.add_flag("--every-frame", options.every_frame, "Drop no frame, even of a pipe")->needs(input)->excludes(fps);
    return input;
  }

  visor::Result<visor::io::LiveOptions> get_options() const {
    // Bytes read the wrong way still make frames, and a pilot would drive on them.
    if (source == "-" && !encoding)
      return visor::error(visor::ErrorCode::invalid_argument, "raw frames on standard input need their --encoding");
    visor::io::LiveOptions complete = options;
    complete.encoding = encoding.value_or(options.encoding);
    complete.on_other_size = [device = source](visor::Size2 size) {
      std::println(stderr, "{}: the camera gives frames of {} in place of {}", device, size.string(),
                   visor::io::Camera::default_size.string());
    };
    return complete;
  }

  visor::Result<std::unique_ptr<visor::io::LiveFrames>> open() const {
    return visor::io::LiveFrames::open(source, VISOR_TRY(get_options()));
  }
};

}  // namespace command
