// visor-export-ops DIRECTORY: exports each row of the op table and a recurrent network, with inputs and outputs.
#define DOCTEST_CONFIG_IMPLEMENT
#include <visor/runtime/onnx.hpp>

#include "ops/table.hpp"

namespace {

Tensor move_channels_first(const Tensor& x) { return x.dim() == 4 ? permute(x, {0, 3, 1, 2}) : x; }

/// `inputs` has the states too.
void export_case(const Path& stem, const std::function<StateDict(const StateDict&)>& forward, const StateDict& inputs,
                 const runtime::Signature& signature) {
  const std::string model = runtime::network_as_onnx(runtime::freeze(forward, signature)->graph).value();
  io::write_file(text(stem, ".onnx"), model).value();
  StateDict tensors;
  for (const auto& [name, x] : inputs) tensors[name] = move_channels_first(x);
  for (const auto& [name, y] : forward(inputs))
    tensors[text(inputs.contains(name) ? "next_" : "", name)] = move_channels_first(y);
  io::write_safetensors(text(stem, ".safetensors"), {tensors, {}}).value();
}

}  // namespace

int main(int argc, char** argv) {
  require(argc == 2, "usage: visor-export-ops DIRECTORY");
  const Path directory = argv[1];
  Index index = 0;
  for (const OpCase& row : op_table()) {
    if (row.op.ends_with('_')) continue;
    const Tensors inputs = make_freezing_inputs(row);
    const auto forward = [&](const StateDict& in) {
      Tensors all = inputs;
      all[0] = in.at("x");
      return StateDict{{"y", row.run(all)}};
    };
    const bool is_index = row.inputs[0].values == Input::index_below_3 || row.inputs[0].values == Input::zero_or_one;
    const bool is_signed = row.inputs[0].values == Input::normal || row.inputs[0].values == Input::apart;
    const Tensor x = is_signed && !is_index ? 10 * inputs[0] - 5 : inputs[0];
    export_case(directory / text(index++, "-", row.op), forward, {{"x", x}}, {{{"x", x.shape()}}});
  }

  const nn::Embedding table(5, 4);
  const nn::LSTM lstm(4, 8, 2);
  const auto step = [&](const StateDict& in) {
    const auto [output, state] = lstm(table(in.at("token")), {in.at("h"), in.at("c")});
    return StateDict{{"y", output * in.at("gain")}, {"h", state.hidden}, {"c", state.cell}};
  };
  const StateDict inputs = {{"token", tensor<std::int64_t>({3}, {1, 1})},
                            {"gain", tensor<std::uint8_t>({200})},
                            {"h", randn({2, 1, 8})},
                            {"c", randn({2, 1, 8})}};
  export_case(directory / "recurrent", step, inputs,
              {{{"token", {1, 1}, DType::int64}, {"gain", {1}, DType::uint8}}, {{"h", {2, 1, 8}}, {"c", {2, 1, 8}}}});
}
