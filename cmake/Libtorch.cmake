# Defines feedline_libtorch, for the example and the test of feedline/libtorch.h, if there is a
# libtorch. TorchConfig.cmake is of no use here: it would replace this project's CUDA settings.
include_guard(GLOBAL)

set(FEEDLINE_LIBTORCH AUTO CACHE STRING
  "The folder with libtorch's include and lib, AUTO for that of Python_EXECUTABLE's torch, or OFF")
set(torch_root "${FEEDLINE_LIBTORCH}")
if(torch_root STREQUAL "AUTO")
  set(torch_root "")
  if(Python_EXECUTABLE AND NOT FEEDLINE_SANITIZE)
    execute_process(COMMAND ${Python_EXECUTABLE} -c
      "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"
      OUTPUT_VARIABLE torch_root OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()
endif()

set(torch_config ${torch_root}/share/cmake/Torch/TorchConfig.cmake)
set(torch_problem "")
if(NOT torch_root OR NOT EXISTS ${torch_config})
  set(torch_problem "none was found")
else()
  file(STRINGS ${torch_config} torch_old_abi REGEX "_GLIBCXX_USE_CXX11_ABI=0")
  if(torch_old_abi)
    set(torch_problem "${torch_root} has the string ABI from before C++11")
  endif()
endif()
if(torch_problem)
  if(FEEDLINE_LIBTORCH AND NOT FEEDLINE_LIBTORCH STREQUAL "AUTO")
    message(FATAL_ERROR "FEEDLINE_LIBTORCH names no usable libtorch: ${torch_problem}")
  endif()
  message(STATUS "Feedline: building without libtorch: ${torch_problem}")
  return()
endif()

message(STATUS "Feedline: libtorch in ${torch_root}")
add_library(feedline_libtorch INTERFACE)
target_include_directories(feedline_libtorch SYSTEM INTERFACE ${torch_root}/include)
target_link_libraries(feedline_libtorch INTERFACE
  feedline ${torch_root}/lib/libtorch_cpu.so ${torch_root}/lib/libc10.so)
# libtorch finds its own dependencies at run time. The linker would take the toolkit's instead.
target_link_options(feedline_libtorch INTERFACE LINKER:--allow-shlib-undefined)
if(EXISTS ${torch_root}/lib/libtorch_cuda.so)
  target_include_directories(feedline_libtorch SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
  # Nothing names a symbol of libtorch_cuda, which registers its kernels as it is loaded.
  target_link_libraries(feedline_libtorch INTERFACE ${torch_root}/lib/libc10_cuda.so
    "-Wl,--push-state,--no-as-needed,${torch_root}/lib/libtorch_cuda.so,--pop-state")
endif()
