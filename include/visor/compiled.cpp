// The library, compiled once. Build this file and your own with -DVISOR_COMPILED, or link visor::compiled.
#define VISOR_IMPLEMENTATION
#include "visor/agents.hpp"
#include "visor/deploy/source.hpp"
#include "visor/nn/orthogonal.hpp"
#include "visor/runtime.hpp"
#include "visor/runtime/onnx.hpp"
#include "visor/style.hpp"
