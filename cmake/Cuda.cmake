# Decides whether to build the GPU path, as FEEDLINE_HAS_CUDA, and for which GPUs.
set(FEEDLINE_HAS_CUDA OFF)
if(FEEDLINE_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    # The runtime must be that compiler's own, whichever nvcc comes first on the PATH.
    if(NOT CUDAToolkit_ROOT AND NOT DEFINED ENV{CUDAToolkit_ROOT})
      cmake_path(GET CMAKE_CUDA_COMPILER PARENT_PATH CUDAToolkit_ROOT)
      cmake_path(GET CUDAToolkit_ROOT PARENT_PATH CUDAToolkit_ROOT)
    endif()
    find_package(CUDAToolkit 12 QUIET)
  else()
    unset(CMAKE_CUDA_COMPILER CACHE)  # Or a toolkit that is installed later would never be seen.
  endif()
  if(CMAKE_CUDA_COMPILER AND CUDAToolkit_FOUND)
    set(FEEDLINE_HAS_CUDA ON)
  elseif(NOT FEEDLINE_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "FEEDLINE_CUDA is on, but no nvcc of CUDA 12 or later works with this "
                        "compiler. Put one on the PATH, or name it in CUDACXX.")
  endif()
endif()
if(NOT FEEDLINE_HAS_CUDA)
  message(STATUS "Feedline: building without CUDA")
  return()
endif()

set(chosen_architectures "${CMAKE_CUDA_ARCHITECTURES}$ENV{CUDAARCHS}")
set(CMAKE_CUDA_RUNTIME_LIBRARY None)  # The library names it, so that tests can replace it.
enable_language(CUDA)
set(CMAKE_CUDA_STANDARD 20)
add_compile_options($<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Wno-deprecated-gpu-targets>)
if(CMAKE_VERSION VERSION_LESS 3.25.2)  # As Debian 12's is. It does not know this flag.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()

# If nobody chose, CMake has just cached nvcc's one default. That stays for a parent project, which
# needs it, and is remembered, so that the next run does not take it for a choice.
if(NOT chosen_architectures)
  set(FEEDLINE_NVCC_DEFAULT "${CMAKE_CUDA_ARCHITECTURES}" CACHE INTERNAL "")
endif()
if("${CMAKE_CUDA_ARCHITECTURES}" STREQUAL "${FEEDLINE_NVCC_DEFAULT}")
  # Ask nvcc, since CMake's own list is only as new as CMake. Code for X.0 runs on every X.y,
  # and the newest also goes in as PTX, for GPUs that come later.
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE supported)
  string(REGEX MATCHALL "[0-9]+" architectures "${supported}")
  list(SORT architectures COMPARE NATURAL)
  list(GET architectures 0 oldest)
  list(FILTER architectures INCLUDE REGEX "^(${oldest}|[0-9]+0)$")
  list(POP_BACK architectures newest)
  list(TRANSFORM architectures APPEND -real)
  set(CMAKE_CUDA_ARCHITECTURES ${architectures} ${newest})
endif()
message(STATUS "Feedline: CUDA ${CUDAToolkit_VERSION}, for ${CMAKE_CUDA_ARCHITECTURES}")
