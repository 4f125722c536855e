# What scripts/sanitize builds and runs: the target `concurrent`, and the tests with that label.
set(src ${PROJECT_SOURCE_DIR}/src)

include(../JoinFolders.cmake)

# oneTBB's library is not instrumented, so its inline half must not be either. The one file that
# uses it tells the sanitizer of each hand-over itself.
set_source_files_properties(${src}/runtime/ring/arena.cpp TARGET_DIRECTORY feedline_objects
  PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)

# Left out: long sweeps and repetitions that give the threads nothing new to do, and the tests of
# which stage is the slowest, which a sanitizer changes.
set(left_out
  *EveryTypeLayoutAndSize*:*.AnyDamageIs*:*.TheSteadyState*:*AndStaysThatSize:Bottlenecks.*)
add_custom_target(concurrent)
function(add_concurrent_test program model_seeds)
  add_dependencies(concurrent ${program})
  add_test(NAME sanitized_${program} COMMAND ${program} --gtest_filter=-${left_out})
  set_tests_properties(sanitized_${program} PROPERTIES LABELS concurrent TIMEOUT 1200)
  set_property(TEST sanitized_${program} PROPERTY ENVIRONMENT FEEDLINE_MODEL_SEEDS=${model_seeds}
    TSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/tsan.supp
    UBSAN_OPTIONS=print_stacktrace=1)
endfunction()

add_library(feedline_archive STATIC $<TARGET_OBJECTS:feedline_objects>)
set_target_properties(feedline_archive PROPERTIES LINKER_LANGUAGE CXX)

add_executable(concurrent_tests
  ../cpp/background_warnings_test.cpp
  ../cpp/bad_samples_test.cpp
  ../cpp/buckets_test.cpp
  ../cpp/combine_op_test.cpp
  ../cpp/copy_test.cpp
  ../cpp/deferred_test.cpp
  ../cpp/iteration_test.cpp
  ../cpp/main.cpp
  ../cpp/memory_budget_test.cpp
  ../cpp/memory_test.cpp
  ../cpp/model_test.cpp
  ../cpp/sampler_test.cpp
  ../cpp/promises_test.cpp
  ../cpp/reading_test.cpp
  ../cpp/sample_cache_test.cpp
  ../cpp/services_test.cpp
  ../cpp/sharing_test.cpp
  ../cpp/threads_test.cpp
  ../cpp/tuning_test.cpp
  ../cpp/video_test.cpp
  ../jpeg/cache_table_test.cpp)
target_link_libraries(concurrent_tests PRIVATE feedline_test_helpers feedline_archive)
add_concurrent_test(concurrent_tests 1-30)
set(joined feedline_objects feedline_test_helpers concurrent_tests)

if(FEEDLINE_HAS_CUDA)
  # It defines all that the back end does, so the linker leaves that alone: one build tries both.
  add_library(feedline_no_cuda OBJECT ${src}/device/no_cuda.cpp)
  target_link_libraries(feedline_no_cuda PRIVATE feedline_internal)
  target_link_libraries(concurrent_tests PRIVATE feedline_no_cuda)

  # Unoptimised, the kernel's loops would take most of the tests' time.
  set_property(SOURCE ../cuda/stand_in/kernel.cpp TARGET_DIRECTORY fake_driver
    APPEND PROPERTY COMPILE_OPTIONS -O1)
  # It and the back end each have their own names for NVML's C types.
  target_compile_options(fake_nvml PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
  add_concurrent_test(cuda_tests 1-4)
  list(APPEND joined cuda_test_objects)
endif()

foreach(target IN LISTS joined)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${target} PRIVATE -Wno-shadow)  # Files would shadow each other's names.
endforeach()
