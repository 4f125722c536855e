#pragma once

#include "core/levels.h"
#include "feedline/tensor.h"

namespace feedline {

/// The last stage of an image, as data: what turns planar uint8 into the delivered tensor. A
/// worker runs it as it writes a row, or a GPU runs it after the copy, with the same result.
struct Finish {
  LevelMap levels;
  Layout layout = Layout::kNCHW;

  bool interleaved() const { return layout != Layout::kNCHW; }
};

}  // namespace feedline
