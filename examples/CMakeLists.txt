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
find_path(OPENCV_INCLUDE_DIR opencv2/imgproc.hpp PATH_SUFFIXES opencv4 opencv5)
find_library(OPENCV_CORE_LIBRARY opencv_core)
find_library(OPENCV_IMGPROC_LIBRARY opencv_imgproc)
if(OPENCV_INCLUDE_DIR AND OPENCV_CORE_LIBRARY AND OPENCV_IMGPROC_LIBRARY)
  add_executable(example_opencv_op opencv_op.cpp)
  target_include_directories(example_opencv_op SYSTEM PRIVATE ${OPENCV_INCLUDE_DIR})
  target_link_libraries(example_opencv_op PRIVATE
    feedline::feedline ${OPENCV_IMGPROC_LIBRARY} ${OPENCV_CORE_LIBRARY})
endif()
