// A generator's file. A CycleGAN's size is read from the tensors' shapes, so PyTorch's checkpoints load as ours do.
#pragma once

#include "visor/core/host.hpp"

#include <string>

#include "visor/core/schema.hpp"
#include "visor/io/model_file.hpp"
#include "visor/vision/cyclegan.hpp"
#include "visor/vision/steady_networks.hpp"

namespace visor::vision {

/// The model's name in a run folder.
inline constexpr const char* goggles_file_name = "goggles.safetensors";

VISOR_API Status save_generator(const Translator& generator, const Path& path, io::Metadata notes = {});

VISOR_API Result<std::shared_ptr<Translator>> load_generator(const Path& path);

}  // namespace visor::vision

#ifdef VISOR_TRAINER_DEFINITIONS

#include "visor/vision/weights/checkpoint_names.hpp"

namespace visor::vision {

namespace detail {

/// Undoes the ways in which public checkpoints differ from one another.
inline StateDict with_standard_names(const StateDict& stored) {
  StateDict state = normalize_state_dict(stored);
  // Training with dropout puts one more layer before each block's second convolution.
  for (Index block = 10;; ++block) {
    const std::string prefix = text("model.", block, ".conv_block.");
    if (state.contains(prefix + "5.weight") || !state.contains(prefix + "6.weight")) return state;
    for (const char* part : {".weight", ".bias"}) {
      if (auto entry = state.extract(text(prefix, 6, part))) state[text(prefix, 5, part)] = entry.mapped();
    }
  }
}

/// Checks the largest weights' shapes, so that a damaged file cannot ask for a model much larger than itself.
inline Result<GeneratorOptions> generator_size(const StateDict& state) {
  const auto first = state.find("model.1.weight");
  if (first == state.end() || first->second.dim() != 4 || first->second.numel() == 0) {
    return error(ErrorCode::invalid_data, "not a CycleGAN ResNet generator: it has no convolution 'model.1.weight'");
  }
  if (state.contains("model.2.weight"))
    return error(ErrorCode::unsupported,
                 "this generator's norms have weights (batch norm?); only plain instance norm is supported");
  GeneratorOptions size = {first->second.size(0), 0};
  VISOR_TRY(check_shape(state, "model.7.weight", {4 * size.width, 2 * size.width, 3, 3}));
  for (;; ++size.blocks) {
    const std::string prefix = text("model.", 10 + size.blocks, ".conv_block.");
    const auto next = state.lower_bound(prefix);
    if (next == state.end() || !next->first.starts_with(prefix)) return size;
    VISOR_TRY(check_shape(state, prefix + "1.weight", {4 * size.width, 4 * size.width, 3, 3}));
  }
}

inline Result<std::shared_ptr<Translator>> generator_from(io::Safetensors file) {
  const nn::init::Skip about_to_be_loaded;
  std::shared_ptr<Translator> generator;
  if (file.metadata[schema::translator::architecture] == schema::translator::steady_architecture) {
    const auto number = [&file](const char* key) { return io::metadata_number(file.metadata, key); };
    const GeneratorOptions size = {VISOR_TRY(number(schema::translator::width)),
                                   VISOR_TRY(number(schema::translator::blocks))};
    const Index pixels = VISOR_TRY(number(schema::translator::working_pixels));
    double stored = 0;
    for (const auto& [name, x] : file.tensors) stored += static_cast<double>(x.numel());
    if (size.width < 1 || pixels < 1 || 100 * std::pow(size.width, 2) * (1 + static_cast<double>(size.blocks)) > stored)
      return error(ErrorCode::invalid_data, "the metadata's sizes do not fit the tensors");
    generator = std::make_shared<SteadyGenerator>(size, pixels, Rng());
  } else {
    file.tensors = with_standard_names(file.tensors);
    generator = std::make_shared<Generator>(VISOR_TRY(generator_size(file.tensors)), Rng());
  }
  VISOR_TRY(generator->load_state_dict(file.tensors));
  return generator;
}

}  // namespace detail

VISOR_API Status save_generator(const Translator& generator, const Path& path, io::Metadata notes) {
  notes[schema::translator::architecture] = generator.working_pixels() > 0 ? schema::translator::steady_architecture
                                                                           : schema::translator::cyclegan_architecture;
  if (generator.working_pixels() > 0) notes[schema::translator::working_pixels] = text(generator.working_pixels());
  notes[schema::translator::width] = text(generator.options().width);
  notes[schema::translator::blocks] = text(generator.options().blocks);
  notes[schema::translator::pixels] = schema::translator::goggles_pixels;
  return io::write_model(path, schema::kind::goggles, {generator.state_dict(), notes});
}

VISOR_API Result<std::shared_ptr<Translator>> load_generator(const Path& path) {
  return io::add_path_context(path, detail::generator_from(VISOR_TRY(io::read_model(path, schema::kind::goggles))));
}

}  // namespace visor::vision
#endif
