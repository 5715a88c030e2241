// clang-tidy checks these headers once, through this file. Every other file reads them precompiled, in half the time.
#include <visor/agents.hpp>
#include <visor/inspect.hpp>
#include <visor/style.hpp>
