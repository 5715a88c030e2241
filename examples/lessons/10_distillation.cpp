// Goggles from matched patches: a teacher labels coarse tokens, and a student paints pixels. The maths is in
// docs/lessons/10_distillation.md.
#include <visor/vision/distill/learner.hpp>

#include "lesson.hpp"

namespace distill = vision::distill;

constexpr Index side = 32, cell = 4, grid = side / cell, frame_count = 64;

/// One-hot classes [count, side, side, 3]: the wall, a disc, and a thin post.
Tensor draw_scenes(Index count) {
  const Tensor disc = lesson::discs(count, side);
  const Tensor post = (1 - disc) * (abs(reshape(arange(side), {side, 1}) - side * rand({count, 1, 1, 1})) < 1.5F);
  return cat({1 - disc - post, disc, post}, 3);
}

/// A token for each cell: its mean colour.
Tensor describe_colors(const Tensor& images) { return reshape(avg_pool2d(images, {cell}), {-1, 3}); }

/// A stand-in for DINOv2: which of the 12x12 pixels around each cell differ from the wall, whatever their colour.
Tensor describe_shapes(const Tensor& images) {
  const Tensor silhouette = sum(abs(images - mean(images, {0, 1, 2})), 3, true) > 0.4F;
  return reshape(conv2d(silhouette, reshape(eye(144), {144, 12, 12, 1}), {}, {.stride = cell, .padding = 4}),
                 {-1, 144});
}

/// Each real token's target is the mean histogram of its nearest simulator tokens.
Tensor match_tokens(const Tensor& real_tokens, const Tensor& sim_tokens, const Tensor& sim_histograms) {
  // The least |q - k|^2 is the greatest dot product of (q, 1) with (k, -|k|^2 / 2).
  const Tensor queries = cat({real_tokens, ones({real_tokens.size(0), 1})}, 1);
  const Tensor keys = cat({sim_tokens, -0.5F * sum(square(sim_tokens), 1, true)}, 1);
  const Tensor neighbours = distill::find_neighbours(queries, keys, 8, Device::cpu);
  return reshape(distill::average_neighbours(reshape(sim_histograms, {-1, 3}), neighbours), {-1, grid, grid, 3});
}

int main() {
  manual_seed(0);
  // In the simulator the disc is red. In the "real" room it is dull, and the post is red.
  const Tensor sim_colors = tensor({0.3F, 0.3F, 0.3F, 0.8F, -0.8F, -0.8F, -0.6F, -0.4F, 0.6F}, {3, 3});
  const Tensor real_colors = tensor({0.4F, 0.3F, 0, -0.4F, -0.3F, -0.3F, 0.7F, -0.7F, -0.6F}, {3, 3});
  const Tensor sim_classes = draw_scenes(frame_count), real_classes = draw_scenes(frame_count);
  const Tensor sim = matmul(sim_classes, sim_colors), real = matmul(real_classes, real_colors);
  const distill::ClassColors classes = {sim_colors, eye(3), mean(sim_classes, {0, 1, 2})};

  const Tensor sim_histograms = avg_pool2d(sim_classes, {cell});
  const Tensor by_color = match_tokens(describe_colors(real), describe_colors(sim), sim_histograms);
  const Tensor by_shape = match_tokens(describe_shapes(real), describe_shapes(sim), sim_histograms);
  const auto compute_red_share = [&](const Tensor& targets) {
    const Tensor discs = select(avg_pool2d(real_classes, {cell}), 3, 1);
    return (sum(minimum(select(targets, 3, 1), discs)) / sum(discs)).item();
  };
  lesson::report("share of red on the discs, matching colours", compute_red_share(by_color));
  lesson::report("share of red on the discs, matching shapes", compute_red_share(by_shape));

  // The student sees only these 8x8 targets, yet it learns a class for every pixel.
  const nn::Sequential student(nn::Conv2d(3, 8, {.kernel = 1, .activation = Activation::tanh()}),
                               nn::Conv2d(8, 3, {.kernel = 1}));
  optim::Adam adam(student.parameters(), {.lr = 0.03});
  for (int step = 0; step < 150; ++step) {
    adam.zero_grad();
    mean(distill::compute_class_errors(avg_pool2d(softmax(student(real)), {cell}), by_shape, classes)).backward();
    adam.step();
  }

  const Tensor probabilities = softmax(student(real)).detach(), truth = matmul(real_classes, sim_colors);
  const auto paint_tokens = [&](const Tensor& targets) {
    return resize(matmul(targets, sim_colors), side, Interpolation::nearest);
  };
  const Tensor sharpened = distill::paint_classes(probabilities, classes);
  lesson::report("error of the teacher", l1_loss(paint_tokens(by_shape), truth).item());
  lesson::report("error of the student", l1_loss(matmul(probabilities, sim_colors), truth).item());
  lesson::report("error of the sharpened student", l1_loss(sharpened, truth).item());
  std::vector<Tensor> rows = {real, paint_tokens(by_color), paint_tokens(by_shape), sharpened};
  for (Tensor& row : rows) row = slice(row, 0, 0, 6);
  lesson::save_pictures("10_distillation.png", rows);
}
