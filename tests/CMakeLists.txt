if(CMAKE_CROSSCOMPILING)
  set(CMAKE_BUILD_RPATH ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES}) # the emulator's sysroot lacks the compiler's libraries
endif()

add_library(visor_test_headers INTERFACE)
target_link_libraries(visor_test_headers INTERFACE visor::compiled)
target_include_directories(visor_test_headers INTERFACE .)
target_compile_definitions(visor_test_headers INTERFACE VISOR_SOURCE_DIR="${PROJECT_SOURCE_DIR}" DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
visor_use_headers(visor_test_headers INTERFACE doctest)
target_compile_options(visor_test_headers INTERFACE $<$<CXX_COMPILER_ID:Clang>:-Wno-cpp>) # Debian's doctest includes <ciso646>

add_library(visor_test_support OBJECT ops/table.cpp ops/table_runner.cpp)
target_link_libraries(visor_test_support PUBLIC visor_test_headers)
# The kernels are optimised in visor::compiled; the tests themselves compile far sooner without.
target_compile_options(visor_test_support PUBLIC -O0)
visor_enable_warnings(visor_test_support)

function(visor_add_tests name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE visor_test_support)
  visor_enable_warnings(${name})
endfunction()

# One program, and one CTest entry per folder.
file(GLOB sources CONFIGURE_DEPENDS */*_test.cpp)
visor_add_tests(visor-tests main.cpp ${sources})
set_target_properties(visor-tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 6)
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
foreach(folder core tensor ops nn optim inspect io train vision rl sim runtime formats fuzz)
  add_test(NAME ${folder} COMMAND visor-tests --source-file=*/tests/${folder}/*)
endforeach()

set_property(TEST train PROPERTY ENVIRONMENT "LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/train/leaks.txt")

# The same cases run on a stand-in for the GPU and, in a CUDA build, on the GPU itself.
add_library(visor_cuda_cases OBJECT cuda/main.cpp cuda/cases.cpp)
target_link_libraries(visor_cuda_cases PUBLIC visor_test_support)
visor_enable_warnings(visor_cuda_cases)
visor_add_tests(visor-cuda-on-host-tests cuda/on_host.cpp $<TARGET_OBJECTS:visor_cuda_cases>)
set_source_files_properties(cuda/on_host.cpp PROPERTIES COMPILE_OPTIONS "-O1;-fno-strict-aliasing")
set(training_cases "goggles*,agents learn*,a style*,*second derivatives")
add_test(NAME cuda-kernels-on-host COMMAND visor-cuda-on-host-tests "--test-case-exclude=${training_cases}")
add_test(NAME cuda-training-on-host COMMAND visor-cuda-on-host-tests "--test-case=${training_cases}")
set_tests_properties(cuda-training-on-host PROPERTIES LABELS slow)
if(VISOR_CUDA)
  visor_add_tests(visor-gpu-tests $<TARGET_OBJECTS:visor_cuda_cases>)
  target_link_libraries(visor-gpu-tests PRIVATE visor::cuda)
  add_test(NAME gpu COMMAND visor-gpu-tests)
  set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77)
endif()

# Built only when asked for. The last two are for the `fuzz` and `races` presets.
add_executable(visor-write-formats EXCLUDE_FROM_ALL formats/write_files.cpp)
add_executable(visor-fuzzer EXCLUDE_FROM_ALL fuzz/fuzzer.cpp)
add_executable(visor-races EXCLUDE_FROM_ALL races/races.cpp)
foreach(tool visor-write-formats visor-fuzzer visor-races)
  target_link_libraries(${tool} PRIVATE visor_test_headers)
  target_compile_options(${tool} PRIVATE -O0 -DDOCTEST_CONFIG_DISABLE)
endforeach()
target_link_options(visor-fuzzer PRIVATE -fsanitize=fuzzer)
if(CMAKE_CXX_FLAGS MATCHES sanitize=thread)
  add_test(NAME races COMMAND setarch -R $<TARGET_FILE:visor-races>) # ThreadSanitizer needs fixed addresses
  # Archer tells the sanitizer of OpenMP's barriers. LLVM's OpenMP is not instrumented itself.
  find_library(VISOR_ARCHER archer HINTS /usr/lib/llvm-22/lib REQUIRED)
  set_tests_properties(races PROPERTIES ENVIRONMENT
                       "TSAN_OPTIONS=ignore_noninstrumented_modules=1;OMP_TOOL_LIBRARIES=${VISOR_ARCHER}")
endif()

add_subdirectory(lint)

# The tests in Python drive whole programs.
set(VISOR_PYTHON python3 CACHE STRING "A Python with third_party/requirements-test.txt installed")
# Runs tests/NAME, or pytest with the arguments that follow the label.
function(visor_add_python_tests name label)
  if(NOT ARGN)
    set(ARGN tests/${name})
  endif()
  add_test(NAME ${name} COMMAND ${VISOR_PYTHON} -B -m pytest ${ARGN} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "VISOR_BUILD=${PROJECT_BINARY_DIR}" LABELS ${label})
endfunction()
if(VISOR_COMMAND)
  visor_add_program(visor-allocations runtime/allocations.cpp)
  visor_add_python_tests(command quick tests/command -m "not slow")
  visor_add_python_tests(command-slow slow tests/command -m slow)
  visor_add_python_tests(docs quick)
  visor_add_python_tests(snippets slow)
  visor_add_python_tests(toolchain quick)
  visor_add_python_tests(lessons slow)
  visor_add_python_tests(resilience slow)
  visor_add_python_tests(rooms slow)
  visor_add_program(visor-run-model ecosystem/run_model.cpp)
  target_compile_options(visor-run-model PRIVATE -O0)
  visor_add_tests(visor-export-ops ecosystem/export_ops.cpp)
  visor_add_python_tests(ecosystem slow)
  visor_add_tests(visor-pack-ops firmware/pack_ops.cpp)
  visor_add_python_tests(firmware slow)
  visor_add_program(visor-parity parity/parity.cpp)
  visor_add_program(visor-layer-parity parity/layers.cpp)
  target_compile_options(visor-layer-parity PRIVATE -O0)
  visor_add_python_tests(parity slow)
endif()
if(VISOR_COMMAND)
  # The oldest and the newest ffmpeg that visor supports; `make test-full` installs them.
  foreach(version oldest newest)
    visor_add_python_tests(ffmpeg-${version} slow tests/command -k "video or camera")
    set_tests_properties(ffmpeg-${version} PROPERTIES
                         REQUIRED_FILES "${PROJECT_BINARY_DIR}/tools/ffmpeg-${version}/bin/ffmpeg"
                         ENVIRONMENT_MODIFICATION "PATH=path_list_prepend:${PROJECT_BINARY_DIR}/tools/ffmpeg-${version}/bin")
  endforeach()
endif()
if(VISOR_COMMAND AND VISOR_MPI)
  visor_add_program(visor-two-ranks mpi/two_ranks.cpp)
  target_link_libraries(visor-two-ranks PRIVATE MPI::MPI_CXX)
  visor_add_python_tests(mpi slow)
endif()
if(VISOR_COMMAND AND VISOR_INSTALL)
  visor_add_python_tests(package slow)
  visor_add_python_tests(embedding slow)
endif()
# Tests run side by side, so a thread that has no work must not spin.
get_property(all_tests DIRECTORY PROPERTY TESTS)
set_property(TEST ${all_tests} APPEND PROPERTY ENVIRONMENT OMP_WAIT_POLICY=passive)
set_property(TEST ${all_tests} APPEND PROPERTY ENVIRONMENT HF_HUB_OFFLINE=1 "XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/test-cache")

# What `make test` builds. `make lint` compiles every other file with clang's warnings, and `make test-full` with GCC's.
add_custom_target(quick_test_programs)
foreach(program visor-tests visor-cuda-on-host-tests visor-gpu-tests visor_command visor-allocations robot fit_curve)
  if(TARGET ${program})
    add_dependencies(quick_test_programs ${program})
  endif()
endforeach()
if(VISOR_COMMAND)
  set_tests_properties(command resilience PROPERTIES COST 1000) # the longest start first
endif()
