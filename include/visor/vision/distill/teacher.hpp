// The teacher says, for each token of a real frame, what the simulator would show there. It depends on the simulator
// alone, so one teacher serves every room.
#pragma once

#include "visor/core/host.hpp"

#include <ranges>

#include "visor/core/schema.hpp"
#include "visor/vision/distill/anchors.hpp"
#include "visor/vision/distill/augmentation.hpp"
#include "visor/vision/distill/classes.hpp"
#include "visor/vision/distill/color_table.hpp"
#include "visor/vision/distill/layout_denoiser.hpp"
#include "visor/vision/distill/token_bank.hpp"

namespace visor::vision::distill {

/// What each token should become.
struct Targets {
  Tensor histograms;  ///< [frames, rows, columns, classes]
  Tensor roughness;   ///< [frames, rows, columns, 1]
};

/// The bank holds simulator tokens, in random order.
struct Teacher {
  static constexpr Index frame_count = 300, max_bank_size = 30'000, key_rank = 96, neighbour_count = 16;
  static constexpr Index thumbnail_cell_side = 4;  ///< pixels to a token

  ClassColors classes;
  LayoutDenoiser denoiser;
  Tensor axes;        ///< [rank, token width]; see make_keys
  Tensor keys;        ///< [2, bank size, rank + 2]: from the plain frames, and from the augmented ones
  Tensor values;      ///< [2, bank size, classes + 1]: each token's histogram and roughness
  Tensor sources;     ///< [bank size]: each token's index in [frames, rows, columns]
  Tensor thumbnails;  ///< [frames, height, width, 3], for showing a match
  std::optional<Anchors> anchors = {};  ///< the one part that belongs to a room, and so not to state_dict()

  /// `labels` may be null.
  static Result<Teacher> build(const WorkingFrames& sim_frames, Size2 size, const detail::Classes* labels,
                               TokenEncoder& encoder) {
    VISOR_TRY(encoder.load_model());
    const Rng rng;
    Rng sampling = rng.fork(0);
    const FrameSample sample = VISOR_TRY(sample_frames(sim_frames, size, frame_count));
    const Size2 grid = get_token_grid(size);
    const auto [classes, class_maps] = VISOR_TRY(classify_frames(sim_frames, sample, labels, rng.fork(1)));
    const auto compute_values = [&](const Tensor& frame, const Tensor& one_hot) {
      return adaptive_avg_pool2d(cat({one_hot, compute_roughness(frame)}, 3), grid);
    };
    std::vector<Tensor> augmented, plain_values, augmented_values, thumbnails;
    for (const auto& [frame, class_map] : std::views::zip(sample.frames, class_maps)) {
      const Tensor one_hot = eq(class_map, arange(classes.get_count()));
      plain_values.push_back(compute_values(frame, one_hot));
      thumbnails.push_back(
          adaptive_avg_pool2d(frame, {thumbnail_cell_side * grid.height, thumbnail_cell_side * grid.width}));
      // A recording has few close-ups, and few views from off the simulated robot's usual path.
      const float factor = sampling.below(2) == 0 ? 1 : sampling.uniform(1, 3), position = sampling.uniform();
      const Tensor view = zoomed(frame, factor, position);
      augmented_values.push_back(compute_values(view, zoomed(one_hot, factor, position)));
      augmented.push_back(augment_frame(view, sampling));
    }

    const std::vector<Index> order = make_permutation(std::ssize(augmented) * grid.height * grid.width, sampling);
    const Tensor sources = generate({std::min(max_bank_size, std::ssize(order))},
                                    [next = order.begin()]() mutable { return static_cast<float>(*next++); });
    const auto select_sources = [&](const Tensor& x) { return index_select(reshape(x, {-1, x.size(-1)}), 0, sources); };
    const Tensor plain_tokens = VISOR_TRY(encoder.encode(sample.frames, "simulator frame"));
    const Tensor augmented_tokens = VISOR_TRY(encoder.encode(augmented, "augmented frame"));
    const Tensor axes = find_principal_axes(cat({select_sources(plain_tokens), select_sources(augmented_tokens)}),
                                            std::min(key_rank, plain_tokens.size(3)), rng.fork(2));
    Teacher teacher = {
        classes,
        LayoutDenoiser(classes.get_count(), rng.fork(3)),
        axes,
        stack({select_sources(make_keys(plain_tokens, axes)), select_sources(make_keys(augmented_tokens, axes))}),
        stack({select_sources(cat(plain_values)), select_sources(cat(augmented_values))}),
        sources,
        cat(thumbnails)};
    const Tensor histograms = contiguous(slice(cat({cat(plain_values), cat(augmented_values)}), 3, 0, -1));
    train_denoiser(teacher.denoiser, histograms, encoder.get_device(), rng.fork(4), encoder.get_progress_stream());
    return teacher;
  }

  /// A token's target is the mean value of its nearest simulator tokens, corrected by its colours and its layout.
  Targets compute_targets(const std::vector<Tensor>& frames, const Tensor& tokens, Device device) const {
    const NoGrad no_grad;
    const Tensor queries = make_keys(tokens, axes);
    const auto match = [&](Index bank) {
      return average_neighbours(select(values, 0, bank),
                                find_neighbours(queries, select(keys, 0, bank), neighbour_count, device));
    };
    const Shape shape = {tokens.size(0), tokens.size(1), tokens.size(2), -1};
    const Tensor plain = reshape(match(0), shape), augmented = reshape(match(1), shape);
    const Tensor histograms = reweight_by_color(frames, slice(0.5F * (plain + augmented), 3, 0, -1));
    // The denoiser alone would also erase a true lane marking that lies where the simulator has none.
    Tensor targets = cat({0.75F * softmax(denoiser(histograms)) + 0.25F * histograms, slice(plain, 3, -1)}, 3);
    if (anchors)
      targets =
          anchors->override_targets(targets, tokens, compute_token_colors(frames, detail::get_image_size(tokens)));
    return {clone(slice(targets, 3, 0, -1)), clone(slice(targets, 3, -1))};
  }

  StateDict state_dict() const {
    StateDict state = {{schema::teacher::axes, axes},
                       {schema::teacher::keys, keys},
                       {schema::teacher::values, values},
                       {schema::teacher::sources, sources},
                       {schema::teacher::thumbnails, thumbnails}};
    add_state(state, schema::teacher::classes, classes.state_dict());
    add_state(state, schema::teacher::denoiser, denoiser.state_dict());
    return state;
  }
};

}  // namespace visor::vision::distill
