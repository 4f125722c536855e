# The real CUDA back end, run against a stand-in for the runtime and the driver.
if(NOT FEEDLINE_HAS_CUDA)
  add_test(NAME cuda_tests COMMAND ${CMAKE_COMMAND} -E echo "Skipped: they need a CUDA toolkit")
  set_tests_properties(cuda_tests PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped" LABELS concurrent)
  return()
endif()

# These take the driver's names, so the back end's dlopen finds them loaded, even beside a real one.
add_library(fake_driver SHARED
  stand_in/control.cpp stand_in/kernel.cpp stand_in/runtime.cpp stand_in/world.cpp)
add_library(fake_nvml SHARED stand_in/nvml.cpp)
set_target_properties(fake_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
set_target_properties(fake_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1)
target_include_directories(fake_driver PUBLIC ..)
target_link_libraries(fake_driver PUBLIC feedline_internal)
target_link_libraries(fake_nvml PUBLIC fake_driver)
# The kernel's code reads bytes as vectors, as is usual on a GPU.
set_source_files_properties(stand_in/kernel.cpp PROPERTIES COMPILE_OPTIONS -fno-strict-aliasing)

add_library(fake_cuda INTERFACE)
target_link_libraries(fake_cuda INTERFACE fake_nvml)
# Nothing links to NVML's symbols. DT_RPATH, unlike DT_RUNPATH, comes before LD_LIBRARY_PATH.
target_link_options(fake_cuda INTERFACE LINKER:--no-as-needed LINKER:--disable-new-dtags)

add_library(feedline_on_fake_cuda STATIC $<TARGET_OBJECTS:feedline_objects>)
set_target_properties(feedline_on_fake_cuda PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(feedline_on_fake_cuda PUBLIC fake_cuda)

# The tests of single waits come first, since scripts/mutate-waits stops at the first failure.
add_library(cuda_test_objects OBJECT
  waits_test.cpp blame_test.cpp handoff_test.cpp failure_test.cpp selection_test.cpp
  exit_test.cpp last_stage_test.cpp model_test.cpp fixture.cpp)
target_link_libraries(cuda_test_objects PUBLIC feedline_test_support fake_cuda)
target_compile_options(cuda_test_objects PRIVATE -O0)  # They compile in half the time.

add_executable(cuda_tests)
target_link_libraries(cuda_tests PRIVATE cuda_test_objects feedline_test_helpers feedline_on_fake_cuda)
gtest_discover_tests(cuda_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 300)

# It defines all that the back end does, so the linker leaves the archive's own alone.
add_executable(no_cuda_tests no_cuda_test.cpp ${PROJECT_SOURCE_DIR}/src/device/no_cuda.cpp)
target_link_libraries(no_cuda_tests PRIVATE feedline_test_support feedline_on_fake_cuda)
gtest_discover_tests(no_cuda_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

if(FEEDLINE_PYTHON)
  feedline_add_package(feedline_python_on_fake_cuda feedline_on_fake_cuda
    ${CMAKE_CURRENT_BINARY_DIR}/python)
endif()

# The same tests, on a copy of the back end in which any one wait can be switched off.
find_program(FEEDLINE_PYTHON3 python3)
if(FEEDLINE_PYTHON3)
  set(mutate_waits ${PROJECT_SOURCE_DIR}/scripts/mutate-waits)
  file(GLOB back_end CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/device/cuda/*.cpp)
  add_custom_command(OUTPUT mutants.cpp DEPENDS ${mutate_waits} ${back_end}
    COMMAND ${FEEDLINE_PYTHON3} ${mutate_waits} --write mutants.cpp)
  add_executable(cuda_mutants mutants.cpp)
  set_target_properties(cuda_mutants PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_compile_options(cuda_mutants PRIVATE -O0)
  # It defines all of the back end's symbols, so the linker leaves the archive's own alone.
  target_link_libraries(cuda_mutants PRIVATE
    cuda_test_objects feedline_test_helpers feedline_on_fake_cuda)
  add_test(NAME mutate_waits COMMAND ${FEEDLINE_PYTHON3} ${mutate_waits} $<TARGET_FILE:cuda_mutants>)
  set_tests_properties(mutate_waits PROPERTIES TIMEOUT 300)
endif()
