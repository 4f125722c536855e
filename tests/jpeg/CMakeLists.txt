add_library(feedline_jpeg_checks STATIC checks.cpp)
target_link_libraries(feedline_jpeg_checks PUBLIC feedline feedline_internal feedline_synthetic)
target_include_directories(feedline_jpeg_checks PUBLIC ..)

add_executable(feedline_jpeg_tests
  damage_test.cpp
  decoder_test.cpp
  cache_table_test.cpp
  stored_index_test.cpp
)
target_link_libraries(feedline_jpeg_tests PRIVATE feedline_jpeg_checks feedline_test_support)
gtest_discover_tests(feedline_jpeg_tests DISCOVERY_MODE PRE_TEST)
