// What the goggles' recipes share as tasks of the training loop.
#pragma once

#include "visor/core/host.hpp"

#include "visor/train/loop.hpp"
#include "visor/vision/data/sample_sheet.hpp"
#include "visor/vision/goggles/semantic_teacher.hpp"
#include "visor/vision/goggles/working_domains.hpp"
#include "visor/vision/goggles_file.hpp"
#include "visor/vision/goggles_options.hpp"

namespace visor::vision::detail {

/// The settings that every recipe has.
inline train::Settings get_common_settings(const Domains& domains, const GogglesOptions& o) {
  train::Settings settings = train::get_field_settings(o);
  settings.insert({{schema::setting::trainer, schema::kind::goggles},
                   {schema::setting::sim, domains[sim].fingerprint()},
                   {schema::setting::real, domains[real].fingerprint()}});
  if (o.recipe != GogglesRecipe::paper) settings[schema::setting::recipe] = get_recipe_name(o.recipe);
  for (const ExtraLoss& loss : o.extra_losses)
    settings[schema::setting::extra_loss_prefix + loss.name] = train::format_setting(loss.weight);
  return settings;
}

/// Each step of each rank has its own generator, for each stream.
enum RngStream { frame_stream = 100, update_stream };
inline Rng make_step_rng(std::uint64_t seed, RngStream stream, Index rank, Index step_index) {
  return Rng(seed).fork(stream + 2 * rank).fork(step_index);
}

/// What the two adversarial recipes share.
class GogglesTask : public train::Task {
 public:
  GogglesTask(Domains images, SemanticTeacher semantic_teacher, GogglesOptions o, Index rank)
      : domains(std::move(images)), teacher(std::move(semantic_teacher)), options(std::move(o)), rank_(rank) {}

  train::Settings settings() const override {
    const GogglesOptions& o = options;
    train::Settings all = get_common_settings(domains, o);
    all[schema::setting::networks] =
        text(format_generator_setting(o.generator), schema::setting_text::discriminator_width, o.discriminator_width);
    all[schema::setting::gan] =
        o.gan == GanLoss::log ? schema::setting_text::log_gan : schema::setting_text::least_squares_gan;
    if (!teacher.source.empty())
      all[schema::setting::semantic] =
          text(train::format_setting(o.semantic_weight), schema::setting_text::semantic_source, teacher.source);
    return all;
  }
  Index steps() const override { return options.steps; }

  Status save_model(const Path& directory) const final {
    if (!options.labels.empty()) VISOR_TRY(teacher.save(directory));
    return save_generator(generator(real), directory / goggles_file_name, train::as_metadata(settings()));
  }

  /// Four rows: real frames, the same through the goggles, simulator frames, and those made to look real.
  Result<std::optional<Image>> sample() const override {
    const Size2 size = sheet_cell(domains[sim], sheet_cell(domains[real]));
    std::vector<Tensor> rows;
    for (const Domain domain : {real, sim}) {
      const auto cell = [&](Index frame) { return shown_part(domain, frame, size); };
      rows.push_back(VISOR_TRY(sheet_rows(domains[domain], cell, generator(domain), options.device)));
    }
    return std::optional(to_image(cat(rows, 1)));
  }

 protected:
  Rng rng_for(RngStream stream, Index step_index) const {
    return make_step_rng(options.seed, stream, rank_, step_index);
  }

  /// Translates out of a domain.
  virtual const Translator& generator(Domain from) const = 0;
  /// A frame as the generator knows it, at this size.
  virtual Result<Tensor> shown_part(Domain domain, Index frame, Size2 size) const = 0;

  Domains domains;
  SemanticTeacher teacher;
  GogglesOptions options;

 private:
  Index rank_;
};

}  // namespace visor::vision::detail
