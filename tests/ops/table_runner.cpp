#include "ops/table.hpp"
#include "support/guarded_memory.hpp"

namespace {

Tensor draw(const Input& input, Index position, Rng& rng) {
  switch (input.values) {
    case Input::normal: return randn(input.shape, rng);
    case Input::positive: return generate(input.shape, [&] { return rng.uniform(0.5F, 2); });
    case Input::probability: return generate(input.shape, [&] { return rng.uniform(0.2F, 0.8F); });
    case Input::index_below_3: return generate(input.shape, [&] { return static_cast<float>(rng.below(3)); });
    case Input::zero_or_one: return generate(input.shape, [&] { return static_cast<float>(rng.below(2)); });
    case Input::apart: break;
  }
  const Index count = input.shape.numel(), middle = count / 2;
  std::vector<float> values(count);
  for (Index i = 0; i < count; ++i) {
    values[i] = 0.06F * static_cast<float>(i - middle) + (position == 0 ? 0.03F : 0);
    std::swap(values[i], values[rng.below(i + 1)]);
  }
  return tensor(values, input.shape);
}

Tensors inputs_of(const OpCase& row, Device device) {
  Rng rng(1);
  Tensors inputs;
  for (const Input& input : row.inputs) {
    const bool is_number = input.values != Input::index_below_3 && input.values != Input::zero_or_one;
    inputs.push_back(
        draw(input, std::ssize(inputs), rng).to(device).requires_grad_(is_number && row.gradient != OpCase::none));
  }
  return inputs;
}

}  // namespace

Tensors outcome_of(const OpCase& row, Device device) {
  const Tensors inputs = inputs_of(row, device);
  Tensors results = {row.run(inputs)};
  CHECK(results[0].device() == device);
  if (row.gradient == OpCase::none) return results;
  Rng rng(2);
  results[0].backward(randn(results[0].shape(), rng).to(device));
  for (const Tensor& input : inputs) {
    if (input.requires_grad()) results.push_back(input.grad());
  }
  return results;
}

void check_rows(const std::vector<OpCase>& rows, Device device, const std::vector<std::string>& cpu_kernels,
                double tolerance, bool finite_differences) {
  const GuardedMemory guarded;
  for (const OpCase& row : rows) {
    const std::string which = text(row.op, " ", row.inputs[0].shape, " ", row.note);
    CAPTURE(which);
    const Tensors expected = (UseCpu("reference"), outcome_of(row, Device::cpu));
    for (const std::string& kernels : cpu_kernels) {
      CAPTURE(kernels);
      const UseCpu use(kernels, 2);
      const Tensors found = outcome_of(row, device);
      for (std::size_t k = 0; k < expected.size(); ++k) {
        CAPTURE(k);
        CHECK(relative_error(found[k], expected[k]) < tolerance);
      }
      if (!finite_differences || row.gradient != OpCase::smooth) continue;
      CHECK(message_of(gradcheck(row.run, inputs_of(row, device), {.most_elements = 6})) == "(no error)");
    }
  }
}

void check_second_derivatives(const std::vector<OpCase>& rows, Device device) {
  for (const OpCase& row : rows) {
    if (row.gradient == OpCase::none) continue;
    const std::string which = text(row.op, " ", row.inputs[0].shape, " ", row.note);
    CAPTURE(which);
    // dy depends on y, so that the path through dy is checked even for a linear op.
    const auto compute_gradients = [&row](const Tensors& inputs, bool create_graph) {
      Rng rng(2);
      const Tensor y = row.run(inputs), dy = randn_like(y, rng) + 0.25F * y;
      Tensors leaves;
      std::ranges::copy_if(inputs, std::back_inserter(leaves), &Tensor::requires_grad);
      Tensors gradients = grad({y}, leaves, {.grad_outputs = {dy}, .create_graph = create_graph});
      for (Tensor& gradient : gradients) gradient = flatten(gradient);
      return cat(gradients);
    };
    const Tensors inputs = inputs_of(row, device);
    CHECK(relative_error(compute_gradients(inputs, true), compute_gradients(inputs, false)) < 5e-5);
    if (row.gradient != OpCase::smooth) continue;
    const auto differentiable_gradients = [&](const Tensors& values) { return compute_gradients(values, true); };
    CHECK(message_of(gradcheck(differentiable_gradients, inputs, {.most_elements = 3})) == "(no error)");
  }
}

Tensors make_freezing_inputs(const OpCase& row) {
  Rng rng(0);
  Tensors inputs;
  for (const Input& input : row.inputs) {
    const bool is_index = input.values == Input::index_below_3 || input.values == Input::zero_or_one;
    inputs.push_back(is_index ? rand(input.shape, rng) < 0.5F : 0.1F + 0.8F * rand(input.shape, rng));
  }
  return inputs;
}
