// Style transfer as a task of the training loop.
#pragma once

#include "visor/core/host.hpp"

#include "visor/core/schema.hpp"
#include "visor/io/flow_set.hpp"
#include "visor/train/prefetcher.hpp"
#include "visor/train/task.hpp"
#include "visor/vision/data/sample_sheet.hpp"
#include "visor/vision/style.hpp"
#include "visor/vision/style_learner.hpp"

namespace visor::vision::detail {

class StyleTask : public train::Task {
 public:
  StyleTask(io::PictureSet frames, std::optional<io::FlowSet> flows, const LossNetwork& loss_network,
            const Tensor& style_image, const StyleOptions& o, const train::Group& group)
      : frames_(std::move(frames)),
        flows_(std::move(flows)),
        options_(o),
        rank_(group.rank),
        sources_{{schema::setting::loss_network, loss_network.fingerprint()},
                 {schema::setting::style,
                  text(train::format_setting(get_image_size(style_image)), " ", io::checksum({style_image}))}},
        learner_(o, loss_network, style_image, group),
        batches_([this](Index step_index) { return draw_batch(step_index); }, frames_.all_cached() && !flows_ ? 0 : 4) {
  }

  train::Settings settings() const override {
    const StyleOptions& o = options_;
    train::Settings all = train::get_field_settings(o);
    all.insert({{schema::setting::trainer, schema::kind::style},
                {schema::setting::frames, frames_.fingerprint()},
                {schema::setting::network, format_generator_setting(o.network)},
                {schema::setting::steady, format_steady_setting()}});
    all.insert(sources_.begin(), sources_.end());
    return all;
  }
  Index steps() const override { return options_.steps; }
  std::vector<std::string> loss_names() const override { return StyleLearner::loss_names(); }
  StateDict state() const override { return learner_.state_dict(); }
  Result<Tensor> step(Index step_index) override {
    return learner_.step(step_index, VISOR_TRY(batches_.take(step_index)));
  }

  Status save_model(const Path& directory) const override {
    return save_style(learner_.network(), directory / style_file_name, train::as_metadata(settings()));
  }

  /// Four frames, and below them the same in the style.
  Result<std::optional<Image>> sample() const override {
    const Size2 size = sheet_cell(frames_);
    const auto cell = [&](Index frame) -> Result<Tensor> {
      return to_tensor(*VISOR_TRY(frames_.load(frame)), 0, 0, size);
    };
    return std::optional(to_image(VISOR_TRY(sheet_rows(frames_, cell, learner_.network(), options_.device))));
  }

 private:
  std::string format_steady_setting() const {
    if (flows_)
      return text(schema::setting_text::flow_loss_prefix, train::format_setting(options_.flow_weight),
                  schema::setting_text::flow_source, flows_->fingerprint());
    if (options_.steady == Steady::none) return schema::setting_text::none;
    return schema::setting_text::shift_loss_prefix + train::format_setting(options_.shift_weight);
  }

  Result<StyleLearner::Batch> draw_batch(Index step_index) const {
    constexpr Index margin = StyleLearner::max_shift;
    const Index side = options_.crop;
    Rng rng = Rng(options_.seed).fork(1 + rank_).fork(step_index);
    const Size2 offset{1 + rng.below(margin), 1 + rng.below(margin)};
    StyleLearner::Batch batch = {.frames = {}, .offset = options_.steady == Steady::shift ? offset : Size2()};
    std::vector<Tensor> crops, partners;
    for (Index k = 0; k < options_.batch; ++k) {
      const Index drawn = rng.below(flows_ ? flows_->size() : frames_.size());
      const Index frame = flows_ ? flows_->first_frame(drawn) : drawn;
      const auto image = VISOR_TRY(frames_.load(frame));
      const auto start = [&](Index size) { return rng.below(std::max<Index>(size - side - margin, 0) + 1); };
      const Index top = start(image->size.height), left = start(image->size.width);
      crops.push_back(to_tensor(*image, top, left, side));
      if (options_.steady == Steady::shift)
        partners.push_back(to_tensor(*image, top + offset.height, left + offset.width, side));
      if (!flows_) continue;
      partners.push_back(to_tensor(*VISOR_TRY(frames_.load(frame + 1)), top, left, side));
      batch.flows.push_back(crop_flow(VISOR_TRY(flows_->load(drawn)), top, left, side));
    }
    const OneThread beside_the_step;
    batch.frames = cat(crops);
    if (!partners.empty()) batch.partners = cat(partners);
    return batch;
  }

  io::PictureSet frames_;
  std::optional<io::FlowSet> flows_;
  StyleOptions options_;
  Index rank_;
  train::Settings sources_;
  StyleLearner learner_;
  train::Prefetcher<Result<StyleLearner::Batch>> batches_;
};

}  // namespace visor::vision::detail
