file(GLOB tests CONFIGURE_DEPENDS *_test.cpp main.cpp)
file(GLOB helpers CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM helpers ${tests})

add_library(feedline_test_helpers OBJECT ${helpers})
target_link_libraries(feedline_test_helpers PUBLIC feedline_test_support)

add_executable(feedline_tests ${tests})
target_link_libraries(feedline_tests PRIVATE feedline_test_helpers feedline)
target_compile_definitions(feedline_tests PRIVATE FEEDLINE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# The tests take far longer to optimise than to run. Only the reference has loops worth it.
target_compile_options(feedline_tests PRIVATE -O0)
target_compile_options(feedline_test_helpers PRIVATE -O0)
set_source_files_properties(reference.cpp PROPERTIES COMPILE_OPTIONS -O2)

gtest_discover_tests(feedline_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
