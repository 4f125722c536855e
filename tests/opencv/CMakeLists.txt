# A program of its own, since the library and the other tests do without OpenCV.
feedline_import(opencv_core opencv2/core.hpp opencv4 opencv5)
feedline_import(opencv_imgproc opencv2/imgproc.hpp opencv4 opencv5)
if(NOT TARGET feedline::opencv_core OR NOT TARGET feedline::opencv_imgproc)
  add_test(NAME ToMat COMMAND ${CMAKE_COMMAND} -E echo "Skipped: it needs OpenCV's core and imgproc")
  set_tests_properties(ToMat PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
  return()
endif()

add_executable(opencv_tests to_mat_test.cpp)
target_link_libraries(opencv_tests PRIVATE
  feedline_test_helpers feedline feedline::opencv_imgproc feedline::opencv_core)
target_compile_options(opencv_tests PRIVATE -O0)
gtest_discover_tests(opencv_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
