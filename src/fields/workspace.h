#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "codecs/codecs.h"
#include "feedline/sample.h"
#include "fields/pixels/deep_image.h"
#include "kernels/reader_adapters.h"
#include "scene/live_scene.h"

namespace feedline {

struct AudioMemory;
struct VideoMemory;

/// The memory that one thread works in, for one pipeline.
struct Workspace {
  DecodeMemory decoding;
  GrayReader gray;
  Objects objects;  ///< As the sample has them. Each of its pictures starts from these.
  LiveScene scene;
  LiveScene view;                                  ///< One of the views that are made from `scene`.
  std::vector<std::pair<Sample, Sample>> samples;  ///< Each SampleOp's input and output.
  MoveLog first_moves;  ///< Of the first image, if another picture follows it.
  MoveLog later_moves;
  DeepImage deep;
  // The processors of those kinds make these when they first need them.
  std::shared_ptr<AudioMemory> audio;
  std::shared_ptr<VideoMemory> video;
  Value spare;
  Shape shape;  ///< That of the output being written. It is kept to spare an allocation.

  /// Sets what Scene::planned_size() gives from now on.
  void set_planned_size(std::optional<Size> size) { scene.planned = view.planned = size; }

  /// Call it after each sample, so that a huge one holds no memory once it is done.
  void release_if_large() {
    decoding.release_if_large();
    objects.release_if_large();
    scene.release_if_large();
    view.release_if_large();
    deep.release_if_large();
    for (auto& [input, output] : samples) {
      for (Value& value : input) value.clear();
      for (Value& value : output) value.clear();
    }
    spare.clear();
  }
};

}  // namespace feedline
