# Installs the library and its headers as a CMake package, which can be moved anywhere afterwards.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/feedline)
install(TARGETS feedline EXPORT feedline-targets
  FILE_SET HEADERS FILE_SET opt_in INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(TARGET feedline_ffmpeg)
  install(TARGETS feedline_ffmpeg LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
install(EXPORT feedline-targets NAMESPACE feedline:: DESTINATION ${package_folder})

set(generated ${PROJECT_BINARY_DIR}/package)
configure_file(cmake/feedline-config.cmake.in ${generated}/feedline-config.cmake @ONLY)
write_basic_package_version_file(${generated}/feedline-config-version.cmake
  COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/feedline-config.cmake ${generated}/feedline-config-version.cmake
  cmake/Import.cmake DESTINATION ${package_folder})
install(FILES LICENSE NOTICE TYPE DOC)
