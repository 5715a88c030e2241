visor_add_program(visor_command visor/main.cpp)
set_target_properties(visor_command PROPERTIES OUTPUT_NAME visor)
visor_use_headers(visor_command PRIVATE cli11)
# The packaged command must start on a machine whose shared libraries are older than this compiler's.
target_link_options(visor_command PRIVATE -static-libstdc++ -static-libgcc)
if(VISOR_OPENMP AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  target_link_options(visor_command PRIVATE LINKER:--as-needed)
  target_link_libraries(visor_command PRIVATE -l:libgomp.a)
endif()
if(VISOR_MPI)
  target_compile_definitions(visor_command PRIVATE VISOR_MPI)
  target_link_libraries(visor_command PRIVATE MPI::MPI_CXX)
endif()

# The command carries the Gymnasium server inside it.
file(READ python/gym_server.py gym_server)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS python/gym_server.py)
file(CONFIGURE OUTPUT gym_server_source.hpp @ONLY
     CONTENT "#pragma once\ninline constexpr const char* gym_server_source = R\"python(@gym_server@)python\";\n")
target_include_directories(visor_command PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")

visor_add_program(fit_curve fit_curve.cpp)

visor_add_program(action_transfer action_transfer/main.cpp)
visor_use_headers(action_transfer PRIVATE cli11)
visor_add_program(sim_to_real sim_to_real/main.cpp)
visor_use_headers(sim_to_real PRIVATE cli11)
visor_add_program(style_comparison style_comparison/main.cpp)
visor_use_headers(style_comparison PRIVATE cli11)
visor_add_program(own_environment own_environment.cpp)
visor_add_program(robot robot/main.cpp)
visor_use_headers(robot PRIVATE cli11)
# Compiled for the warnings and the linter. Its own project links it with a board.
add_library(firmware OBJECT firmware/main.cpp)
target_link_libraries(firmware PRIVATE visor::compiled)
visor_enable_warnings(firmware)

add_custom_target(lessons)
file(GLOB lessons CONFIGURE_DEPENDS lessons/*.cpp)
foreach(source IN LISTS lessons)
  cmake_path(GET source STEM name)
  visor_add_program(lesson_${name} ${source})
  target_compile_options(lesson_${name} PRIVATE -O0 -g) # quick to rebuild and fit for a debugger; the kernels stay fast
  add_dependencies(lessons lesson_${name})
endforeach()
