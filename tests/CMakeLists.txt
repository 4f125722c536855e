include(GoogleTest)

# Fixtures, and access to the library's private headers. It names no build of the library, since
# some tests link one with a stand-in for CUDA.
add_library(feedline_test_support INTERFACE)
target_include_directories(feedline_test_support INTERFACE . ${PROJECT_BINARY_DIR}/include)
target_link_libraries(feedline_test_support INTERFACE
  feedline_internal feedline_synthetic GTest::gmock GTest::gtest_main)

add_subdirectory(cpp)
add_subdirectory(jpeg)
add_subdirectory(webp)
add_subdirectory(opencv)
add_subdirectory(fuzz)
add_subdirectory(cuda)
add_subdirectory(gpu)
if(FEEDLINE_PYTHON)
  add_subdirectory(python)
endif()
if(FEEDLINE_SANITIZE AND NOT FEEDLINE_SANITIZE MATCHES fuzzer)
  add_subdirectory(sanitize)
endif()
if(FEEDLINE_EMULATED_TESTS)
  add_subdirectory(aarch64)
endif()
