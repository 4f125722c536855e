# The module that decodes video. It is built if FFmpeg 5.1 or later is found, and nothing links it.
find_package(PkgConfig QUIET)
if(PkgConfig_FOUND AND NOT FEEDLINE_FFMPEG STREQUAL OFF)
  pkg_check_modules(FEEDLINE_LIBAV QUIET IMPORTED_TARGET
    libavformat>=59.27 libavcodec libavutil libswscale)
endif()
if(NOT TARGET PkgConfig::FEEDLINE_LIBAV)
  set(remedy "sudo apt-get install pkgconf libavformat-dev libswscale-dev")
  if(FEEDLINE_FFMPEG STREQUAL ON)
    message(FATAL_ERROR "FEEDLINE_FFMPEG needs FFmpeg 5.1 or later:\n  ${remedy}")
  endif()
  message(STATUS "Feedline is built without video. For that: ${remedy}")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(feedline_ffmpeg MODULE ${sources})
target_include_directories(feedline_ffmpeg PRIVATE
  .. ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include)
target_link_libraries(feedline_ffmpeg PRIVATE PkgConfig::FEEDLINE_LIBAV)
set_target_properties(feedline_ffmpeg PROPERTIES
  CXX_VISIBILITY_PRESET hidden INSTALL_RPATH_USE_LINK_PATH ON)

add_dependencies(feedline feedline_ffmpeg)
if(SKBUILD)
  return()  # An installed Python package has the module beside it, and must not look here.
endif()

# A program finds the module by its own search path for libraries.
include(GNUInstallDirs)
target_link_options(feedline INTERFACE
  $<BUILD_INTERFACE:$<HOST_LINK:LINKER:-rpath,${CMAKE_CURRENT_BINARY_DIR}>>
  $<INSTALL_INTERFACE:$<HOST_LINK:LINKER:-rpath,$<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}>>)

# So do the tests, some of which link another build of the library.
add_dependencies(feedline_internal feedline_ffmpeg)
target_link_options(feedline_internal INTERFACE
  $<HOST_LINK:LINKER:-rpath,${CMAKE_CURRENT_BINARY_DIR}>)
