// Results worked out by hand, or in double precision. The table only shows that the backends agree.
#include <visor/tensor/eigen.hpp>

#include "support/check.hpp"

namespace {
Tensor outer_product(const Tensor& v) { return reshape(unsqueeze(v, 1) * v, {1, v.numel(), v.numel(), 1}); }
}  // namespace

TEST_CASE("instance norm, near zero and far from it, alone and in a batch") {
  const Tensor expected = tensor({-1.34164F, -0.44721F, 0.44721F, 1.34164F});
  const Tensor both = tensor({1, 2, 3, 4, 10001, 10002, 10003, 10004}, {2, 2, 2, 1});
  for (const backend::Kernels* kernels : backend::available_cpu_kernels()) {
    const UseCpu use(kernels->name);
    CHECK_CLOSE(flatten(instance_norm(both)), cat({expected, expected}));
    CHECK_CLOSE(flatten(instance_norm(slice(both, 0, 1))), expected);
  }
}

TEST_CASE("a strided convolution's input gradient") {
  const Tensor x = ones({1, 6, 6, 1}).requires_grad_();
  sum(conv2d(x, ones({1, 3, 3, 1}), {}, {.stride = 2})).backward();
  CHECK_CLOSE(x.grad(), outer_product(tensor({1, 1, 2, 1, 1, 0})));
}

TEST_CASE("a transposed convolution") {
  CHECK_CLOSE(
      conv_transpose2d(ones({1, 2, 2, 1}), ones({1, 3, 3, 1}), {}, {.stride = 2, .padding = 1, .output_padding = 1}),
      outer_product(tensor({1, 2, 1, 1})));
}

TEST_CASE("a reflected border does not repeat the edge") {
  const Tensor y = conv2d(tensor({1, 2, 4}, {1, 1, 3, 1}), tensor({1, 10, 100}, {1, 1, 3, 1}), {},
                          {.padding = {0, 1}, .border = Border::reflect});
  CHECK_CLOSE(flatten(y), tensor({212, 421, 242}));
}

TEST_CASE("matmul against Eigen in double precision") {
  Rng rng(0);
  const Tensor a = randn({37, 1100}, rng), b = randn({71, 1100}, rng);
  CHECK(relative_error(matmul(a, transpose(b)), from_matrix(as_matrix(a).cast<double>().lazyProduct(
                                                    as_matrix(b).cast<double>().transpose()))) < 3e-6);
}

TEST_CASE("the vector exp and tanh are within a few units in the last place") {
  const Tensor x = cat({arange(1700) * 0.1F - 85, tensor({1e-20F, -1e-6F, 1e-3F})}), e = exp(x), t = tanh(x);
  double worst = 0;
  for (Index i = 0; i < x.numel(); ++i) {
    const double v = x.data()[i];
    worst = std::max(
        {worst, std::abs(e.data()[i] / std::exp(v) - 1), v == 0 ? 0 : std::abs(t.data()[i] / std::tanh(v) - 1)});
  }
  CHECK(worst < 5e-7);
  CHECK(std::isinf(exp(tensor({100})).item()));
  CHECK(exp(tensor({-200})).item() == 0);
}

TEST_CASE("the other vector functions agree with the C library") {
  const Tensor x = cat({arange(4001) * 0.6F - 1200, arange(100) * 1e-4F + 1e-5F, tensor({-1e-20F, 3e9F})});
  const auto worst = [&x](const Tensor& found, double (*exact)(double), double floor) {
    double most = 0;
    for (Index i = 0; i < x.numel(); ++i) {
      const double wanted = exact(x.data()[i]), off = std::abs(found.data()[i] - wanted) / (std::abs(wanted) + floor);
      most = std::isnan(off) ? INFINITY : std::max(most, off);
    }
    return most;
  };
  for (const backend::Kernels* kernels : backend::available_cpu_kernels()) {
    const UseCpu use(kernels->name);
    CHECK(worst(sin(x), std::sin, 1e-3) < 1e-6);
    CHECK(worst(cos(x), std::cos, 1e-3) < 1e-6);
    CHECK(worst(gelu(x), [](double v) { return v * std::erfc(-v / std::numbers::sqrt2) / 2; }, 1) < 1e-6);
    CHECK(worst(elu(x), [](double v) { return v > 0 ? v : std::expm1(v); }, 1e-30) < 1e-6);
    CHECK(worst(
              softplus(x), [](double v) { return std::max(v, 0.) + std::log1p(std::exp(-std::abs(v))); }, 1e-30) <
          1e-6);
    CHECK(worst(pow(abs(x), 0.75F), [](double v) { return std::pow(std::abs(v), 0.75); }, 1e-30) < 5e-6);
    CHECK(identical(pow(tensor({-3, 0, 2}), 3), tensor({-27, 0, 8})));
    CHECK(identical(pow(tensor({-2, 0, NAN}), 0), ones({3})));
    CHECK(identical(pow(tensor({-2, 0}), -2), tensor({0.25F, INFINITY})));
    CHECK(pow(zeros({}), 0.5F).item() == 0);
    for (const Tensor& y :
         {pow(full({}, -1), 0.5F), sin(full({}, INFINITY)), cos(full({}, NAN)), softplus(full({}, NAN))})
      CHECK(std::isnan(y.item()));
    CHECK(argmax(cat({arange(70), full({2}, 99), arange(9)})).item() == 70);
    CHECK(argmin(cat({arange(70), full({2}, NAN)})).item() == 70);
  }
}

// One running float would be 15% out. With four lanes, two stages of 1,024 terms can be out by 6e-5.
TEST_CASE("a long sum keeps its digits") {
  CHECK(sum(full({1 << 24}, 0.1F)).item() == doctest::Approx(1677721.6).epsilon(1e-4));
}

TEST_CASE("NaN is never hidden") {
  const Tensor x = tensor({1, NAN, -1});
  for (const Tensor& y : {relu(x), tanh(x), clamp(x, 0, 1), amax(x), amin(x), maximum(zeros({}), x), exp(x)})
    CHECK(std::isnan(sum(y).item()));
}

TEST_CASE("losses") {
  const Tensor prediction = tensor({0.5F, 3}), target = tensor({0, 0});
  CHECK(l1_loss(prediction, target).item() == 1.75F);
  CHECK(mse_loss(prediction, target, Reduce::sum).item() == 9.25F);
  CHECK_CLOSE(huber_loss(prediction, target, 1, Reduce::none), tensor({0.125F, 2.5F}));
  CHECK(binary_cross_entropy(tensor({0.25F}), tensor({1})).item() == doctest::Approx(std::log(4)));
  CHECK(binary_cross_entropy_with_logits(tensor({-1000}), tensor({1})).item() == 1000);
  CHECK(cross_entropy(tensor({1000, 1000, 5, 9}, {2, 2}), tensor({1, -100})).item() == doctest::Approx(std::log(2)));
  CHECK_FAILS("the prediction is [2, 1] but the target is [2]", mse_loss(ones({2, 1}), ones({2})));
  CHECK_FAILS("cross_entropy: label 2 is not one of 0 to 1", cross_entropy(ones({1, 2}), tensor({2})));
}

TEST_CASE("shape errors name the op, and what was expected and found") {
  CHECK_FAILS("conv2d: the weight [4, 3, 3, 3] does not fit images [1, 3, 8, 8]",
              conv2d(ones({1, 3, 8, 8}), ones({4, 3, 3, 3})));
  CHECK_FAILS("at least 5 pixels across, found 4", conv2d(ones({1, 4, 8, 1}), ones({1, 5, 5, 1})));
  CHECK_FAILS("matmul: cannot multiply [2, 3] by [2, 3]", matmul(ones({2, 3}), ones({2, 3})));
}
