// visor-layer-parity CASE IN OUT: runs a case of layers_test.py on the tensors that it wrote.
#include <ranges>
#include <visor/visor.hpp>

#include "../../benchmarks/models.hpp"

namespace {

using namespace visor;
using Tensors = std::vector<Tensor>;

struct Case {
  std::function<Tensor(const Tensors&)> run;
  std::shared_ptr<nn::Module> module = {};
};

/// The inputs and the result have PyTorch's axis order.
Tensor move_channels_last(const Tensor& x) {
  return x.dim() == 4 ? permute(x, {0, 2, 3, 1}) : x.dim() == 3 ? transpose(x) : x;
}
Tensor move_channels_first(const Tensor& x) {
  return x.dim() == 4 ? permute(x, {0, 3, 1, 2}) : x.dim() == 3 ? transpose(x) : x;
}

Tensor join_flat(Tensors parts) {
  for (Tensor& part : parts) part = flatten(part);
  return cat(parts);
}

template <class Module, class Run>
Case make_module_case(Module module, Run run) {
  const auto shared = std::make_shared<Module>(std::move(module));
  return {[=](const Tensors& in) { return run(*shared, in); }, shared};
}
template <class Module>
Case make_channels_case(Module module) {
  return make_module_case(std::move(module), [](const Module& m, const Tensors& in) {
    return move_channels_first(m(move_channels_last(in[0])));
  });
}
template <class Module>
Case make_plain_case(Module module) {
  return make_module_case(std::move(module), [](const Module& m, const Tensors& in) { return m(in[0]); });
}

Tensor sample_in_every_mode(const Tensors& in) {
  Tensors results;
  for (const Interpolation mode : {Interpolation::bilinear, Interpolation::nearest}) {
    for (const GridPadding padding : {GridPadding::zeros, GridPadding::border, GridPadding::reflection}) {
      for (const bool align_corners : {false, true})
        results.push_back(
            move_channels_first(grid_sample(move_channels_last(in[0]), in[1], {mode, padding, align_corners})));
    }
  }
  return stack(results);
}

/// WGAN-GP's (|dD/dx| - 1)^2, for each image.
Tensor compute_gradient_penalty(const nn::Module& critic, const Tensors& in) {
  const Tensor gradient = grad(sum(critic(move_channels_last(in[0]))), in[0], {.create_graph = true});
  return square(norm(gradient, 2, {1, 2, 3}) - 1);
}

std::map<std::string, Case> make_cases() {
  const auto run_lstm = [](const nn::LSTM& lstm, const Tensors& in) {
    const auto [output, state] = lstm(in[0], {in[1], in[2]});
    return join_flat({output, state.hidden, state.cell});
  };
  const auto run_gru = [](const nn::GRU& gru, const Tensors& in) {
    const auto [output, hidden] = gru(in[0], in[1]);
    return join_flat({output, hidden});
  };
  const auto run_attention = [](const nn::MultiheadAttention& attention, const Tensors& in) {
    return attention(in[0], in[1], in[2], {.key_padding_mask = in[3], .attn_mask = in[4]});
  };
  const auto run_functions = [](const Tensors& in) {
    const Tensor &a = in[0], &b = in[1];
    const auto [values, indices] = topk(a, 3, 1);
    return join_flat({atan2(a, b), sign(a) * floor(b), norm(a), norm(a, 1, 0), norm(a, 3, 1), norm(a, INFINITY, 1),
                      split(a, 3, 1)[2], chunk(a, 4, 1)[3], unbind(a)[1], flip(a, {0, 1}), cumsum(a, 1), values,
                      indices, topk(b, 2, 0, false).values, one_hot(in[2])});
  };
  nn::Conv2d reflected(4, 8, {.padding = 1, .border = Border::reflect, .groups = 4});
  return {{"grouped", make_channels_case(nn::Sequential(nn::Conv2d(6, 4, 3, 2, 1, 1, 2), std::move(reflected),
                                                        nn::Conv2d(8, 8, 5, 2, 2, 1, 8),
                                                        nn::ConvTranspose2d(8, 6, 3, 2, 1, 1, 2)))},
          {"conv1d", make_channels_case(nn::Sequential(nn::Conv1d(4, 6, 3, 2, 2, 2, 2), nn::BatchNorm1d(6),
                                                       nn::GroupNorm(3, 6), nn::SiLU()))},
          {"vectors", make_plain_case(nn::Sequential(nn::BatchNorm1d(7), nn::GELU(), nn::LayerNorm(7), nn::Hardswish(),
                                                     nn::Hardsigmoid()))},
          {"images", make_channels_case(nn::Sequential(nn::GroupNorm(2, 4), nn::Upsample(3, Interpolation::bicubic),
                                                       nn::AdaptiveMaxPool2d({4, 7}), nn::MaxPool2d(2)))},
          {"layer_norm", make_plain_case(nn::LayerNorm({3, 5}))},
          {"embedding", make_plain_case(nn::Embedding(5, 3, {.padding_idx = 1}))},
          {"lstm",
           make_module_case(nn::LSTM(5, 7, {.num_layers = 2, .batch_first = true, .bidirectional = true}), run_lstm)},
          {"gru", make_module_case(nn::GRU(5, 7, {.num_layers = 2, .bidirectional = true}), run_gru)},
          {"attention", make_module_case(nn::MultiheadAttention(12, 3), run_attention)},
          {"causal",
           {[](const Tensors& in) { return scaled_dot_product_attention(in[0], in[1], in[2], {.is_causal = true}); }}},
          {"grid_sample", {sample_in_every_mode}},
          {"functions", {run_functions}},
          {"penalty", make_module_case(vision::Discriminator(16), compute_gradient_penalty)},
          {"mobilenet", make_channels_case(models::MobileNetV3Small(0))},
          {"sequence_classifier", make_plain_case(models::SequenceClassifier(256))}};
}

/// The output, the gradients of sum(output dy), and the buffers.
StateDict run_case(const Case& test_case, StateDict tensors) {
  Tensors inputs;
  while (auto input = tensors.extract(text("input.", inputs.size())))
    inputs.push_back(input.mapped().requires_grad_(input.mapped().dtype() == DType::float32));
  const Tensor dy = tensors.extract("dy").mapped();
  if (test_case.module) test_case.module->load_state_dict(tensors).value();
  StateDict results = {{"y", test_case.run(inputs)}};
  results["y"].backward(dy);
  for (const auto& [k, input] : std::views::enumerate(inputs)) {
    if (input.requires_grad()) results[text("input.", k)] = input.grad();
  }
  if (!test_case.module) return results;
  for (const auto& [name, value, is_kernel, is_buffer] : test_case.module->named_parameters()) {
    const Tensor result = is_buffer ? value : value.grad().defined() ? value.grad() : zeros_like(value);
    results[name] = is_kernel ? move_channels_first(result) : result;
  }
  return results;
}

}  // namespace

int main(int argc, char** argv) {
  require(argc == 4, "usage: visor-layer-parity CASE IN OUT");
  const StateDict tensors = io::read_safetensors(argv[2], {}, true)->tensors;
  io::write_safetensors(argv[3], {run_case(make_cases().at(argv[1]), tensors), {}}).value();
}
