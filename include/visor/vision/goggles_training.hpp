// Trains goggles on two folders of unpaired frames.
#pragma once

#include "visor/core/host.hpp"

#include "visor/core/schema.hpp"
#include "visor/io/picture_set.hpp"
#include "visor/train/loop.hpp"
#include "visor/vision/goggles.hpp"
#include "visor/vision/goggles_options.hpp"
#include "visor/vision/verdict.hpp"

namespace visor::vision {

/// The recipe of the goggles run in `run_directory`, and `distill` if there is none.
VISOR_API GogglesRecipe find_default_recipe(const Path& run_directory);

/// Trains in run.folder, or goes on from the checkpoint there. Every picture is checked before the first step.
/// Up to `cache_bytes` of each domain stay decoded; the rest are decoded again when they are needed.
VISOR_API Result<train::Outcome> train_goggles(const Path& sim_folder, const Path& real_folder,
                                               const GogglesOptions& given_options, const train::RunOptions& run,
                                               Index cache_bytes = io::PictureSet::default_cache_bytes);

/// Judges goggles of any recipe on real frames: a directory or a video. Only options.sim makes it build a teacher.
VISOR_API Result<Verdict> judge_goggles(const Path& model, const Path& input, const VerdictOptions& options = {});

}  // namespace visor::vision

#ifdef VISOR_TRAINER_DEFINITIONS

#include "visor/vision/distill/task.hpp"
#include "visor/vision/goggles/paper_task.hpp"
#include "visor/vision/goggles/steady_task.hpp"

namespace visor::vision {

VISOR_API GogglesRecipe find_default_recipe(const Path& run_directory) {
  Result<io::SafetensorsHeader> header = io::read_safetensors_header(run_directory / train::checkpoint_file_name);
  if (!header) return GogglesRecipe::distill;
  const auto get_setting = [&header](const char* name) { return header->metadata[train::make_setting_key(name)]; };
  if (get_setting(schema::setting::trainer) != schema::kind::goggles) return GogglesRecipe::distill;
  const std::string name = get_setting(schema::setting::recipe);
  if (name.empty()) return GogglesRecipe::paper;  // which stores no name
  return name == get_recipe_name(GogglesRecipe::steady) ? GogglesRecipe::steady : GogglesRecipe::distill;
}

VISOR_API Result<train::Outcome> train_goggles(const Path& sim_folder, const Path& real_folder,
                                               const GogglesOptions& given_options, const train::RunOptions& run,
                                               Index cache_bytes) {
  const GogglesOptions options = given_options.resolve_defaults(find_default_recipe(run.folder));
  VISOR_TRY(options.check());
  VISOR_TRY(train::check_outside(run.folder, {sim_folder, real_folder, options.labels}));
  const std::array<Path, 2> folders = {sim_folder, real_folder};
  std::array<std::vector<Path>, 2> paths;
  for (const Domain domain : {sim, real}) paths[domain] = VISOR_TRY(io::list_pictures(folders[domain]));
  detail::Domains domains;
  std::optional<Error> failure;
  for (const Domain domain : {sim, real}) {
    Result<io::PictureSet> pictures = io::PictureSet::open(paths[domain], cache_bytes);
    if (pictures) {
      domains[domain] = std::move(*pictures);
    } else if (!failure) {
      failure = pictures.error();
    } else if (failure->message != pictures.error().message) {  // one directory may serve as both domains
      failure->message += text("; ", pictures.error());
    }
  }
  if (failure) return *failure;
  if (options.recipe == GogglesRecipe::paper) return detail::PaperTask::run(std::move(domains), folders, options, run);
  if (options.recipe == GogglesRecipe::steady)
    return detail::SteadyTask::run(std::move(domains), folders, options, run, cache_bytes);
  return distill::Task::run(std::move(domains), folders, options, run, cache_bytes);
}

VISOR_API Result<Verdict> judge_goggles(const Path& model, const Path& input, const VerdictOptions& options) {
  using namespace distill;
  const Goggles goggles = VISOR_TRY(Goggles::load(model, options.device));
  io::Metadata metadata = VISOR_TRY(io::read_safetensors_header(model)).metadata;
  Result<Anchors> anchors = read_cached_anchors(metadata[schema::translator::anchors]);
  if (!metadata[schema::translator::anchors].empty() && (!anchors || !options.sim.empty()))
    return Verdict{Verdict::unknown,
                   {"a verdict on goggles with marked points needs their cached teacher, and no VerdictOptions::sim; "
                    "repeating the "
                    "training command restores it"}};
  if (!options.sim.empty()) {
    const std::vector<Tensor> frames = VISOR_TRY(read_spaced_frames(input, goggles));
    TokenEncoder encoder = VISOR_TRY(TokenEncoder::open(options.weights, options.device, options.progress));
    const Index pixels = goggles.generator().working_pixels();
    const Teacher teacher =
        VISOR_TRY(load_simulator_teacher(options.sim, pixels > 0 ? pixels : default_working_pixels, encoder));
    return judge_frames(frames, goggles, teacher, encoder);
  }
  const std::string key = metadata[schema::translator::teacher];
  Result<Teacher> teacher = read_cached_teacher(key);
  if (!teacher)
    return Verdict{Verdict::unknown, {"a verdict needs the simulator's frames; name them with VerdictOptions::sim"}};
  const Path weights = options.weights.empty() ? VISOR_TRY(read_cached_weights_path(key)) : options.weights;
  Result<TokenEncoder> encoder = TokenEncoder::open(weights, options.device, options.progress);
  if (!encoder && !options.weights.empty()) return encoder.error();
  if (!encoder) encoder = TokenEncoder::open({}, options.device, options.progress);  // the local copy has moved
  if (!key.contains(encoder->get_sha256()))
    return Verdict{Verdict::unknown,
                   {"a verdict needs the DINOv2 that trained these goggles; name it with VerdictOptions::weights"}};
  const std::vector<Tensor> frames = VISOR_TRY(read_spaced_frames(input, goggles));
  if (const Status loaded = encoder->load_model(); !loaded) return Verdict{Verdict::unknown, {loaded.error().message}};
  if (anchors) teacher->anchors = *anchors;
  return judge_frames(frames, goggles, *teacher, *encoder);
}

}  // namespace visor::vision
#endif
