// The CPU kernels of visor::compiled. Without CMake, compiled.cpp contains them and this file is not needed.
#define VISOR_KERNEL_DEFINITIONS
#include "visor/backend/cpu_choice.hpp"
#include "visor/runtime/kernel_choice.hpp"
