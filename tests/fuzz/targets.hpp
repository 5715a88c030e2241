// The readers that visor implements itself, each as a function of arbitrary bytes. A reader may return an error; it
// must not crash, throw, hang, or ask for far more memory than its input has.
#pragma once

#include <visor/io/picture_structure.hpp>
#include <visor/rl/env_server.hpp>
#include <visor/runtime/onnx.hpp>

#include "formats/outputs.hpp"

namespace fuzz {

inline Status read_model(std::string_view bytes) {
  static const TemporaryFolder folder;
  io::write_file(folder / "model", bytes).value();
  VISOR_TRY(formats::output_of(folder / "model"));
  if (io::read_safetensors_header(folder / "model")->metadata["visor.kind"] == "pilot")
    VISOR_TRY(runtime::pilot_as_onnx(runtime::StoredModel::read_bytes((folder / "model").c_str()).value()));
  return {};
}

/// Resumes the run that the checkpoint is of, for long enough to make an update.
inline Status read_checkpoint(std::string_view bytes) {
  io::Metadata metadata = VISOR_TRY(io::parse_safetensors_header(bytes, std::ssize(bytes))).metadata;
  std::string name = metadata["setting.trainer"];
  if (name == "goggles") name += "-" + (metadata.contains("setting.recipe") ? metadata.at("setting.recipe") : "paper");
  if (!formats::trainers.contains(name)) return error("no such trainer");
  const TemporaryFolder run;
  io::write_file(run / train::checkpoint_file_name, bytes).value();
  int steps = metadata.contains("setting.env") ? 3 : 1;
  VISOR_TRY(formats::trainers.at(name)({.folder = run.path(), .should_stop = [&steps] { return --steps <= 0; }}));
  return {};
}

inline Status read_flow(std::string_view bytes) {
  const Flow flow = VISOR_TRY(io::decode_flow(bytes));
  const Tensor frame = ones({1, flow.size.height, flow.size.width, 3});
  require(vision::temporal_loss(frame, frame, flow).item() < 1e-6F,
          "flow between equal, flat frames must cost nothing");
  return {};
}

/// Finds the tag in a JPEG or a PNG, or reads a bare TIFF block. The pixels themselves are stb_image's to decode.
inline Status read_exif(std::string_view bytes) {
  Result<io::PictureStructure> structure = io::picture_structure(bytes);
  const Image turned = upright(Image(Size2(2, 3)), structure ? structure->orientation : io::exif_orientation(bytes));
  require(turned.size.height * turned.size.width == 6, "turning a picture must keep its pixels");
  VISOR_TRY(structure);
  return {};
}

/// The bytes are a program's answers, and then also the requests that a server gets.
inline Status read_protocol(std::string_view bytes) {
  static const TemporaryFolder folder;
  io::write_file(folder / "messages", bytes).value();
  rl::CartPole discrete;
  sim::PillarTask continuous({.controls = sim::Controls::named("continuous").value(), .size = 2});
  Status served;
  for (rl::Env* env : std::initializer_list<rl::Env*>{&discrete, &continuous}) {
    const io::File requests = io::open_file(folder / "messages", "rb").value(), replies(std::tmpfile());
    served = rl::EnvServer(requests.get(), replies.get()).serve(*env);
  }
  if (bytes.starts_with("R") || bytes.starts_with("S")) return served;

  rl::EnvPointer env = VISOR_TRY(rl::ProcessEnv::start({"cat", folder / "messages"}, "fuzz", 5));
  const rl::Space space = env->observation_space();
  const rl::Preprocessing preprocessing = {space.is_pixels() ? Channels::grey : Channels::all,
                                           space.is_pixels() ? 4 : 0, 2};
  rl::Runner runner(VISOR_TRY(preprocessing.wrap(std::move(env))), Rng(0));
  VISOR_TRY(runner.start());
  Rng rng(0);
  for (int k = 0; k < 2; ++k) VISOR_TRY(runner.step(runner.env().action_space().sample(rng)));
  VISOR_TRY(runner.env().render());
  return {};
}

inline const std::map<std::string, Status (*)(std::string_view)> targets = {{"model", read_model},
                                                                            {"checkpoint", read_checkpoint},
                                                                            {"flow", read_flow},
                                                                            {"exif", read_exif},
                                                                            {"protocol", read_protocol}};

}  // namespace fuzz
