#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "codecs/jpeg/band.h"
#include "codecs/jpeg/component_rows.h"

namespace feedline::jpeg {

/// What one thread's seeking decoder reuses from image to image.
struct SeekMemory {
  std::array<ComponentRows, kMaxComponents> components;
  SeekableScan scan;
  Band band;
  std::vector<std::uint8_t> index_bytes;

  void release_if_large() {
    scan.stream.release_if_large();
    scan.index.release_if_large();
    feedline::release_if_large(index_bytes);
  }
};

}  // namespace feedline::jpeg
