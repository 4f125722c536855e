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

# Debian's OpenCVConfig.cmake comes only with all of OpenCV, so the two modules are found by hand.
feedline_import(opencv_core opencv2/core.hpp opencv4 opencv5)
feedline_import(opencv_imgproc opencv2/imgproc.hpp opencv4 opencv5)
if(TARGET feedline::opencv_core AND TARGET feedline::opencv_imgproc)
  add_executable(example_opencv_op opencv_op.cpp)
  target_link_libraries(example_opencv_op PRIVATE
    feedline::feedline feedline::opencv_imgproc feedline::opencv_core)
endif()
