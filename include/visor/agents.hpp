// visor.hpp, with reinforcement learning and the simulator.
#pragma once

#include "visor/core/host.hpp"

#include "visor/rl/a3c.hpp"
#include "visor/rl/classic_control.hpp"
#include "visor/rl/dqn.hpp"
#include "visor/rl/goggles.hpp"
#include "visor/rl/process_env.hpp"
#include "visor/rl/recording.hpp"
#include "visor/rl/transfer.hpp"
#include "visor/rl/trust.hpp"
#include "visor/runtime/pack.hpp"
#include "visor/sim/velocities.hpp"
#include "visor/sim/worlds.hpp"
#include "visor/visor.hpp"
