#include "support/check.hpp"
#include "support/files.hpp"
#include "visor/core/eigen.hpp"

TEST_CASE("the 16-bit floats round as Eigen's do") {
  for (std::uint32_t bits = 0; bits < 0x10000; ++bits) {
    const auto half = static_cast<std::uint16_t>(bits);
    const auto expected = static_cast<float>(Eigen::numext::bit_cast<Eigen::half>(half));
    if (!std::isnan(expected) && static_cast<float>(Float16{half}) != expected) FAIL("float16 ", bits);
    for (const std::uint32_t low :
         {0x0000U, 0x0FFFU, 0x1000U, 0x1001U, 0x3000U, 0x7FFFU, 0x8000U, 0x8001U}) {  // ties too
      const auto value = std::bit_cast<float>(bits << 16U | low);
      if (std::isnan(value)) continue;
      if (Float16::from_float(value).bits != Eigen::numext::bit_cast<std::uint16_t>(Eigen::half(value))) FAIL(value);
      if (BFloat16::from_float(value).bits != Eigen::numext::bit_cast<std::uint16_t>(Eigen::bfloat16(value)))
        FAIL(value);
    }
  }
  CHECK(std::isnan(tensor({NAN}).to(DType::float16).to(DType::bfloat16).item()));
}

TEST_CASE("conversions truncate and saturate, and arithmetic gives float32") {
  const Tensor x = tensor({-1.9F, 0, 2.7F, 300, NAN});
  CHECK(x.to(DType::uint8).to_vector() == std::vector<float>{0, 0, 2, 255, 0});
  CHECK(x.to(DType::int64).to_vector<std::int64_t>() == std::vector<std::int64_t>{-1, 0, 2, 300, 0});
  CHECK(to_string(x.to(DType::boolean)) == "[1, 0, 1, 1, 1] bool");
  CHECK((x.to(DType::uint8) + x.to(DType::uint8)).at({3}) == 510);
  CHECK_FAILS("expected float32 elements, found uint8", x.to(DType::uint8).data());
  CHECK(x.to_vector<bool>() == std::vector{true, false, true, true, true});
  CHECK_FAILS("cannot hold every int64", tensor<std::int64_t>({(1 << 24) + 1}) += 0);
  CHECK_FAILS("a leaf must be float32", x.to(DType::int32).requires_grad_());
}

TEST_CASE("rearranging and saving keep an int64 exact") {
  constexpr std::int64_t large = (std::int64_t{1} << 60) + 1;
  const Tensor x = tensor<std::int64_t>({large, 2, 3, 4}, {2, 2});
  const Tensor y = index_select(flip(cat({transpose(x), x}), 1), 0, tensor<std::int32_t>({0}));
  CHECK(y.data<std::int64_t>()[1] == large);
  const TemporaryFolder folder;
  REQUIRE_OK(io::write_safetensors(folder / "file", {{{"a", ones({3}, DType::uint8)}, {"b", y}}, {}}));
  CHECK(io::read_safetensors(folder / "file", {}, true)->tensors.at("b").data<std::int64_t>()[1] == large);
  CHECK(io::read_safetensors(folder / "file")->tensors.at("a").dtype() == DType::float32);
}

TEST_CASE("a tensor adopts memory, sees writes to it, and never overwrites it unasked") {
  std::array<float, 4> values = {1, 2, 3, 4};
  const Tensor weight = from_blob(values.data(), {2, 2});
  CHECK_CLOSE(linear(ones({2}), weight), tensor({3, 7}));
  values[0] = 11;
  CHECK_CLOSE(linear(ones({2}), weight), tensor({13, 7}));
  const NoGrad no_grad;
  instance_norm(from_blob(values.data(), {1, 2, 2, 1}));
  CHECK(values[0] == 11);
  copy_(from_blob(values.data() + 1, {3}), from_blob(values.data(), {3}));
  CHECK(values == std::array<float, 4>{11, 11, 2, 3});
  CHECK_FAILS("const memory", fill_(from_blob(std::as_const(values).data(), {4}), 0));

  auto bytes = std::make_shared<std::array<std::uint8_t, 2>>();
  const std::weak_ptr<void> observer = bytes;
  Tensor owner = from_blob(bytes->data(), {2}, Device::cpu, bytes);
  bytes.reset();
  CHECK((owner.dtype() == DType::uint8 && !observer.expired()));
  owner = {};
  CHECK(observer.expired());
}

TEST_CASE("randperm gives every order equally often") {
  Rng rng(0);
  std::map<std::vector<float>, int> counts;
  for (int trial = 0; trial < 6000; ++trial) ++counts[randperm(3, rng).to_vector()];
  CHECK(counts.size() == 6);
  for (const auto& [order, count] : counts) CHECK(std::abs(count - 1000) < 120);
}
