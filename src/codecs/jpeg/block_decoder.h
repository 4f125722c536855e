#pragma once

#include "codecs/jpeg/block.h"
#include "core/index_store.h"

namespace feedline::jpeg {

/// Gives the coefficients of a rectangle of MCUs, from top to bottom. It is reused from file to
/// file.
class BlockDecoder {
 public:
  virtual ~BlockDecoder() = default;

  /// Unless `indexes` has the file's seek index, it walks the whole file and stores one. `indexes`
  /// may be null. False if anything in the file is not as an honest encoder would write it: those
  /// are the only files on which we and libjpeg-turbo could differ. It borrows `frame`.
  virtual bool start(const Frame& frame, Rect mcus, IndexStore* indexes) = 0;

  /// The blocks of the next row of MCUs, in the file's order. Valid until the next call. Null if
  /// they cannot be decoded, which happens only if the index is not this file's.
  virtual const Block* next_row() = 0;

  /// As start() would return, but with the least work.
  virtual bool is_sound(const Frame& frame, IndexStore& indexes) = 0;
};

}  // namespace feedline::jpeg
