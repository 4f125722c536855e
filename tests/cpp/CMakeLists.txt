file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(feedline_tests ${sources})
target_link_libraries(feedline_tests PRIVATE feedline feedline_test_support)
target_compile_definitions(feedline_tests PRIVATE FEEDLINE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# The tests take far longer to optimise than to run. Only the reference has loops worth it.
target_compile_options(feedline_tests PRIVATE -O0)
set_source_files_properties(reference.cpp PROPERTIES COMPILE_OPTIONS -O2)

gtest_discover_tests(feedline_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
