# Defines visor::cudnn, from the CUDA toolkit, the system, CUDNN_ROOT, or else the package that PyTorch installs.
find_package(CUDAToolkit 12 REQUIRED)
execute_process(COMMAND python3 -c "import nvidia.cudnn as c; print(list(c.__path__)[0])"
                OUTPUT_VARIABLE visor_python_cudnn OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_path(VISOR_CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDNN_ROOT} ${CUDAToolkit_INCLUDE_DIRS} PATHS ${visor_python_cudnn}
          PATH_SUFFIXES include)
find_library(VISOR_CUDNN_LIBRARY NAMES cudnn libcudnn.so.9 NAMES_PER_DIR
             HINTS ${CUDNN_ROOT} ${CUDAToolkit_LIBRARY_DIR}
             PATHS ${visor_python_cudnn} PATH_SUFFIXES lib lib64)
if(NOT VISOR_CUDNN_INCLUDE_DIR OR NOT VISOR_CUDNN_LIBRARY)
  message(FATAL_ERROR "visor: cuDNN 9 was not found; set CUDNN_ROOT to the folder that holds include/cudnn.h")
endif()
file(STRINGS "${VISOR_CUDNN_INCLUDE_DIR}/cudnn_version.h" visor_cudnn_major REGEX "^#define CUDNN_MAJOR ([0-9]+)")
if(CMAKE_MATCH_1 LESS 9)
  set(visor_cudnn_error "visor needs cuDNN 9 or later, but ${VISOR_CUDNN_INCLUDE_DIR} has cuDNN ${CMAKE_MATCH_1}")
  unset(VISOR_CUDNN_INCLUDE_DIR CACHE) # so that the next run searches again
  unset(VISOR_CUDNN_LIBRARY CACHE)
  message(FATAL_ERROR "${visor_cudnn_error}; set CUDNN_ROOT to a newer one")
endif()
if(NOT TARGET visor::cudnn)
  add_library(visor::cudnn SHARED IMPORTED)
  set_target_properties(visor::cudnn PROPERTIES IMPORTED_LOCATION "${VISOR_CUDNN_LIBRARY}"
                                                INTERFACE_INCLUDE_DIRECTORIES "${VISOR_CUDNN_INCLUDE_DIR}")
endif()
