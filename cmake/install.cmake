include(CMakePackageConfigHelpers)
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/visor")

install(DIRECTORY include/visor DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(TARGETS visor visor_compiled EXPORT visor)
if(VISOR_CUDA)
  install(TARGETS visor_cuda EXPORT visor-cuda)
  install(EXPORT visor-cuda NAMESPACE visor:: DESTINATION "${package_dir}" FILE cuda_targets.cmake)
  install(FILES cmake/find_cudnn.cmake DESTINATION "${package_dir}")
endif()
if(VISOR_COMMAND)
  install(TARGETS visor_command)
endif()
install(FILES README.md LICENSE CHANGELOG.md DESTINATION "${CMAKE_INSTALL_DOCDIR}")
install(DIRECTORY docs examples DESTINATION "${CMAKE_INSTALL_DOCDIR}" REGEX "__pycache__|examples/visor" EXCLUDE)
install(FILES third_party/README.md DESTINATION "${CMAKE_INSTALL_DOCDIR}/third_party")
# The manual and the examples find the headers where they lie in the source.
file(RELATIVE_PATH to_headers "${CMAKE_INSTALL_FULL_DOCDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/links")
file(CREATE_LINK "${to_headers}" "${PROJECT_BINARY_DIR}/links/include" SYMBOLIC)
install(FILES "${PROJECT_BINARY_DIR}/links/include" DESTINATION "${CMAKE_INSTALL_DOCDIR}")

install(EXPORT visor NAMESPACE visor:: DESTINATION "${package_dir}" FILE targets.cmake)
configure_package_config_file(cmake/visor-config.cmake.in visor-config.cmake INSTALL_DESTINATION "${package_dir}"
                              PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(visor-config-version.cmake COMPATIBILITY SameMajorVersion
                                 ARCH_INDEPENDENT) # the runtime is for any processor; the config checks the rest
install(FILES "${PROJECT_BINARY_DIR}/visor-config.cmake" "${PROJECT_BINARY_DIR}/visor-config-version.cmake"
              third_party/dependencies.cmake cmake/runtime.cmake DESTINATION "${package_dir}")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
  include(CPack)
endif()
