# All but the CUDA runtime and the kernel's launch, for which the tests have stand-ins.
file(GLOB sources CONFIGURE_DEPENDS */*.cpp codecs/*/*.cpp io/*/*.cpp ops/*/*.cpp sources/*/*.cpp)
list(FILTER sources EXCLUDE REGEX "/no_cuda.cpp$")
add_library(feedline_objects OBJECT ${sources})
target_link_libraries(feedline_objects PRIVATE feedline_internal)

# What code needs to include the headers under src/.
add_library(feedline_internal INTERFACE)
target_include_directories(feedline_internal INTERFACE . ${PROJECT_SOURCE_DIR}/include)
target_include_directories(feedline_internal SYSTEM INTERFACE
  ${XXHASH_INCLUDE_DIR} ${SIMDJSON_INCLUDE_DIR})
set(libraries TBB::tbb hwy::hwy JPEG::JPEG PNG::PNG TIFF::TIFF GIF::GIF ZLIB::ZLIB
  ${WEBP_LIBRARY} ${WEBPDEMUX_LIBRARY} ${SIMDJSON_LIBRARY} CURL::libcurl OpenSSL::SSL
  OpenSSL::Crypto EXPAT::EXPAT Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(feedline_internal INTERFACE
  ${libraries} Boost::headers nlohmann_json::nlohmann_json)

add_library(feedline STATIC $<TARGET_OBJECTS:feedline_objects>)
add_library(feedline::feedline ALIAS feedline)
target_compile_features(feedline PUBLIC cxx_std_20)
target_include_directories(feedline PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE .)
target_link_libraries(feedline PRIVATE ${libraries})

if(FEEDLINE_HAS_CUDA)
  file(GLOB cuda_sources CONFIGURE_DEPENDS device/cuda/*.cpp)
  target_sources(feedline_objects PRIVATE ${cuda_sources})
  target_include_directories(feedline_internal SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})

  add_library(feedline_kernel OBJECT device/cuda/finish_kernel.cu)
  target_include_directories(feedline_kernel PRIVATE . ${PROJECT_SOURCE_DIR}/include)
  target_sources(feedline PRIVATE $<TARGET_OBJECTS:feedline_kernel>)
  # The static runtime looks for the driver only when it is first called.
  target_link_libraries(feedline PRIVATE CUDA::cudart_static)
else()
  target_sources(feedline_objects PRIVATE device/no_cuda.cpp)
endif()
