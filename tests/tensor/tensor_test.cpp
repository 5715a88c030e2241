#include <visor/tensor/eigen.hpp>

#include "support/check.hpp"

TEST_CASE("broadcasting follows NumPy") {
  CHECK_CLOSE(tensor({10, 20}, {2, 1}) + tensor({1, 2, 3}), tensor({11, 12, 13, 21, 22, 23}, {2, 3}));
  CHECK_FAILS("add: cannot broadcast [2] with [3]", ones({2}) + ones({3}));
}

TEST_CASE("views share their elements, and clone does not") {
  const Tensor x = reshape(arange(6), {2, 3}), copy = clone(x);
  fill_(select(transpose(x), 0, 1), -1);
  CHECK_CLOSE(x, tensor({0, -1, 2, 3, -1, 5}, {2, 3}));
  CHECK(copy.at({-1, 1}) == 4);
  CHECK_CLOSE(slice(arange(10), 0, -7, 100, 3), tensor({3, 6, 9}));
  CHECK_FAILS("outside shape", x.at({2, 0}));
}

TEST_CASE("a copy between overlapping views reads before it writes") {
  const Tensor x = arange(100);
  copy_(slice(x, 0, 1), slice(x, 0, 0, -1));
  CHECK_CLOSE(slice(x, 0, 1), arange(99));
}

TEST_CASE("random chains of views read the elements that their positions name") {
  Rng rng(0);
  for (int trial = 0; trial < 200; ++trial) {
    Tensor x = randn({1 + rng.below(5), 1 + rng.below(5), 1 + rng.below(40)}, rng);
    for (int k = 0; k < 3; ++k) {
      const Index axis = rng.below(3);
      x = transpose(slice(x, axis, rng.below(x.size(axis)), 100, 1 + rng.below(2)), rng.below(3), rng.below(3));
    }
    const Tensor doubled = x + x;
    const Shape at = {rng.below(x.size(0)), rng.below(x.size(1)), rng.below(x.size(2))};
    CHECK(doubled.at(at) == 2 * x.at(at));
  }
}

TEST_CASE("an empty tensor passes through") {
  CHECK(sum(empty({0, 3}) + 1).item() == 0);
  CHECK(cat({empty({0}), ones({2})}).shape() == Shape{2});
  CHECK_FAILS("no largest", amax(empty({0})));
}

TEST_CASE("printing") {
  CHECK(to_string(tensor({1, 2.5F, 3, 4}, {2, 2})) == "[[1, 2.5],\n [3, 4]]");
  CHECK(to_string(arange(2000)) == "[0, 1, 2, ..., 1997, 1998, 1999] shape [2000]");
}

TEST_CASE("Eigen views share the elements, and a layer sees writes through one") {
  const nn::Linear layer(2, 2, {.bias = false});
  auto weight = as_mutable_matrix(layer.weight);
  weight << 1, 2, 3, 4;
  CHECK_CLOSE(layer(ones({2})), tensor({3, 7}));
  weight(0, 0) = 11;
  CHECK_CLOSE(layer(ones({2})), tensor({13, 7}));
  CHECK(as_matrix(transpose(layer.weight))(0, 1) == 3);
}

TEST_CASE("every byte survives the trip to a tensor and back") {
  Image image(Size2(16, 16));
  for (std::size_t i = 0; i < image.bytes.size(); ++i) image.bytes[i] = static_cast<std::uint8_t>(i);
  CHECK(to_image(to_tensor(image)).bytes == image.bytes);
}
