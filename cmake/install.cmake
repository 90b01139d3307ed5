# Installs the headers, a CMake package and a pkg-config file, which can all be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_directory ${CMAKE_INSTALL_DATADIR}/cmake/ingot)
list(TRANSFORM ingot_components PREPEND ingot_ OUTPUT_VARIABLE component_targets)
write_basic_package_version_file(ingot-config-version.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)

install(DIRECTORY include/ingot TYPE INCLUDE)
install(TARGETS ingot ${component_targets} EXPORT ingot-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT ingot-targets NAMESPACE ingot:: DESTINATION ${package_directory})
install(FILES cmake/ingot-add-model.cmake cmake/ingot-config.cmake cmake/ingot-dependencies.cmake
  cmake/ingot-levels.cmake cmake/ingot-model-class.cmake cmake/ingot-packed-model.cmake
  ${PROJECT_BINARY_DIR}/ingot-config-version.cmake
  DESTINATION ${package_directory})
install(DIRECTORY cmake/generator DESTINATION ${package_directory})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig
  OUTPUT_VARIABLE pkgconfig_to_headers)
list(JOIN gcc_limits " " gcc_limits_text)
configure_file(cmake/ingot.pc.in ingot.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ingot.pc DESTINATION ${CMAKE_INSTALL_DATADIR}/pkgconfig)
