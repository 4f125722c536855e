#pragma once

#include <cstdint>
#include <span>

#include "codecs/jpeg/block.h"
#include "codecs/jpeg/progression.h"

namespace feedline::jpeg {

/// All that a decoder needs to start on a row of a progressive scan: 31 bits for its position in
/// the Bitstream, then 33 for its state. In a scan of the DC, that is 11 bits for each part's
/// predictor plus 1024. In others, it is the number of blocks that are left of an end-of-band run.
using RowStart = std::uint64_t;

/// What the scans of a frame add to, one after another.
struct Coefficients {
  const Frame* frame;
  Rect mcus;      ///< Those that are wanted.
  Block* blocks;  ///< Theirs, MCU by MCU. They start as zeros.
  /// For every block of each component in turn, row by row: a bit for each of its coefficients that
  /// is not zero. A refinement cannot be read without them. They start as zeros.
  std::uint64_t* nonzero;
};

/// Decodes the whole scan, and notes the start of each row of its units. False if it is invalid.
bool walk_scan(const Scan& scan, const Bitstream& stream, const Coefficients& into,
               std::span<RowStart> rows);

/// Decodes only the rows that are wanted, and each only as far as is wanted. Whatever `rows` hold,
/// it stays in bounds.
bool seek_in_scan(const Scan& scan, const Bitstream& stream, const Coefficients& into,
                  std::span<const RowStart> rows);

}  // namespace feedline::jpeg
