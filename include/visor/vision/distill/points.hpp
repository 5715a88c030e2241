// From a user's marked points to the anchors that overrule the teacher.
#pragma once

#include "visor/vision/distill/point_file.hpp"
#include "visor/vision/distill/teacher_cache.hpp"
#include "visor/vision/goggles_options.hpp"

namespace visor::vision::distill {

/// The element of [1, rows, columns, ...] at a point.
inline Tensor select_point(const Tensor& map, const Point& point) {
  const auto find_cell = [&map](Index axis, float fraction) {
    return std::clamp<Index>(static_cast<Index>(fraction * static_cast<float>(map.size(axis))), 0, map.size(axis) - 1);
  };
  return select(select(select(map, 0, 0), 0, find_cell(1, point.row_fraction)), 0, find_cell(2, point.column_fraction));
}

/// Adds each marked frame to `sample`, and returns the real points with their positions in it.
inline Result<std::vector<Point>> add_marked_frames(const std::vector<PointPair>& pairs,
                                                    const WorkingFrames& all_frames, FrameSample& sample) {
  const Size2 size = sample.get_size();
  const auto map_to_window = [](float fraction, Index frame_side, Index side) {
    return 0.5F + (fraction - 0.5F) * static_cast<float>(frame_side) / static_cast<float>(side);
  };
  std::vector<Point> points;
  for (const PointPair& pair : pairs) {
    const auto [index, row, column] = pair[real];
    points.push_back({std::ssize(sample.frames), map_to_window(row, all_frames.size(index).height, size.height),
                      map_to_window(column, all_frames.size(index).width, size.width)});
    if (const Point& point = points.back();
        std::max(std::abs(point.row_fraction - 0.5F), std::abs(point.column_fraction - 0.5F)) > 0.5F)
      return error(ErrorCode::invalid_argument, "the real point of entry ", points.size(), " is outside the middle ",
                   size, " pixels that all the frames have");
    sample.indices.push_back(index);
    sample.frames.push_back(contiguous(window_at(VISOR_TRY(all_frames.load(index)), 0.5F, 0.5F, size)));
  }
  return points;
}

/// [pairs, classes + 1]: the one-hot class and the roughness at each simulator point.
inline Result<Tensor> read_sim_values(const std::vector<PointPair>& pairs, const TeacherInputs& simulator,
                                      const ClassColors& classes) {
  std::vector<Tensor> values;
  for (const PointPair& pair : pairs) {
    const Point& point = pair[sim];
    const Tensor frame = VISOR_TRY(simulator.frames.load(point.frame_index));
    const Tensor class_index = simulator.labels
                                   ? select_point(VISOR_TRY(simulator.labels->of(point.frame_index, frame)), point)
                                   : argmin(compute_squared_distances(select_point(frame, point), classes.colors));
    const Tensor roughness =
        adaptive_avg_pool2d(compute_roughness(frame), get_token_grid(detail::get_image_size(frame)));
    values.push_back(cat({eq(class_index, arange(classes.get_count())), select_point(roughness, point)}));
  }
  return stack(values);
}

/// One token may be an outlier, so an object starts as the mean of those of its colour within two cells of its point.
/// It then becomes the mean of the 32 most similar tokens of all the frames, which covers other views of it.
inline Anchors make_anchors(const std::vector<Tensor>& frames, const Tensor& tokens, const std::vector<Point>& points,
                            const Tensor& values) {
  const Tensor token_colors = compute_token_colors(frames, detail::get_image_size(tokens));
  const auto find_near_cells = [](Index count, float fraction) {
    return abs(arange(count) + (0.5F - fraction * static_cast<float>(count))) < 2.5F;
  };
  const auto average_tokens = [](const Tensor& weights, const Tensor& x) {
    return normalize_rows(matmul(reshape(weights, {1, -1}), reshape(x, {-1, x.size(-1)})));
  };
  std::vector<Tensor> objects, colors;
  for (const Point& point : points) {
    const Tensor& color = colors.emplace_back(unsqueeze(select_point(frames[point.frame_index], point), 0));
    const Tensor near_cells = unsqueeze(find_near_cells(tokens.size(1), point.row_fraction), 1) *
                              find_near_cells(tokens.size(2), point.column_fraction);
    const Tensor weights =
        near_cells * squeeze(compute_color_affinity(select(token_colors, 0, point.frame_index), color) + 1e-4F, 2);
    const Anchors first_guess = {average_tokens(weights, select(tokens, 0, point.frame_index)), color, {}};
    const Tensor similarities = first_guess.compute_similarities(tokens, token_colors);
    std::vector<float> sorted = similarities.to_vector();
    std::ranges::sort(sorted, std::greater());
    objects.push_back(average_tokens(similarities >= sorted[31], tokens));
  }
  return {cat(objects), cat(colors), values};
}

}  // namespace visor::vision::distill
