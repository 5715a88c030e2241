cmake_minimum_required(VERSION 4.4)
project(visor VERSION 0.1.0 DESCRIPTION "Neural networks for taking a policy from simulator to robot" LANGUAGES CXX)

include(CMakeDependentOption)
cmake_dependent_option(VISOR_RUNTIME_ONLY "Define visor::runtime alone, which needs neither Eigen nor OpenMP"
                       ${CMAKE_CROSSCOMPILING} "NOT PROJECT_IS_TOP_LEVEL" OFF)

# A cross-compiler may lag; include/visor/core/host.hpp then checks it for the features that visor uses.
set(visor_min_version_GNU 16)
set(visor_min_version_Clang 22)
if(NOT CMAKE_CROSSCOMPILING AND NOT VISOR_RUNTIME_ONLY
   AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS "${visor_min_version_${CMAKE_CXX_COMPILER_ID}}")
  message(FATAL_ERROR "visor needs GCC 16 or clang 22, but ${CMAKE_CXX_COMPILER} is version ${CMAKE_CXX_COMPILER_VERSION}. "
                      "Set CXX, and configure a new build directory.")
endif()

option(VISOR_COMMAND "Build the visor command and the examples" ${PROJECT_IS_TOP_LEVEL})
option(VISOR_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(VISOR_BENCHMARKS "Build visor-bench" ${PROJECT_IS_TOP_LEVEL})
option(VISOR_INSTALL "Add install and package rules" ${PROJECT_IS_TOP_LEVEL})
option(VISOR_OPENMP "Use several cores" ON)
option(VISOR_CUDA "Build visor::cuda, which needs the CUDA toolkit and cuDNN" OFF)
option(VISOR_MPI "Let the command train on several machines" OFF)
option(VISOR_WERROR "Treat warnings in visor's own targets as errors" OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  # The kernels are vectorised by hand, so -O3 would only add compile time.
  string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_CXX_STANDARD 23)
endif()

set(CMAKE_CXX_SCAN_FOR_MODULES OFF) # visor has no modules, and the scan would preprocess every file twice

include(GNUInstallDirs)
include(third_party/dependencies.cmake)

include(cmake/runtime.cmake)
visor_add_runtime("${PROJECT_SOURCE_DIR}/include")
if(VISOR_RUNTIME_ONLY)
  return()
endif()

function(visor_enable_warnings target)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;$<$<BOOL:${VISOR_WERROR}>:-Werror>>")
endfunction()

# visor::visor: the headers alone.
add_library(visor INTERFACE)
add_library(visor::visor ALIAS visor)
target_compile_features(visor INTERFACE cxx_std_23)
target_include_directories(visor INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                           "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
visor_use_headers(visor INTERFACE eigen json protozero stb)
find_package(Threads REQUIRED)
target_link_libraries(visor INTERFACE Threads::Threads)
if(VISOR_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  if(NOT OpenMP_CXX_FOUND)
    message(FATAL_ERROR "visor: no OpenMP (clang needs libomp-dev). -DVISOR_OPENMP=OFF builds for one core.")
  endif()
  target_link_libraries(visor INTERFACE OpenMP::OpenMP_CXX)
endif()

# visor::compiled: the same headers with their slow parts compiled once.
add_library(visor_compiled STATIC include/visor/compiled.cpp include/visor/compiled_kernels.cpp
                                  include/visor/compiled_trainers.cpp)
add_library(visor::compiled ALIAS visor_compiled)
set_target_properties(visor_compiled PROPERTIES EXPORT_NAME compiled POSITION_INDEPENDENT_CODE ON
                                                EXCLUDE_FROM_ALL "$<NOT:$<BOOL:${VISOR_INSTALL}>>")
target_compile_definitions(visor_compiled PUBLIC VISOR_COMPILED PRIVATE VISOR_SPLIT_BUILD)
# The kernels are of no use unoptimised, so a debug build of a program still gets fast ones.
target_compile_options(visor_compiled PRIVATE -fno-semantic-interposition)
set_source_files_properties(include/visor/compiled_kernels.cpp PROPERTIES COMPILE_OPTIONS -O2)
target_link_libraries(visor_compiled PUBLIC visor)
visor_enable_warnings(visor_compiled)

if(VISOR_CUDA)
  include(cmake/cuda.cmake)
endif()
if(VISOR_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI REQUIRED COMPONENTS CXX)
endif()

# One of the project's own programs.
function(visor_add_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE visor::compiled $<TARGET_NAME_IF_EXISTS:visor_cuda>)
  visor_enable_warnings(${name})
endfunction()

if(VISOR_COMMAND)
  add_subdirectory(examples)
endif()
if(VISOR_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
if(VISOR_INSTALL)
  include(cmake/install.cmake)
endif()
if(VISOR_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
