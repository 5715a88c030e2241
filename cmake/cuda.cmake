# visor::cuda: the one .cu file. Programs that link it are still compiled by their own C++ compiler.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  # Turing, Ampere, Jetson Orin, Ada and Hopper; later GPUs compile Hopper's PTX when they start.
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 87-real 89-real 90)
endif()
if(NOT DEFINED CMAKE_CUDA_HOST_COMPILER AND NOT DEFINED ENV{CUDAHOSTCXX})
  # nvcc refuses GCC 16 as its host compiler. CUDA 13 accepts up to GCC 15, and CUDA 12.0 up to GCC 12.
  find_program(CMAKE_CUDA_HOST_COMPILER NAMES g++-12 g++-13 g++-14 g++-15 REQUIRED)
endif()
enable_language(CUDA)
# Programs link the standard library of their own C++ compiler, not the older one of nvcc's host compiler.
list(FILTER CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES EXCLUDE REGEX "/gcc/")
include(cmake/find_cudnn.cmake)

add_library(visor_cuda STATIC include/visor/backend/cuda/backend.cu)
add_library(visor::cuda ALIAS visor_cuda)
set_target_properties(visor_cuda PROPERTIES EXPORT_NAME cuda POSITION_INDEPENDENT_CODE ON CUDA_STANDARD 20
                                            CUDA_RUNTIME_LIBRARY None)
target_include_directories(visor_cuda PRIVATE include)
# The file uses declarations alone from the rest of visor, so it suits header-only and compiled programs alike.
target_compile_definitions(visor_cuda PRIVATE VISOR_COMPILED)
target_compile_options(visor_cuda PRIVATE --extended-lambda --expt-relaxed-constexpr -Xcompiler=-Wall,-Wextra
                                          $<$<BOOL:${VISOR_WERROR}>:-Werror=all-warnings>)
target_link_libraries(visor_cuda PRIVATE visor::cudnn CUDA::cublas CUDA::cudart)
target_link_options(visor_cuda INTERFACE LINKER:--undefined=visor_cuda_is_linked)
