#include "support/envs.hpp"

TEST_CASE("an exec: world has a robot's traits, unless its options give others") {
  CHECK(world("exec:true").traits.is_single_instance);
  CHECK_FALSE(world("cartpole").traits.is_single_instance);
  CHECK(rl::default_method(rl::Algorithm::dqn, world("exec:true"), false) == rl::Method::replace);

  const rl::World simulator = sim::world_named("exec:true", {.traits = rl::WorldTraits()}).value();
  CHECK_FALSE(simulator.traits.is_single_instance);
  CHECK(rl::default_method(rl::Algorithm::dqn, simulator, false) == rl::Method::guided);
}
