#include <numeric>
#include <visor/core/contention.hpp>

#include "support/check.hpp"

TEST_CASE("a seed and a stream decide the numbers") {
  Rng first(7), second(7), other(8);
  CHECK(first.bits() == second.bits());
  CHECK(first.bits() != other.bits());
  CHECK(first.fork(3).bits() == Rng(7).fork(3).bits());
  CHECK(first.fork(3).bits() != first.fork(4).bits());
}

TEST_CASE("random numbers have the right moments") {
  Rng rng(0);
  const Tensor normal = randn({100000}, rng), uniform = rand({100000}, rng);
  CHECK(std::abs(mean(normal).item()) < 0.01);
  CHECK(var(normal).item() == doctest::Approx(1).epsilon(0.01));
  CHECK(mean(square(square(normal))).item() == doctest::Approx(3).epsilon(0.03));
  CHECK(mean(uniform).item() == doctest::Approx(0.5).epsilon(0.005));
  CHECK(amin(uniform).item() >= 0);
  CHECK(amax(uniform).item() < 1);
}

TEST_CASE("parallel_for does each task once") {
  for (const Index workers : {1, 2, 5, 200}) {
    std::vector<int> done(101);
    parallel_for(101, workers, [&](Index task, Index) { ++done[task]; });
    CHECK(done == std::vector(101, 1));
  }
}

TEST_CASE("stalls send the work to one thread for a while, unless the threads still pay") {
  const auto after_loops = [](double seconds, double busy, double stall_every_tenth) {
    detail::Contention contention;
    double now = 1;
    for (int loop = 0; loop < 1000 && !contention.calls_for_one_thread(now); ++loop) {
      const double start = std::exchange(now, now + seconds + (loop % 10 == 0 ? stall_every_tenth : 0));
      contention.note(start, now, busy);
    }
    CHECK_FALSE(contention.calls_for_one_thread(now + 1));
    return contention.calls_for_one_thread(now);
  };
  CHECK_FALSE(after_loops(1e-4, 0.5e-4, 0));  // too small to gain, but never stalled
  CHECK(after_loops(1e-4, 2e-4, 4e-3));
  CHECK_FALSE(after_loops(1e-4, 16e-4, 4e-3));
}

TEST_CASE("the pool reuses a block, and lets go of sizes that never return") {
  BufferPool pool({"test", [](std::size_t) { return std::malloc(1); }, std::free});
  void* block = pool.take(1024);
  pool.release_block(block, 1024);
  CHECK(pool.take(1024) == block);
  pool.release_block(block, 1024);
  for (std::size_t megabytes = 1; megabytes < 200; ++megabytes)
    pool.release_block(pool.take(megabytes << 20U), megabytes << 20U);
  CHECK(pool.spare_bytes() < std::size_t{800} << 20U);
}

TEST_CASE("a failed Result gives its reason when its value is read") {
  Result<int> failed = error("no ", 3, " in ", Shape{1, 2});
  CHECK_FAILS("no 3 in [1, 2]", failed.value());
  CHECK_FAILS("cannot run 'mmx'", use_cpu_kernels("mmx"));
}

TEST_CASE("asking for CUDA without it is an error, not a fall-back") {
  CHECK_ERROR("built without CUDA", check_device(Device::cuda));
  CHECK_FAILS("built without CUDA", ones({1}).to(Device::cuda));
}
