// For firmware: frozen networks and pilots, forward only. It needs no exceptions, RTTI, OpenMP or operating system.
#pragma once

#include "visor/runtime/network.hpp"
#include "visor/runtime/pilot.hpp"
