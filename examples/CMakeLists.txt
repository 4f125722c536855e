file(GLOB examples CONFIGURE_DEPENDS *.cpp)
list(FILTER examples EXCLUDE REGEX "/(libtorch|opencv)_[^/]*$")  # They need those libraries.
foreach(example IN LISTS examples)
  cmake_path(GET example STEM name)
  add_executable(example_${name} ${example})
  target_link_libraries(example_${name} PRIVATE feedline::feedline)
endforeach()

if(FEEDLINE_HAS_CUDA)
  add_executable(example_cuda_trainer cuda_trainer.cu)
  target_link_libraries(example_cuda_trainer PRIVATE feedline::feedline CUDA::cudart_static)
  # One architecture compiles soonest, and the oldest one's PTX runs on every later GPU.
  string(REGEX MATCH "^[0-9]+" oldest_architecture "${CMAKE_CUDA_ARCHITECTURES}")
  if(oldest_architecture)
    set_target_properties(example_cuda_trainer PROPERTIES CUDA_ARCHITECTURES ${oldest_architecture})
  endif()
endif()

include(${PROJECT_SOURCE_DIR}/cmake/Libtorch.cmake)
if(TARGET feedline_libtorch)
  add_executable(example_libtorch_trainer libtorch_trainer.cpp)
  target_link_libraries(example_libtorch_trainer PRIVATE feedline_libtorch)
endif()
