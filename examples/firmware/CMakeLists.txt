# A stand-alone project to copy. visor's docs/firmware.md has the commands.
cmake_minimum_required(VERSION 4.4)
project(firmware LANGUAGES CXX)

set(VISOR_DIR "${CMAKE_CURRENT_SOURCE_DIR}/../.." CACHE PATH "visor's source, or where it is installed")
set(PILOT "" CACHE FILEPATH "A pilot to embed; without one, the program takes its path")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

add_executable(firmware main.cpp)
target_compile_features(firmware PRIVATE cxx_std_20)
target_compile_options(firmware PRIVATE -fno-exceptions -fno-rtti -ffunction-sections -fdata-sections -Wall -Wextra -Wno-psabi)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU) # g++ itself then takes less memory and time, and the kernels run as fast
  target_compile_options(firmware PRIVATE --param=ggc-min-expand=60 -fno-inline-functions -fno-thread-jumps -fno-gcse
                                          -fno-schedule-insns2 -fno-tree-pre -fno-ipa-cp -fno-ipa-icf)
endif()
option(REDUCED_PRECISION "Compile the bf16, int16 and int8 kernels; without them every pilot multiplies in fp32" OFF)
if(NOT REDUCED_PRECISION)
  target_compile_definitions(firmware PRIVATE VISOR_FP32_ONLY)
endif()
target_link_options(firmware PRIVATE -Wl,--gc-sections)

# The runtime needs one library, of headers alone. A cross-compiler must see it without the rest of the host's.
find_path(JSON_DIR nlohmann/json.hpp REQUIRED)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/json")
file(CREATE_LINK "${JSON_DIR}/nlohmann" "${PROJECT_BINARY_DIR}/json/nlohmann" SYMBOLIC)
if(NOT EXISTS "${VISOR_DIR}/include/visor/runtime.hpp")
  message(FATAL_ERROR "visor is not in ${VISOR_DIR}; give its source or its installed folder with -DVISOR_DIR=")
endif()
target_include_directories(firmware PRIVATE "${VISOR_DIR}/include")
target_include_directories(firmware SYSTEM PRIVATE "${PROJECT_BINARY_DIR}/json")
target_compile_definitions(firmware PRIVATE JSON_NO_IO JSON_HAS_FILESYSTEM=0 JSON_HAS_RANGES=0) # parts that it does not need

if(PILOT)
  enable_language(ASM)
  target_sources(firmware PRIVATE pilot.S)
  set_source_files_properties(pilot.S PROPERTIES OBJECT_DEPENDS "${PILOT}" COMPILE_DEFINITIONS "PILOT=\"${PILOT}\"")
  target_compile_definitions(firmware PRIVATE EMBEDDED_PILOT)
endif()
if(CMAKE_SYSTEM_NAME STREQUAL Generic)
  target_sources(firmware PRIVATE cortex_m7/startup.S)
  target_link_options(firmware PRIVATE --specs=rdimon.specs -T "${PROJECT_SOURCE_DIR}/cortex_m7/memory.ld")
endif()
