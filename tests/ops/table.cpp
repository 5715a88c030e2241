#include "ops/table.hpp"

// A row's op, as a function of the inputs `in`.
#define OF(...) [=](const Tensors& in) { return __VA_ARGS__; }

namespace {

using Table = std::vector<OpCase>;
constexpr auto apart = Input::apart, positive = Input::positive, probability = Input::probability;
constexpr auto labels = Input::index_below_3;
constexpr auto kinked = OpCase::kinked, none = OpCase::none;

Tensor apply_seeded_dropout(const Tensor& x) {
  Rng rng(0);
  return dropout(x, 0.3F, true, rng);
}

Table elementwise() {
  const Shape s = {3, 37};
  const std::vector<Input> two = {{s}, {s}}, two_apart = {{s, apart}, {s, apart}};
  const std::vector<Input> broadcast = {{{5, 1, 19}}, {{3, 1}, positive}};
  return {
      {"affine", {{s}}, OF(affine(in[0], -1.5F, 2))},
      {"add", two, OF(in[0] + in[1])},
      {"add", broadcast, OF(in[0] + in[1])},
      {"add", {{{70001}}, {{}}}, OF(in[0] + in[1]), kinked, "on several threads"},
      {"add", {{{19, 21}}, {{21, 19}}}, OF(in[0] + transpose(in[1]))},
      {"sub", broadcast, OF(in[0] - in[1])},
      {"mul", broadcast, OF(in[0] * in[1])},
      {"mul", {{s}}, OF(in[0] * in[0])},
      {"div", broadcast, OF(in[0] / in[1])},
      {"maximum", two_apart, OF(maximum(in[0], in[1]))},
      {"minimum", two_apart, OF(minimum(in[0], in[1]))},
      {"abs", {{s, apart}}, OF(abs(in[0]))},
      {"sign", {{s, apart}}, OF(sign(in[0]) * in[0])},
      {"floor", {{s}}, OF(floor(5 * in[0]) + in[0]), kinked},
      {"atan2", {{s, positive}, {s}}, OF(atan2(in[0], in[1]) - atan2(-in[0], 2 * in[1]))},
      {"square", {{s}}, OF(square(in[0]))},
      {"sqrt", {{s, positive}}, OF(sqrt(in[0]))},
      {"exp", {{s}}, OF(exp(in[0]))},
      {"log", {{s, positive}}, OF(log(in[0]))},
      {"sin", {{s}}, OF(sin(in[0]))},
      {"cos", {{s}}, OF(cos(in[0]))},
      {"pow", {{s, positive}}, OF(pow(in[0], -1.5F))},
      {"clamp", {{s, apart}}, OF(clamp(in[0], -0.6F, 1.2F))},
      {"lt", {{s, labels}, {s, labels}}, OF(lt(in[0], in[1])), none},
      {"le", {{s, labels}, {s, labels}}, OF(le(in[0], in[1])), none},
      {"eq", {{s, labels}, {s, labels}}, OF(eq(in[0], in[1])), none},
      {"where", {{s, Input::zero_or_one}, {s}, {{37}}}, OF(where(in[0], in[1], in[2]))},
      {"activate", {{s, apart}}, OF(activate(in[0], {}))},
      {"relu", {{s, apart}}, OF(relu(in[0]))},
      {"leaky_relu", {{s, apart}}, OF(leaky_relu(in[0], 0.2F))},
      {"tanh", {{s}}, OF(tanh(in[0]))},
      {"sigmoid", {{s}}, OF(sigmoid(in[0]))},
      {"softplus", {{s}}, OF(softplus(in[0]))},
      {"elu", {{s, apart}}, OF(elu(in[0], 0.7F))},
      {"gelu", {{s}}, OF(gelu(3 * in[0]))},
      {"silu", {{s}}, OF(silu(3 * in[0]))},
      {"hardsigmoid", {{s, apart}}, OF(hardsigmoid(in[0]))},
      {"hardswish", {{s, apart}}, OF(hardswish(in[0]))},
      {"dropout", {{s}}, OF(apply_seeded_dropout(in[0]))},
      {"group_norm", {{{2, 3, 5, 12}}, {{12}}, {{12}}}, OF(group_norm(in[0], 3, in[1], in[2]))},
      {"layer_norm", {{{3, 5, 7}}, {{5, 7}}}, OF(layer_norm(in[0], in[1], {}))},
      {"scaled_dot_product_attention",
       {{{2, 5, 7}}, {{2, 6, 7}}, {{2, 6, 4}}, {{5, 6}, Input::zero_or_one}},
       OF(scaled_dot_product_attention(in[0], in[1], in[2],
                                       {.attn_mask = in[3].to(DType::boolean), .is_causal = true}))},
      {"layer_norm", {{{3, 5, 37}}, {{37}}, {{37}}}, OF(layer_norm(in[0], in[1], in[2]))},
      {"scaled_dot_product_attention",
       {{{2, 3, 5, 7}}, {{2, 3, 9, 7}}, {{2, 3, 9, 4}}},
       OF(scaled_dot_product_attention(in[0], in[1], in[2]))},
      {"softmax", {{{3, 5, 7}}}, OF(softmax(in[0], 1))},
      {"log_softmax", {{s}}, OF(log_softmax(in[0]))},
  };
}

Table losses() {
  const Shape s = {3, 7};
  return {
      {"l1_loss", {{s, apart}, {s, apart}}, OF(l1_loss(in[0], in[1]))},
      {"mse_loss", {{s}, {s}}, OF(mse_loss(in[0], in[1], Reduce::sum))},
      {"huber_loss", {{s}, {s}}, OF(huber_loss(in[0], in[1], 0.8F, Reduce::none))},
      {"binary_cross_entropy", {{s, probability}, {s, probability}}, OF(binary_cross_entropy(in[0], in[1]))},
      {"binary_cross_entropy_with_logits", {{s}, {s, probability}}, OF(binary_cross_entropy_with_logits(in[0], in[1]))},
      {"cross_entropy", {{{3, 7, 5}}, {s, labels}}, OF(cross_entropy(in[0], in[1]))},
      {"cross_entropy", {{{3, 7, 2}}, {s, labels}}, OF(cross_entropy(in[0], in[1], Reduce::mean, 2))},
  };
}

Table rearrangements() {
  const Shape s = {3, 5, 7};
  const auto overwritten = [](const Tensor& x, const std::function<void(const Tensor&)>& write) {
    Tensor copy = clone(x);
    write(slice(copy, 2, 1, 7, 2));
    return copy;
  };
  const std::vector<Input> target_and_source = {{s}, {{5, 3}}};
  return {
      {"clone", {{s}}, OF(clone(in[0]))},
      {"contiguous", {{s}}, OF(contiguous(transpose(in[0])))},
      {"reshape", {{s}}, OF(reshape(transpose(in[0]), {-1, 3}))},
      {"flatten", {{s}}, OF(flatten(in[0], 1))},
      {"permute", {{s}}, OF(permute(in[0], {2, 0, 1}))},
      {"transpose", {{s}}, OF(transpose(in[0], 0, 2))},
      {"unsqueeze", {{s}}, OF(unsqueeze(in[0], -1))},
      {"squeeze", {{{3, 1, 7}}}, OF(squeeze(in[0], 1))},
      {"slice", {{s}}, OF(slice(in[0], 2, 1, -1, 2))},
      {"select", {{s}}, OF(select(in[0], 1, -2))},
      {"expand", {{{3, 1, 7}}}, OF(expand(in[0], {2, 3, 5, 7}))},
      {"gather", {{{5, 3, 19}}, {{5, 6, 19}, labels}}, OF(gather(in[0], 1, in[1]))},
      {"index_select", {{s}, {{9}, labels}}, OF(index_select(in[0], 2, in[1]))},
      {"index_select",
       {{{19, 5}}, {{4}, labels}},
       OF(index_select(in[0], 0, in[1]) * select(in[0], 0, 2) + index_select(in[0], 0, in[1])),
       OpCase::smooth,
       "sparse"},
      {"cat", {{s}, {{3, 2, 7}}}, OF(cat({in[0], in[1], in[0]}, 1))},
      {"stack", {{s}, {s}}, OF(stack({in[0], in[1]}, -1))},
      {"split", {{s}}, OF(split(in[0], 3, 2)[2] * split(in[0], {2, 3}, 1)[0].size(1))},
      {"chunk", {{s}}, OF(chunk(in[0], 2, 1)[1])},
      {"unbind", {{s}}, OF(unbind(in[0], -1)[2] * unbind(in[0], -1)[4])},
      {"flip", {{s}}, OF(flip(in[0], {0, -1}))},
      {"flip", {{{2, 3, 5, 19}}}, OF(flip(transpose(in[0], 1, 2), 1))},
      {"cumsum", {{s}}, OF(cumsum(in[0], 1))},
      {"topk", {{s, apart}}, OF(topk(in[0], 3).values)},
      {"topk", {{{2, 40, 3}}}, OF(topk(in[0], 9, 1, false).indices), none},
      {"embedding", {{{4, 19}}, {{2, 5}, labels}}, OF(embedding(in[1].to(DType::int64), in[0]))},
      {"one_hot", {{{2, 5}, labels}}, OF(one_hot(in[0].to(DType::int32), 4)), none},
      {"clone",
       {{s}},
       OF(cat({clone(transpose((40 * in[0]).to(DType::uint8))), transpose(in[0]).to(DType::boolean)})),
       none,
       "bytes"},
      {"clone", {{s}}, OF(flip(in[0].to(DType::float16), 1) + in[0].to(DType::bfloat16)), kinked, "16 bits"},
      {"fill_", {{s}}, OF(overwritten(in[0], [](const Tensor& part) { fill_(part, 2); })), none},
      {"copy_", target_and_source, OF(overwritten(in[0], [&](const Tensor& part) { copy_(part, in[1]); })), none},
      {"add_", target_and_source, OF(overwritten(in[0], [&](const Tensor& part) { add_(part, in[1]); })), none},
      {"mul_", target_and_source, OF(overwritten(in[0], [&](const Tensor& part) { mul_(part, in[1]); })), none},
  };
}

Table reductions() {
  const Shape s = {3, 5, 37};
  return {
      {"sum", {{s}}, OF(sum(in[0]))},
      {"sum", {{s}}, OF(sum(in[0], {0, 2}, true))},
      {"sum", {{{20011}, positive}}, OF(sum(in[0])), kinked, "in stages"},
      {"sum", {{{2, 301, 19}}}, OF(sum(in[0], 1)), kinked, "in stages"},
      {"mean", {{s}}, OF(mean(in[0], -1))},
      {"var", {{s}}, OF(var(in[0], 1))},
      {"norm", {{s}}, OF(norm(in[0], 2, -1))},
      {"norm", {{s, apart}}, OF(norm(in[0], 3, {0, 2}, true) + norm(in[0], 1) / 100 + norm(in[0], INFINITY, 1, true))},
      {"amax", {{s, apart}}, OF(amax(in[0], 2))},
      {"amax", {{s, apart}}, OF(amax(in[0], 0, true))},
      {"amin", {{s, apart}}, OF(amin(in[0]))},
      {"argmax", {{s, labels}}, OF(argmax(in[0])), none},
      {"argmin", {{s}}, OF(argmin(in[0], 1)), none},
  };
}

Table products() {
  return {
      {"matmul", {{{13, 29}}, {{29, 71}}}, OF(matmul(in[0], in[1]))},
      {"matmul", {{{29, 13}}, {{71, 29}}}, OF(matmul(transpose(in[0]), transpose(in[1])))},
      {"matmul", {{{387, 521}}, {{521, 259}}}, OF(matmul(in[0], in[1])), kinked, "in row blocks"},
      {"matmul", {{{9, 601}}, {{601, 35}}}, OF(matmul(in[0], in[1]))},
      {"matmul", {{{2, 1, 5, 7}}, {{3, 7, 4}}}, OF(matmul(in[0], in[1]))},
      {"matmul", {{{5, 7}}, {{3, 7, 4}}}, OF(matmul(in[0], in[1]))},
      {"matmul", {{{2, 3, 1, 1, 5, 7}}, {{3, 4, 1, 7, 2}}}, OF(matmul(in[0], in[1]))},
      {"matmul", {{{3, 5, 7}}, {{7}}}, OF(matmul(in[0], in[1]))},
      {"matmul", {{{7}}, {{7, 9}}}, OF(matmul(in[0], slice(in[1], 1, 0, 9, 2)))},
      {"linear", {{{2, 5, 37}}, {{71, 37}}, {{71}}}, OF(linear(in[0], in[1], in[2]))},
      {"linear", {{{37}}, {{1, 37}}}, OF(linear(in[0], in[1]))},
      {"linear", {{{33, 130}}, {{140, 130}}, {{140}}}, OF(linear(in[0], in[1], in[2], Activation::relu())), kinked},
      {"lstm",
       {{{4, 17, 5}}, {{17, 19}}, {{17, 19}}, {{76, 5}}, {{76, 19}}, {{76}}, {{76}}},
       [](const Tensors& in) {
         const auto [output, state] = lstm(in[0], {in[1], in[2]}, {0.4F * in[3], 0.2F * in[4], in[5], in[6]});
         return cat({output, stack({state.hidden, state.cell})});
       }},
      {"gru", {{{4, 3, 5}}, {{3, 6}}, {{18, 5}}, {{18, 6}}}, OF(gru(in[0], in[1], {0.4F * in[2], 0.4F * in[3]}))},
  };
}

OpCase conv(const Shape& x, Index out, Size2 kernel, const ConvOptions& o, const std::string& note = "") {
  const float scale = std::sqrt(static_cast<float>(o.groups) / static_cast<float>(kernel.height * kernel.width * x[3]));
  return {"conv2d",
          {{x}, {{out, kernel.height, kernel.width, x[3] / o.groups}}, {{out}}},
          OF(conv2d(in[0], in[1] * scale, in[2], o)),
          o.activation.kind == Activation::rectifier ? kinked : OpCase::smooth,
          text("to ", out, " kernel ", kernel, " stride ", o.stride, " padding ", o.padding, " dilation ", o.dilation,
               o.border == Border::reflect ? " reflect" : "", " groups ", o.groups, " ", note)};
}

OpCase conv_transpose(const Shape& x, Index out, Size2 kernel, const ConvTransposeOptions& o) {
  const float scale = 1 / std::sqrt(static_cast<float>(kernel.height * kernel.width * x[3]));
  return {"conv_transpose2d",
          {{x}, {{x[3], kernel.height, kernel.width, out / o.groups}}, {{out}}},
          OF(conv_transpose2d(in[0], in[1] * scale, in[2], o)),
          OpCase::smooth,
          text("to ", out, " kernel ", kernel, " stride ", o.stride, " padding ", o.padding, " dilation ", o.dilation)};
}

Table convolutions() {
  constexpr Border reflect = Border::reflect;
  constexpr Activation tanh = Activation::tanh();
  return {
      conv({2, 9, 11, 5}, 7, 3, {.padding = 1}),
      conv({1, 13, 18, 3}, 17, 7, {.padding = 3, .border = reflect}),
      conv({2, 9, 18, 17}, 3, 7, {.padding = 3, .border = reflect, .activation = tanh}, "grouped pixels"),
      conv({1, 11, 21, 32}, 3, 7, {.padding = 3, .border = reflect}, "grouped pixels"),
      conv({2, 7, 7, 35}, 1, 4, {.padding = 1}, "grouped pixels"),
      conv({1, 13, 11, 19}, 70, 3, {.stride = 2, .padding = 1, .activation = Activation::leaky_relu(0.2F)}),
      conv({3, 23, 19, 4}, 33, 8, {.stride = 4}),
      conv({1, 12, 17, 6}, 5, {2, 5}, {.stride = {3, 2}, .padding = {1, 4}, .dilation = {3, 2}, .border = reflect}),
      conv({1, 9, 9, 5}, 6, 1, {.stride = 3}, "inputs that no output reads"),
      conv({1, 5, 6, 530}, 70, {4, 3}, {.padding = 1}, "a long sum"),
      conv({1, 47, 53, 3}, 9, 3, {.padding = 1}, "many blocks"),
      conv({2, 11, 13, 17}, 19, 3, {.padding = 1, .activation = tanh}, "Winograd"),
      conv({1, 13, 10, 70}, 67, 3, {.padding = 1, .border = reflect}, "Winograd"),
      conv({3, 9, 10, 16}, 33, 3, {.activation = Activation::relu()}, "Winograd"),
      conv({1, 9, 11, 16}, 16, 3, {.padding = {2, 3}, .border = reflect}, "Winograd"),
      conv({2, 50, 47, 16}, 16, 3, {.padding = 1, .border = reflect}, "Winograd, many tiles"),
      conv({2, 9, 8, 12}, 9, 3, {.padding = 1, .groups = 3}),
      conv({2, 9, 11, 107}, 107, 3, {.padding = 1, .groups = 107, .activation = tanh}, "depthwise"),
      conv({5, 14, 9, 32}, 32, 5, {.stride = 2, .padding = 2, .groups = 32}, "depthwise"),
      conv({1, 9, 7, 5}, 15, {2, 3}, {.stride = {3, 1}, .padding = 2, .dilation = 2, .border = reflect, .groups = 5}),
      {"conv1d",
       {{{2, 17, 6}}, {{4, 5, 3}}, {{4}}},
       OF(conv1d(in[0], in[1], in[2], {.stride = 2, .padding = 3, .groups = 2}))},
      conv_transpose({1, 4, 5, 6}, 4, 3, {.stride = 2, .groups = 2}),
      conv_transpose({2, 5, 7, 19}, 17, 3, {.stride = 2, .padding = 1, .output_padding = 1}),
      conv_transpose({1, 4, 5, 6}, 3, {4, 2},
                     {.stride = {2, 3}, .padding = {1, 0}, .dilation = {2, 1}, .activation = tanh}),
      conv_transpose({1, 6, 9, 5}, 2, 5, {.padding = 2}),
      conv_transpose({1, 11, 13, 17}, 19, 3, {.padding = 1, .activation = tanh}),
  };
}

Table spatial() {
  const Shape s = {2, 7, 9, 19}, few = {2, 7, 9, 3};
  const std::vector<Input> affine = {{s}, {{19}}, {{19}}, {s}};
  return {
      {"instance_norm", {{few}}, OF(instance_norm(in[0]))},
      {"instance_norm", {{{2, 23, 29, 36}}}, OF(instance_norm(in[0], {.activation = Activation::relu()})), kinked},
      {"instance_norm", {{{1, 70, 67, 8}}}, OF(instance_norm(in[0]))},
      {"instance_norm", affine,
       OF(instance_norm(in[0], {.weight = in[1], .bias = in[2], .activation = Activation::tanh(), .residual = in[3]}))},
      {"batch_norm", affine, OF(batch_norm(in[0], {.weight = in[1], .bias = in[2], .residual = in[3]}))},
      {"max_pool2d", {{few, apart}}, OF(max_pool2d(in[0]))},
      {"max_pool2d", {{s}}, OF(max_pool2d(in[0], {.kernel = 3, .stride = {2, 1}, .padding = 1})), kinked},
      {"avg_pool2d", {{s}}, OF(avg_pool2d(in[0]))},
      {"avg_pool2d", {{few}}, OF(avg_pool2d(in[0], {.kernel = {3, 2}, .stride = {2, 3}, .padding = 1}))},
      {"adaptive_avg_pool2d", {{s}}, OF(adaptive_avg_pool2d(in[0], {3, 4}))},
      {"resize", {{s}}, OF(resize(in[0], {16, 5}, Interpolation::nearest))},
      {"resize", {{s}}, OF(resize(in[0], {23, 4}))},
      {"resize", {{few}}, OF(resize(in[0], {11, 2}, Interpolation::area))},
      {"resize", {{{1, 5, 70, 3}}}, OF(resize(in[0], {67, 33})), OpCase::smooth, "several squares, many taps"},
      {"adaptive_avg_pool2d", {{s}}, OF(adaptive_avg_pool2d(in[0], 1))},
      {"resize", {{s}}, OF(resize(in[0], {23, 4}, Interpolation::bicubic))},
      {"resize", {{{1, 2, 1, 3}}}, OF(resize(in[0], {9, 3}, Interpolation::bicubic))},
      {"adaptive_max_pool2d", {{few, apart}}, OF(adaptive_max_pool2d(in[0], {3, 4}))},
      {"grid_sample", {{few}, {{2, 4, 5, 2}}}, OF(grid_sample(in[0], in[1])), kinked},
      {"grid_sample",
       {{{1, 2, 2, 3}}, {{1, 4, 5, 2}, probability}},
       OF(grid_sample(in[0], in[1] + 2, {.padding_mode = GridPadding::reflection, .align_corners = true}))},
      {"grid_sample",
       {{few}, {{2, 4, 5, 2}}},
       OF(grid_sample(in[0], in[1], {Interpolation::nearest, GridPadding::border})),
       kinked},
      {"batch_norm", {{{9, 5}}}, OF(batch_norm(in[0]))},
      {"pad", {{s}}, OF(pad(in[0], {1, 0, 2, 3}))},
      {"pad", {{few}}, OF(pad(in[0], {6, 5, 0, 3}, Border::reflect))},
      {"crop", {{few}}, OF(crop(in[0], 1, 2, {5, 4}))},
  };
}

}  // namespace

Table op_table() {
  Table all;
  for (const Table& part :
       {elementwise(), losses(), rearrangements(), reductions(), products(), convolutions(), spatial()}) {
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

Table random_convolutions(Index count, std::uint64_t seed) {
  Table rows;
  for (Rng rng(seed); std::ssize(rows) < count;) {
    const auto up_to = [&rng](Index most) { return 1 + rng.below(most); };
    const auto pair = [&](Index most) { return Size2{up_to(most), up_to(most)}; };
    const auto channels = [&] { return up_to(rng.below(3) == 0 ? 6 : 70); };
    const bool plain = rng.below(3) == 0;
    const Size2 kernel = plain ? 3 : pair(5), stride = plain ? 1 : pair(3),
                dilation = plain ? 1 : pair(1 + rng.below(3));
    const Size2 padding{rng.below(4), rng.below(4)};
    const Shape x = {up_to(3), up_to(18), up_to(18), channels()};
    const Border border = rng.below(2) == 0 ? Border::zero : Border::reflect;
    const Size2 extra{rng.below(stride.height), rng.below(stride.width)};
    const Index kind = rng.below(5);
    const OpCase row = kind == 0   ? conv_transpose(x, channels(), kernel, {stride, padding, extra, dilation})
                       : kind == 1 ? conv(x, x[3], kernel, {stride, padding, dilation, border, x[3]})
                                   : conv(x, channels(), kernel, {stride, padding, dilation, border});
    const Tensors probe = {zeros(row.inputs[0].shape), zeros(row.inputs[1].shape), {}};
    if (failure_of([&] { row.run(probe); }) == "(no failure)") rows.push_back(row);  // else the window does not fit
  }
  return rows;
}
