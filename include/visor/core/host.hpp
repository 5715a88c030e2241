// Checks the compiler for host headers: all but those that runtime.hpp and backend.cu include, which are C++20.
#pragma once

#include <version>

#if __cplusplus < 202302L || !defined(__cpp_lib_print) || !defined(__cpp_lib_containers_ranges)
#error "this visor header needs -std=c++23, with GCC 16 or with clang 22 and GCC 16's standard library"
#include <visor: compilation stops here>  // #error alone would be followed by hundreds of syntax errors
#endif
