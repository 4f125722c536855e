add_library(feedline_jpeg_checks STATIC checks.cpp)
target_link_libraries(feedline_jpeg_checks PUBLIC feedline feedline_internal feedline_synthetic)
target_include_directories(feedline_jpeg_checks PUBLIC ..)

add_executable(feedline_jpeg_tests
  damage_test.cpp
  decoder_test.cpp
  shard_file_test.cpp
  stored_index_test.cpp
)
target_link_libraries(feedline_jpeg_tests PRIVATE feedline_jpeg_checks feedline_test_support)
gtest_discover_tests(feedline_jpeg_tests DISCOVERY_MODE PRE_TEST)

# scripts/fuzz links and runs these. Every build compiles them, so that they cannot rot.
add_executable(feedline_fuzz_seeds fuzz_seeds.cpp)
target_link_libraries(feedline_fuzz_seeds PRIVATE feedline_jpeg_checks)
foreach(target decoder index)
  if(FEEDLINE_SANITIZE MATCHES fuzzer)
    add_executable(feedline_fuzz_${target} fuzz_${target}.cpp)
    target_link_options(feedline_fuzz_${target} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(feedline_fuzz_${target} OBJECT fuzz_${target}.cpp)
  endif()
  target_link_libraries(feedline_fuzz_${target} PRIVATE feedline_jpeg_checks)
endforeach()
