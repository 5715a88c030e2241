# The target `tidy`, which `make lint` builds. It runs clang-tidy, with clang's -Wall -Wextra, on every C++ file.
add_library(visor_lint OBJECT EXCLUDE_FROM_ALL library.cpp)
target_link_libraries(visor_lint PRIVATE visor::compiled)
visor_enable_warnings(visor_lint)

set(precompiled "${CMAKE_CURRENT_BINARY_DIR}/library.pch")
set(library_files "/(compiled|compiled_kernels|compiled_trainers|lint/library)\\.cpp")
set(run_tidy run-clang-tidy-22 -quiet -p "${PROJECT_BINARY_DIR}" -extra-arg=-O0 -extra-arg=-fno-pic -extra-arg=-Wno-cpp)
add_custom_target(tidy_library VERBATIM COMMAND ${run_tidy} "${library_files}")
add_custom_target(tidy_programs VERBATIM COMMAND_EXPAND_LISTS
  COMMAND clang++-22 -std=gnu++23 -fno-pic $<$<BOOL:${VISOR_OPENMP}>:-fopenmp> -DVISOR_COMPILED -DNDEBUG
          "$<LIST:TRANSFORM,$<TARGET_PROPERTY:visor_lint,INCLUDE_DIRECTORIES>,PREPEND,-I>" --system-header-prefix=visor/
          -fpch-instantiate-templates -xc++-header "${CMAKE_CURRENT_SOURCE_DIR}/library.cpp" -o "${precompiled}"
  COMMAND ${run_tidy} -extra-arg=-include-pch "-extra-arg=${precompiled}" "^(?!.*(/_deps/|\\.cu$|${library_files}))")
add_custom_target(tidy)
add_dependencies(tidy tidy_library tidy_programs)
