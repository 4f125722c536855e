# What scripts/test-aarch64 builds and runs: the target `emulated`, and the tests with that label.
include(../JoinFolders.cmake)

# The build has no optimisation, to be quick. The code under test is compiled as a release is.
list(FILTER sources INCLUDE REGEX "/src/(kernels|codecs)/")
set_source_files_properties(${sources} TARGET_DIRECTORY feedline_objects
  PROPERTIES COMPILE_OPTIONS -O3)
target_compile_options(feedline_synthetic PRIVATE -O2)

# The kernels' tests are those that go through every instruction set.
add_executable(kernel_tests ../cpp/main.cpp)
file(GLOB tests CONFIGURE_DEPENDS ../cpp/*_test.cpp)
foreach(test IN LISTS tests)
  file(STRINGS ${test} includes REGEX "support/targets.h")
  if(includes)
    target_sources(kernel_tests PRIVATE ${test})
  endif()
endforeach()
target_link_libraries(kernel_tests PRIVATE feedline_test_helpers feedline)

foreach(target feedline_objects feedline_test_helpers)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  # Joined files shadow each other's names, and GCC takes them for headers.
  target_compile_options(${target} PRIVATE -Wno-shadow -Wno-subobject-linkage)
endforeach()

add_custom_target(emulated)
foreach(program kernel_tests feedline_jpeg_tests feedline_webp_tests)
  add_dependencies(emulated ${program})
  add_test(NAME emulated_${program} COMMAND ${program})
  set_tests_properties(emulated_${program} PROPERTIES LABELS emulated TIMEOUT 3600)
endforeach()
