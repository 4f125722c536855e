# Each NAME.cpp here is a fuzz target (see target.h), and becomes the program feedline_fuzz_NAME.
# scripts/fuzz links it with libFuzzer. Any other build makes a quick seeded test of it.
add_library(feedline_fuzz_images STATIC
  images/exercise.cpp images/library_seeds.cpp images/own_seeds.cpp)
target_link_libraries(feedline_fuzz_images PUBLIC feedline_jpeg_checks feedline_webp_checks)

add_library(feedline_fuzz_driver OBJECT)
target_link_libraries(feedline_fuzz_driver PUBLIC feedline_fuzz_images)
if(FEEDLINE_SANITIZE MATCHES fuzzer)
  target_sources(feedline_fuzz_driver PRIVATE drivers/libfuzzer.cpp)
  target_link_options(feedline_fuzz_driver INTERFACE -fsanitize=fuzzer)
else()
  target_sources(feedline_fuzz_driver PRIVATE drivers/seeded.cpp)
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_executable(feedline_fuzz_${name} ${source})
  target_link_libraries(feedline_fuzz_${name} PRIVATE feedline_fuzz_driver)
  if(NOT FEEDLINE_SANITIZE MATCHES fuzzer)
    add_test(NAME Fuzz.${name} COMMAND feedline_fuzz_${name})
  endif()
endforeach()

if(FEEDLINE_SANITIZE MATCHES fuzzer)
  # To optimise unrolled vector code under the sanitizers takes Clang many minutes a file.
  set(src ${PROJECT_SOURCE_DIR}/src)
  file(GLOB vector_code ${src}/codecs/webp/*.cpp
    ${src}/kernels/*.cpp ${src}/codecs/jpeg/idct.cpp ${src}/codecs/jpeg/lockstep.cpp)
  set_source_files_properties(${vector_code} TARGET_DIRECTORY feedline_objects
    PROPERTIES COMPILE_OPTIONS -O0)
endif()
