# All but the CUDA runtime and the kernel's launch, for which the tests have stand-ins.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/device/(cuda/[^/]+|no_cuda.cpp)$")
list(FILTER sources EXCLUDE REGEX "/ffmpeg/[^/]+$")
add_library(feedline_objects OBJECT ${sources})
target_link_libraries(feedline_objects PRIVATE feedline_internal)

# What code needs to include the headers under src/.
add_library(feedline_internal INTERFACE)
target_include_directories(feedline_internal INTERFACE . ${PROJECT_SOURCE_DIR}/include)
target_include_directories(feedline_internal SYSTEM INTERFACE ${FEEDLINE_XXHASH_INCLUDE_DIR})
target_link_libraries(feedline_internal INTERFACE
  ${feedline_libraries} Boost::headers nlohmann_json::nlohmann_json)

add_library(feedline STATIC $<TARGET_OBJECTS:feedline_objects>)
add_library(feedline::feedline ALIAS feedline)
target_compile_features(feedline PUBLIC cxx_std_20)
target_link_libraries(feedline PRIVATE ${feedline_libraries})

set(include ${PROJECT_SOURCE_DIR}/include)
set(version_header ${PROJECT_BINARY_DIR}/include/feedline/version.h)
configure_file(${PROJECT_SOURCE_DIR}/cmake/version.h.in ${version_header} @ONLY)
# Only this file gets the build's own folder, so that builds share the rest through ccache.
set_source_files_properties(codecs/ffmpeg_module.cpp
  PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/include)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${include}/*.h)
set(opt_in_headers ${include}/feedline/libtorch.h ${include}/feedline/opencv.h)
list(REMOVE_ITEM headers ${opt_in_headers})
target_sources(feedline PUBLIC
  FILE_SET HEADERS BASE_DIRS ${include} ${PROJECT_BINARY_DIR}/include
    FILES ${headers} ${version_header}
  FILE_SET opt_in TYPE HEADERS BASE_DIRS ${include} FILES ${opt_in_headers})
# CMAKE_VERIFY_INTERFACE_HEADER_SETS compiles each alone. The opt-in ones need other libraries.
set_target_properties(feedline PROPERTIES INTERFACE_HEADER_SETS_TO_VERIFY HEADERS)

if(FEEDLINE_HAS_CUDA)
  file(GLOB cuda_sources CONFIGURE_DEPENDS device/cuda/*.cpp)
  target_sources(feedline_objects PRIVATE ${cuda_sources})
  target_include_directories(feedline_internal SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})

  add_library(feedline_kernel OBJECT device/cuda/finish_kernel.cu)
  target_include_directories(feedline_kernel PRIVATE . ${include})
  target_sources(feedline PRIVATE $<TARGET_OBJECTS:feedline_kernel>)
  # The static runtime looks for the driver only when it is first called.
  target_link_libraries(feedline PRIVATE CUDA::cudart_static)
else()
  target_sources(feedline_objects PRIVATE device/no_cuda.cpp)
endif()

add_subdirectory(ffmpeg)
