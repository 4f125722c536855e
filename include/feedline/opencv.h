// For ops written with OpenCV. Opt-in: the library itself does not link it.
#pragma once

#include <opencv2/core/mat.hpp>

#include "feedline/detail/op_failure.h"
#include "feedline/scene.h"

namespace feedline {
namespace detail {

/// Notices when OpenCV moves a view from to_mat() into new memory. A matrix hands its allocator on
/// to its copies, so this one sees both the views and the buffers that replace them.
///
/// A new buffer alone proves nothing, since OpenCV's functions convert their own copies of an
/// input. But such a buffer is freed while the caller still has the view. One that outlives the
/// view has taken its place.
class ViewAllocator final : public cv::MatAllocator {
 public:
  /// Makes `view`, which is on borrowed memory, count its copies and allocate through this class.
  static void watch(cv::Mat& view) {
    static auto* const instance = new ViewAllocator;  // Never destroyed: threads may outlive main.
    view.allocator = instance;
    view.u = instance->allocate(view.dims, view.size.p, view.type(), view.data, view.step.p,
                                cv::ACCESS_RW, cv::USAGE_DEFAULT);
    view.addref();
    view_is_gone_ = false;
  }

  cv::UMatData* allocate(int dims, const int* sizes, int type, void* data, std::size_t* step,
                         cv::AccessFlag access, cv::UMatUsageFlags usage) const override {
    cv::UMatData* memory = standard().allocate(dims, sizes, type, data, step, access, usage);
    memory->currAllocator = this;
    return memory;
  }

  bool allocate(cv::UMatData* memory, cv::AccessFlag access,
                cv::UMatUsageFlags usage) const override {
    return standard().allocate(memory, access, usage);
  }

  /// OpenCV swallows what allocate() throws, and calls this from destructors, so neither can throw.
  void deallocate(cv::UMatData* memory) const override {
    if ((memory->flags & cv::UMatData::USER_ALLOCATED) != 0) {
      view_is_gone_ = true;
    } else if (view_is_gone_) {
      op_failure =
          "an OpenCV call gave the matrix from to_mat() another size or type, so its result did "
          "not reach the image. Resize with a GeometricOp, change the channels with "
          "Scene::redraw(), and write other intermediate results into a separate cv::Mat";
    }
    standard().deallocate(memory);
  }

 private:
  static const cv::MatAllocator& standard() { return *cv::Mat::getStdAllocator(); }

  static inline thread_local bool view_is_gone_ = false;
};

}  // namespace detail

/// A view of `pixels`, in RGB order, valid as long as they are. Their size and type are fixed: an
/// OpenCV call that changes either, such as cv::resize(image, image, size), fails the op with a
/// DataError. As with any cv::Mat, `image = other` writes no pixels: use other.copyTo(image).
///
/// Call cv::setNumThreads(0) once, or OpenCV's threads compete with the loader's.
inline cv::Mat to_mat(Pixels pixels) {
  cv::Mat view(pixels.size.height, pixels.size.width, CV_8UC(pixels.channels), pixels.data);
  detail::ViewAllocator::watch(view);
  return view;
}

}  // namespace feedline
