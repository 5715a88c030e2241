// The picture that goes with a verdict: where the goggles and the teacher disagree most.
#pragma once

#include "visor/core/host.hpp"

#include "visor/vision/distill/verdict_sample.hpp"

namespace visor::vision::distill {

/// An image [1, height, width, 3] at `size`, with a magenta square around one cell of its grid.
inline Tensor mark_cell(const Tensor& image, Size2 grid, Size2 cell, Size2 size) {
  Tensor marked = resize(image, size, Interpolation::nearest);
  const auto find_span = [](Index index, Index count, Index side) {
    return backend::Range{std::max<Index>(0, index * side / count - 3), std::min(side, (index + 1) * side / count + 3)};
  };
  const auto rows = find_span(cell.height, grid.height, size.height),
             columns = find_span(cell.width, grid.width, size.width);
  const Tensor box = crop(marked, rows.first, columns.first, {rows.size(), columns.size()}),
               magenta = tensor({1, -1, 1});
  for (const Index axis : {1, 2}) {
    copy_(slice(box, axis, 0, 1), magenta);
    copy_(slice(box, axis, -1), magenta);
  }
  return marked;
}

/// One row for each of the six frames with the largest `errors` [frames, rows, columns]: the real frame, the goggles'
/// view, and three simulator frames. Squares mark the worst token, and its nearest simulator tokens.
inline Image draw_verdict_sheet(const VerdictSample& sample, const Teacher& teacher, const Tensor& errors) {
  constexpr Index row_count = 6, match_count = 3, height = 150;
  const Size2 grid(errors.size(1), errors.size(2)), thumbnail = detail::get_image_size(teacher.thumbnails);
  const Size2 sim_grid(thumbnail.height / Teacher::thumbnail_cell_side, thumbnail.width / Teacher::thumbnail_cell_side);
  const auto draw_cell = [](const Tensor& images, Index frame, Size2 cell_counts, Index cell) {
    const Size2 size(height,
                     std::clamp<Index>(height * cell_counts.width / cell_counts.height, height / 4, 4 * height));
    const Size2 position(cell / cell_counts.width, cell % cell_counts.width);
    return pad(mark_cell(slice(images, 0, frame, frame + 1), cell_counts, position, size) - 1, {2, 2, 2, 2}) + 1;
  };
  const Tensor remaining = clone(reshape(errors, {errors.size(0), -1}));
  std::vector<Tensor> rows;
  while (std::ssize(rows) < std::min(row_count, errors.size(0))) {
    const auto [frame, cell] = std::div(std::lround(argmax(flatten(remaining)).item()), remaining.size(1));
    fill_(select(remaining, 0, frame), -1);
    std::vector<Tensor> cells = {draw_cell(sample.frames, frame, grid, cell),
                                 draw_cell(sample.translated, frame, grid, cell)};
    const Index query = frame * remaining.size(1) + cell;
    const Tensor neighbours = find_neighbours(slice(sample.queries, 0, query, query + 1), select(teacher.keys, 0, 0),
                                              match_count, Device::cpu);
    for (const float source : index_select(teacher.sources, 0, flatten(neighbours)).to_vector()) {
      const auto [sim_frame, sim_cell] = std::div(std::lround(source), sim_grid.height * sim_grid.width);
      cells.push_back(draw_cell(teacher.thumbnails, sim_frame, sim_grid, sim_cell));
    }
    rows.push_back(cat(cells, 2));
  }
  return to_image(cat(rows, 1));
}

}  // namespace visor::vision::distill
