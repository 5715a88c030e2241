# visor::runtime: the firmware headers alone, in C++20. It needs dependencies.cmake.
option(VISOR_RUNTIME_JSON "Give visor::runtime nlohmann/json, which loading needs and exported source does not" ON)

function(visor_add_runtime include_directory)
  add_library(visor::runtime INTERFACE IMPORTED GLOBAL)
  target_compile_features(visor::runtime INTERFACE cxx_std_20)
  target_include_directories(visor::runtime INTERFACE "${include_directory}")
  if(NOT VISOR_RUNTIME_JSON)
    return()
  endif()

  # nlohmann/json is header-only, so a cross-compiler can use the host's, if it is copied out of /usr/include.
  find_path(VISOR_json_INCLUDE_DIR nlohmann/json.hpp)
  if(CMAKE_CROSSCOMPILING AND (NOT VISOR_json_INCLUDE_DIR OR VISOR_json_INCLUDE_DIR STREQUAL /usr/include))
    find_path(VISOR_HOST_JSON_DIR nlohmann/json.hpp PATHS /usr/local/include /usr/include NO_CMAKE_FIND_ROOT_PATH)
  endif()
  if(VISOR_HOST_JSON_DIR)
    file(COPY "${VISOR_HOST_JSON_DIR}/nlohmann" DESTINATION "${CMAKE_CURRENT_BINARY_DIR}/visor_json")
    target_include_directories(visor::runtime INTERFACE "${CMAKE_CURRENT_BINARY_DIR}/visor_json")
  else()
    visor_use_headers(visor::runtime INTERFACE json)
  endif()
  if(CMAKE_SYSTEM_NAME STREQUAL Generic) # parts that need an operating system, or that GCC 12 cannot compile
    target_compile_definitions(visor::runtime INTERFACE JSON_NO_IO JSON_HAS_FILESYSTEM=0 JSON_HAS_RANGES=0)
  endif()
endfunction()
