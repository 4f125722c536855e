#pragma once

#include <vector>

#include "codecs/codecs.h"
#include "feedline/sample.h"
#include "kernels/gray_reader.h"
#include "plan/deep_image.h"
#include "plan/live_scene.h"

namespace feedline {

inline Bytes file_in(const Value& value) {
  return {reinterpret_cast<const std::uint8_t*>(value.bytes().data()), value.bytes().size()};
}

/// The memory that one thread works in, for one plan.
struct Workspace {
  DecodeMemory decoding;
  GrayReader gray;
  LiveScene scene;
  LiveScene view;               ///< One of the views that are made from `scene`.
  std::vector<Sample> samples;  ///< What goes into each SampleOp, and what comes out.
  MoveLog first_moves;          ///< Of the first image, if another picture follows it.
  MoveLog later_moves;
  DeepImage deep;
  Value spare;
  Shape shape;

  /// Sets what Scene::planned_size() gives from now on.
  void set_planned_size(std::optional<Size> size) { scene.planned = view.planned = size; }

  /// After each sample, so that a huge one costs nothing once it is done.
  void release_if_large() {
    decoding.release_if_large();
    scene.release_if_large();
    view.release_if_large();
    deep.release_if_large();
    for (Sample& sample : samples) {
      for (Value& value : sample) value.clear();
    }
    spare.clear();
  }
};

}  // namespace feedline
