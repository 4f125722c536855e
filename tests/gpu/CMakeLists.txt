# Tests with the real CUDA runtime. Those that need a GPU skip themselves without one.
if(FEEDLINE_HAS_CUDA)
  add_executable(feedline_gpu_tests hand_off_test.cpp last_stage_test.cpp kernels.cu)
  target_link_libraries(feedline_gpu_tests PRIVATE
    feedline feedline_test_support CUDA::cudart_static)
  gtest_discover_tests(feedline_gpu_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/Libtorch.cmake)
if(TARGET feedline_libtorch)
  add_executable(feedline_libtorch_tests libtorch_test.cpp)
  target_link_libraries(feedline_libtorch_tests PRIVATE feedline_libtorch feedline_test_support)
  gtest_discover_tests(feedline_libtorch_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 120)
endif()
