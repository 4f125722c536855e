// For ops written with OpenCV. Opt-in: the library itself does not link it.
#pragma once

#include <opencv2/core/mat.hpp>

#include "feedline/scene.h"

namespace feedline {

/// A view of `pixels`, in RGB order, valid as long as they are. A function that gives the matrix
/// another size or type detaches it, and the image then stays as it was.
///
/// Call cv::setNumThreads(0) once, or OpenCV's threads compete with the loader's.
inline cv::Mat to_mat(Pixels pixels) {
  return {pixels.size.height, pixels.size.width, CV_8UC(pixels.channels), pixels.data};
}

}  // namespace feedline
