#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "feedline/detail/deferred.h"
#include "kernels/exact_resizer.h"
#include "scene/live_scene.h"

namespace feedline {

/// Runs the steps of a deferred image. Crops, resizes, mirroring and changes of channels become a
/// chain of readers, so that the decoder is asked only for what the result needs. Any other step
/// hands the chain to a scene, whose pixels may begin another chain. One thread reuses it.
class StepRunner {
 public:
  /// `reader` must live until the result has been written.
  void open(RowReader& reader);
  void run(const detail::ImageStep& step);
  /// The result so far.
  LazyImage& image() { return scene().image; }
  /// The same, but for is_mirrored(), if it can be read row by row as it is. Otherwise null.
  RowReader* whole_chain() const { return chain_; }
  bool is_mirrored() const { return is_mirrored_; }

  /// Only open() may follow.
  void release_if_large();

 private:
  void apply(const detail::step::Crop& crop);
  void apply(const detail::step::Flip& flip);
  void apply(const detail::step::Resize& resize);
  void apply(const detail::step::Transform& transform);
  void apply(const detail::step::Lookup& lookup);
  void apply(const detail::step::Channels& channels);
  void apply(const detail::step::Permute& permute);
  void apply(const detail::step::Adjust& adjust);
  void apply(const detail::step::Blur& blur);

  LiveScene& scene();
  RowReader& chain();
  template <typename Reader, typename... Arguments>
  Reader& append(Arguments&&... arguments);

  RowReader* chain_ = nullptr;  // Its last reader, or null while the scene has the image.
  bool is_mirrored_ = false;    // Whether the chain's image has yet to be flipped left to right.
  LiveScene scene_;
  std::vector<std::unique_ptr<RowReader>> readers_;
  std::deque<ExactResizer> resizers_;  // Kept for their memory.
  std::size_t resizers_in_use_ = 0;
  Scratch<std::uint8_t> warp_memory_;
};

}  // namespace feedline
