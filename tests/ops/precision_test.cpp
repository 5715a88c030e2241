#include <visor/tensor/op_call.hpp>

#include "ops/table.hpp"

namespace {

struct UsePrecision {
  explicit UsePrecision(Precision precision) { set_cpu_precision(precision); }
  UsePrecision(const UsePrecision&) = delete;
  UsePrecision& operator=(const UsePrecision&) = delete;
  ~UsePrecision() { set_cpu_precision(Precision::fp32); }
};

/// The instruction sets of this processor that have a precision.
std::vector<std::string> kernels_with(Precision precision) {
  std::vector<std::string> names;
  for (const backend::Kernels* kernels : backend::available_cpu_kernels()) {
    if (UseCpu(kernels->name), check_precision(Device::cpu, precision)) names.emplace_back(kernels->name);
  }
  return names;
}

std::vector<OpCase> layers() {
  std::vector<OpCase> rows = random_convolutions(120, 3);
  for (const OpCase& row : op_table()) {
    if (row.op.starts_with("conv") || row.op == "linear") rows.push_back(row);
  }
  std::erase_if(rows, [](const OpCase& row) { return row.gradient != OpCase::smooth; });
  for (const Index in : {32, 35, 100}) {
    rows.push_back({"conv2d", {{{2, 13, 9, in}}, {{70, 3, 3, in}}, {{70}}}, [](const Tensors& t) {
                      return conv2d(t[0], t[1], t[2], {.padding = 1, .border = Border::reflect});
                    }});
    rows.push_back({"conv2d", {{{1, 11, 17, in}}, {{3, 7, 7, in}}, {{3}}}, [](const Tensors& t) {
                      return conv2d(t[0], t[1], t[2], {.padding = 3});
                    }});
    rows.push_back(
        {"linear", {{{5, in}}, {{90, in}}, {{90}}}, [](const Tensors& t) { return linear(t[0], t[1], t[2]); }});
  }
  return rows;
}

}  // namespace

TEST_SUITE("reduced precision") {
  TEST_CASE("at 16 bits, layers and their gradients agree with the reference, whatever the threads") {
    for (const Precision precision : {Precision::bf16, Precision::int16}) {
      for (const std::string& kernels : kernels_with(precision)) {
        const UseCpu use(kernels, 1);
        const UsePrecision coarse(precision);
        check_rows(layers(), Device::cpu, {kernels}, 1.5e-2, false);
        for (const OpCase& row : layers()) {
          const Tensors alone = (UseCpu(kernels, 1), outcome_of(row, Device::cpu)),
                        shared = (UseCpu(kernels, 3), outcome_of(row, Device::cpu));
          for (std::size_t k = 0; k < alone.size(); ++k) CHECK(identical(shared[k], alone[k]));
        }
      }
    }
  }

  TEST_CASE("at int8, layers agree with the reference") {
    std::vector<OpCase> rows = layers();
    for (OpCase& row : rows) row.gradient = OpCase::none;
    for (const std::string& kernels : kernels_with(Precision::int8)) {
      const UseCpu use(kernels);
      const UsePrecision coarse(Precision::int8);
      check_rows(rows, Device::cpu, {kernels}, 3e-2, false);
      CHECK_FAILS("int8 has no gradients", linear(ones({1, 64}), ones({64, 64}).requires_grad_()));
    }
  }

  TEST_CASE("bf16 and int8 round as worked out by hand") {
    if (check_precision(Device::cpu, Precision::bf16)) {
      const UsePrecision coarse(Precision::bf16);  // 1 + 2^-9 has too many bits, and 1 + 2^-7 has not
      CHECK(std::isnan(sum(linear(full({1, 64}, std::bit_cast<float>(0x7FFFFFFF)), ones({64, 64}))).item()));
      CHECK(amax(linear(full({1, 64}, 1 + 0x1p-9F), full({64, 64}, 1 + 0x1p-7F))).item() == 64.5F);
    }
    if (check_precision(Device::cpu, Precision::int8)) {
      const UsePrecision coarse(Precision::int8);  // from 0 to 255 a level is 1, so 1.4 counts as 1
      const Tensor x = cat({full({1, 1}, 255), full({1, 63}, 1.4F)}, 1);
      CHECK(amax(linear(x, ones({64, 64}))).item() == doctest::Approx(255 + 63));
    }
  }

  TEST_CASE("int16 neither overflows nor minds the scale, and passes NaN on") {
    for (const std::string& kernels : kernels_with(Precision::int16)) {
      const UseCpu use(kernels);
      for (const float size : {1e-12F, 1.F, 1e12F}) {
        const Tensor x = full({1, 14, 14, 512}, size), w = ones({32, 3, 3, 512});
        const UsePrecision coarse(Precision::int16);
        CHECK(relative_error(conv2d(x, w), full({1, 12, 12, 32}, 9 * 512 * size)) < 5e-3);
        CHECK(std::isnan(sum(conv2d(x * NAN, w)).item()));
      }
    }
  }

  TEST_CASE("no precision hides a weight or an input that is not finite") {
    for (const Precision precision : {Precision::bf16, Precision::int16, Precision::int8}) {
      for (const std::string& kernels : kernels_with(precision)) {
        const UseCpu use(kernels);
        const UsePrecision coarse(precision);
        for (const Index kernel_size : {1, 3}) {
          for (const float value : {NAN, INFINITY}) {
            const Tensor x = ones({1, 14, 14, 64}), w = ones({64, kernel_size, kernel_size, 64});
            const Tensor bad_x = clone(x), bad_w = clone(w);
            bad_x.mutable_data()[5] = value;
            bad_w.mutable_data()[5] = value;
            CHECK_FALSE(std::isfinite(sum(conv2d(x, bad_w)).item()));
            CHECK_FALSE(std::isfinite(sum(conv2d(bad_x, w)).item()));
          }
        }
      }
    }
  }

  TEST_CASE("a calibrated int8 layer passes NaN on") {
    for (const std::string& kernels : kernels_with(Precision::int8)) {
      const UseCpu use(kernels);
      const Tensor x = cat({ones({63}), tensor({NAN})}), weight = ones({64, 64}), y = empty({64});
      const std::array<const graph::Layout*, 2> layouts = {&x.impl().layout, &weight.impl().layout};
      const backend::Interval range = {0, 1};
      const graph::Context context = {graph::Inputs(layouts), y.impl().layout, backend::kernels_of(Device::cpu),
                                      Precision::int8, &range};
      detail::run_kernel_call(graph::Linear().prepare(context), std::array{&x, &weight}, y, {});
      CHECK(std::isnan(y.at({0})));
    }
  }

  TEST_CASE("at int8, an outlier in one image leaves the others as they are alone") {
    for (const std::string& kernels : kernels_with(Precision::int8)) {
      const UseCpu use(kernels);
      const UsePrecision coarse(Precision::int8);
      Rng rng(0);
      const Tensor image = randn({1, 3, 3, 64}, rng), batch = cat({1000 * image, image});
      const Tensor w = randn({64, 1, 1, 64}, rng), matrix = randn({16, 576}, rng);
      CHECK(identical(slice(conv2d(batch, w), 0, 1), conv2d(image, w)));
      CHECK(identical(slice(linear(flatten(batch, 1), matrix), 0, 1), linear(flatten(image, 1), matrix)));
    }
  }

  TEST_CASE("a precision that the kernels lack is an error") {
    const UseCpu use("generic");
    CHECK_FAILS("generic kernels have no bf16", set_cpu_precision(Precision::bf16));
    CHECK_ERROR("no int8", check_precision(Device::cuda, Precision::int8));
  }
}
