#pragma once

#include <span>

#include "codecs/jpeg/block.h"
#include "codecs/jpeg/seek_index.h"

namespace feedline::jpeg {

/// Some consecutive MCUs, with no restart among them, and where their blocks go.
struct Run {
  Checkpoint start;
  Block* blocks;  ///< All zeros.
  int block_count;
};

/// Decodes the runs, several at once on this one thread. False if they hold an invalid code or
/// leave the stream, which a surveyed file with its own index never does.
bool decode_runs(std::span<const Run> runs, const Codebook& codebook, const Bitstream& stream);

}  // namespace feedline::jpeg
