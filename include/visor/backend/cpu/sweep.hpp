// The geometry of direct convolution, the same for every instruction set.
//
// The forward pass and the input gradient are both a sweep: each target pixel is a weighted sum of source pixels. The
// gradient of a stride-s convolution falls into s phases per axis (target position mod s), each a small stride-1
// convolution with its own share of the taps, so no product with an inserted zero is ever made.
// A cell is the group of target pixels that come from one position of the window.
#pragma once

#include <algorithm>
#include <numeric>

#include "visor/backend/kernel_specs.hpp"

namespace visor::backend {

/// Tap t multiplies the source at (first_source + t source_step) by the weight (first_weight + t weight_step).
struct Taps {
  Index count, first_source, source_step, first_weight, weight_step;
};

struct SweepAxis {
  WindowAxis window;
  bool backward;

  Index source_size() const { return backward ? window.out : window.in; }
  Index target_size() const { return backward ? window.in : window.out; }
  Index phases() const { return backward ? window.stride : 1; }
  Index cells() const { return divide_up(target_size(), phases()); }
  /// Source pixels from one cell to the next.
  Index cell_step() const { return backward ? 1 : window.stride; }

  [[gnu::noinline]] Taps taps(Index phase) const {
    const auto& [in, out, kernel, stride, padding, dilation] = window;
    if (!backward) return {kernel, -padding, dilation, 0, 1};
    // Input i = cell stride + phase is read by output o through tap k if o stride = i + padding - k dilation.
    const Index common = std::gcd(stride, dilation);
    for (Index k = kernel - 1; k >= 0; --k) {
      const Index distance = phase + padding - k * dilation;
      if (distance % stride == 0)
        return {k / (stride / common) + 1, distance / stride, dilation / common, k, -stride / common};
    }
    return {0, 0, 1, 0, 0};
  }

  /// The source positions, border included, that some cells read.
  Range sources(Range cells) const {
    const Index reach = window.span() - 1;
    const Index lowest = backward ? -divide_down(reach - window.padding, window.stride) : -window.padding;
    const Index highest = backward ? (window.stride - 1 + window.padding) / window.stride : reach - window.padding;
    return {cells.first * cell_step() + lowest, (cells.last - 1) * cell_step() + highest + 1};
  }
  /// Those of a cell's taps that fall inside the source.
  Range taps_inside(const Taps& t, Index cell) const {
    const Index first = cell * cell_step() + t.first_source;
    if (first >= 0 && first + (t.count - 1) * t.source_step < source_size()) return {0, t.count};
    const Index low = std::clamp<Index>(-divide_down(first, t.source_step), 0, t.count);
    return {low, std::clamp(divide_down(source_size() - 1 - first, t.source_step) + 1, low, t.count)};
  }
  /// Calls body(cells, taps) for runs of a phase's cells: with `trims`, those that have the same taps inside the
  /// source.
  template <class Body>
  void for_each_run(Range cells, Index phase, bool trims, const Body& body) const {
    cells = with_phase(cells, phase);
    const Taps t = taps(phase);
    if (!trims) return body(cells, Range{0, t.count});
    for (Index first = cells.first, last = first; first < cells.last; first = last) {
      const Range inside = taps_inside(t, first);
      while (last < cells.last && taps_inside(t, last) == inside) ++last;
      body(Range{first, last}, inside);
    }
  }
  /// Those of `cells` whose pixel of this phase is inside the target.
  Range with_phase(Range cells, Index phase) const {
    return {cells.first, std::clamp(divide_up(target_size() - phase, phases()), cells.first, cells.last)};
  }
};

/// A box of cells or of pixels.
struct Block {
  Range images, rows, columns;
  Index size() const { return images.size() * rows.size() * columns.size(); }
};

struct Sweep {
  Index batch, source_channels, target_channels;
  SweepAxis rows, columns;
  Border border;
  Precision factors = Precision::fp32;
  bool uses_dots = false;  ///< see dots.inc

  Sweep(const ConvSpec& s, bool backward)
      : batch(s.batch),
        source_channels(backward ? s.out_channels : s.in_channels),
        target_channels(backward ? s.in_channels : s.out_channels),
        rows{s.rows, backward},
        columns{s.columns, backward},
        border(backward ? Border::zero : s.border) {}

  /// Whether the source is read where it lies, leaving out the taps that fall outside it. Otherwise windows are copied.
  /// Cells in the corners each have taps of their own, and so would each read all the weights.
  bool reads_in_place() const {
    const auto near_edges = [](const SweepAxis& a) {
      return a.window.dilation > 1 ? 0 : 2 * a.window.padding / a.window.stride;
    };
    const Index cells = rows.cells() * columns.cells();
    return border == Border::zero && factors == Precision::fp32 &&
           (cells <= 64 || 10 * near_edges(rows) * near_edges(columns) <= cells);
  }
  /// The source pixels that a block of cells reads.
  [[gnu::noinline]] Block window(const Block& cells) const {
    return {cells.images, rows.sources(cells.rows), columns.sources(cells.columns)};
  }
};

/// A sweep's cells, cut into near-equal blocks whose windows fit in the level-2 cache beside the weights.
class Blocks {
 public:
  static constexpr Index max_cells = 512;

  [[gnu::noinline]] Blocks(const Sweep& sweep, Index at_least)
      : total_{sweep.batch, sweep.rows.cells(), sweep.columns.cells()} {
    constexpr Index max_window_floats = 64 * 1024, min_cells = 48;
    const auto too_large = [&](const Block& block) {
      const bool spills = sweep.window(block).size() * sweep.source_channels > max_window_floats;
      return block.size() > max_cells || (spills && block.size() > min_cells);
    };
    for (Block block = largest(); block.size() > 1 && (too_large(block) || count() < at_least); block = largest()) {
      // Whole images while they fit; then squarish windows, which have the least overlap.
      const Block window = sweep.window(block);
      const bool wide = block.columns.size() > 1 && window.columns.size() > 4 * window.rows.size();
      Index& cuts = block.images.size() > 1 ? cuts_.image : wide || block.rows.size() == 1 ? cuts_.column : cuts_.row;
      cuts += 1 + cuts / 4;
      cuts_ = {std::min(cuts_.image, total_.image), std::min(cuts_.row, total_.row),
               std::min(cuts_.column, total_.column)};
    }
    // A count that the threads can share equally.
    Index& cuts = cuts_.row > 1 ? cuts_.row : cuts_.image;
    while (count() % at_least != 0 && cuts < (cuts_.row > 1 ? total_.row : total_.image)) ++cuts;
  }

  Index count() const { return cuts_.image * cuts_.row * cuts_.column; }
  Block operator[](Index number) const {
    const Pixel at = pixel_at(number, cuts_.row, cuts_.column);
    return {Range::share(at.image, cuts_.image, total_.image), Range::share(at.row, cuts_.row, total_.row),
            Range::share(at.column, cuts_.column, total_.column)};
  }
  Block largest() const {
    return {{0, divide_up(total_.image, cuts_.image)},
            {0, divide_up(total_.row, cuts_.row)},
            {0, divide_up(total_.column, cuts_.column)}};
  }

 private:
  Pixel total_;
  Pixel cuts_ = {1, 1, 1};
};

}  // namespace visor::backend
