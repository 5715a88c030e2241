// What the lessons share: made-up pictures, and the printing and saving of results.
#pragma once

#include <cstdio>
#include <print>
#include <visor/inspect.hpp>
#include <visor/io/pictures.hpp>

#include "../plot.hpp"

using namespace visor;

namespace lesson {

inline const Path folder = "runs/lessons";

inline void report(const std::string& name, double value) { std::println("{}: {:.3g}", name, value); }

inline void save(const char* name, const std::string& contents) {
  io::make_folder(folder).value();
  io::write_file(folder / name, contents).value();
  std::println("wrote {}", (folder / name).c_str());
}

/// Each row is a batch of grey or RGB pictures in [-1, 1], all of one size.
inline void save_pictures(const char* name, const std::vector<Tensor>& rows) {
  std::vector<Tensor> strips;
  for (const Tensor& row : rows) {
    const Tensor large = resize(expand(row, {row.size(0), row.size(1), row.size(2), 3}), 96, Interpolation::nearest);
    const Tensor framed = pad(large - 1, {2, 2, 2, 2}) + 1;
    strips.push_back(reshape(transpose(framed, 0, 1), {1, 100, -1, 3}));
  }
  save(name, io::encode_png(to_image(cat(strips, 1))));
}

/// [count, side, side, 1]: 1 inside a disc at a random place, and 0 outside.
inline Tensor discs(Index count, Index side) {
  const Tensor position = (arange(side) + 0.5F) / static_cast<float>(side);
  const Tensor down = reshape(position, {side, 1, 1}) - (0.2F + 0.6F * rand({count, 1, 1, 1}));
  const Tensor across = reshape(position, {side, 1}) - (0.2F + 0.6F * rand({count, 1, 1, 1}));
  return sqrt(square(down) + square(across)) < 0.12F + 0.1F * rand({count, 1, 1, 1});
}

}  // namespace lesson
