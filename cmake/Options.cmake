# Settings for every target of this project. There is no -march: kernels are chosen at run time.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# A fused multiply-add rounds differently, and batches must not depend on the processor.
set(feedline_flags -ffp-contract=off -fno-semantic-interposition -Wall -Wextra -Wpedantic -Wshadow)
if(FEEDLINE_WERROR)
  list(APPEND feedline_flags -Werror)
endif()
if(FEEDLINE_SANITIZE)
  set(feedline_sanitize -fsanitize=${FEEDLINE_SANITIZE} -fno-sanitize-recover=all)
  list(APPEND feedline_flags ${feedline_sanitize} -fno-omit-frame-pointer -g1)
  add_link_options(${feedline_sanitize})
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${feedline_flags}>")
