# Settings for every target of this project. There is no -march: kernels are chosen at run time.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# A fused multiply-add rounds differently, and batches must not depend on the processor.
set(feedline_flags -ffp-contract=off -fno-semantic-interposition -Wall -Wextra -Wpedantic -Wshadow
  $<$<CXX_COMPILER_ID:Clang>:-Wthread-safety>)

# A parent project may have no build type, which would leave the decoders unoptimised, or may ask
# for fast math, which would change the pixels and drop the checks for NaN.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  separate_arguments(release_flags NATIVE_COMMAND "${CMAKE_CXX_FLAGS_RELEASE}")
  list(APPEND feedline_flags ${release_flags})
endif()
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
get_directory_property(inherited_flags COMPILE_OPTIONS)
if("${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}} ${inherited_flags}" MATCHES "-Ofast|-math")
  list(PREPEND feedline_flags -fno-fast-math)
endif()

if(FEEDLINE_WERROR)
  list(APPEND feedline_flags -Werror)
endif()
if(FEEDLINE_SANITIZE)
  set(feedline_sanitize -fsanitize=${FEEDLINE_SANITIZE} -fno-sanitize-recover=all)
  list(APPEND feedline_flags ${feedline_sanitize} -fno-omit-frame-pointer -g1)
  add_link_options(${feedline_sanitize})
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${feedline_flags}>")
