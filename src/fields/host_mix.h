// Mixing a batch where it lies in host memory.
//
// Each row needs the one before it as it was, so rows cannot be shared out among threads without
// copying them. The batch is cut the other way, into strips: the same few kilobytes of every row.
// A strip is walked from the last row to the first, so each piece is read from memory once, as a
// partner, and is still in the cache when its own turn comes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "feedline/tensor.h"
#include "feedline/view.h"

namespace feedline {

class HostMix {
 public:
  /// Rows that lie one after another.
  struct Rows {
    std::byte* data;
    std::int64_t count;
    DType dtype;
    const Shape& shape;  ///< Of one row; for images, as in Output.
  };

  /// These only add strips. run() does the work.
  void add_blend(const Rows& rows, float own_share);
  void add_box(const Rows& rows, bool interleaved, Rect box);
  void clear() { strips_.clear(); }

  std::int64_t strips() const { return std::ssize(strips_); }
  /// Threads may run different strips at once.
  void run(std::int64_t strip) const noexcept;

 private:
  /// In each row, `lines` runs of `line_bytes`, which start `pitch` apart.
  struct Strip {
    std::byte* start;
    std::int64_t rows;
    std::size_t row_bytes;
    DType dtype;
    std::optional<float> own_share;  // Absent if the partner's bytes replace the row's.
    std::size_t line_bytes;
    std::size_t lines = 1;
    std::size_t pitch = 0;
  };

  void add_in_pieces(const Strip& whole);

  std::vector<Strip> strips_;
};

}  // namespace feedline
