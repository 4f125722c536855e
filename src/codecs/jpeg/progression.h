#pragma once

#include <vector>

#include "codecs/jpeg/bitstream.h"

namespace feedline::jpeg {

/// One scan of a progressive JPEG. It brings some bits of some coefficients of each block.
struct Scan {
  struct Part {
    int component;
    HuffmanSpec table;
  };

  std::array<Part, kMaxComponents> parts = {};
  int part_count = 0;
  int first = 0;  ///< Of its coefficients, in the file's order. A scan of the DC has no others.
  int last = 0;
  int low_bit = 0;
  bool refines = false;  ///< Whether it adds one bit to what came before.
  /// A scan of one component goes by blocks, and one of several by MCUs. This counts those units.
  Size units;
  Size units_per_mcu;
  int restart_interval = 0;        ///< In units.
  std::size_t first_interval = 0;  ///< In the Bitstream.
};

/// Lists the frame's scans, and puts their data in `stream`. False unless they are few enough, and
/// bring each bit of each coefficient once and in order. libjpeg would guess at what is missing.
bool read_progression(const Frame& frame, std::vector<Scan>& scans, Bitstream& stream);

}  // namespace feedline::jpeg
