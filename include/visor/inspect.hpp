// nn.hpp, with tools for looking inside a network: a summary, a profile, the tape as a graph, and a NaN detector.
#pragma once

#include "visor/inspect/nan.hpp"
#include "visor/inspect/profile.hpp"
#include "visor/inspect/summary.hpp"
#include "visor/inspect/tape_graph.hpp"
#include "visor/nn.hpp"
