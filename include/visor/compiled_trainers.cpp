// The files, trainers and simulator of visor::compiled. Without CMake, compiled.cpp contains them.
#define VISOR_TRAINER_DEFINITIONS
#include "visor/agents.hpp"
#include "visor/deploy/source.hpp"
#include "visor/style.hpp"
