#include <visor/rl/env_server.hpp>
#include <visor/rl/process_env.hpp>

#include "support/envs.hpp"

namespace {

struct TimedEnv : rl::CartPole {
  explicit TimedEnv(double seconds) : step_time(seconds) {}
  double get_step_time() const override { return step_time; }
  double step_time;
};

}  // namespace

TEST_CASE("the step time crosses the protocol, and is optional") {
  for (const double step_time : {0.0, 0.43}) {
    const TemporaryFolder directory;
    const Path replies_path = directory / "replies";
    {
      const io::File requests(std::tmpfile());
      const io::File replies = io::open_file(replies_path, "wb").value();
      TimedEnv env(step_time);
      REQUIRE_OK(rl::EnvServer(requests.get(), replies.get()).serve(env));
    }
    CHECK(io::read_file(replies_path, 100)->starts_with(step_time == 0 ? "ENV1" : "TIME"));
    CHECK(rl::ProcessEnv::start({"cat", replies_path}, "cat", 5).value()->get_step_time() == step_time);
  }
}
