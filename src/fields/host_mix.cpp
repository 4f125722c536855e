#include "fields/host_mix.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/tensors.h"
#include "kernels/blend.h"

namespace feedline {
namespace {

// What a strip takes of each row. Three such pieces fit in any first-level cache.
constexpr std::size_t kStripBytes = std::size_t{8} << 10U;

}  // namespace

void HostMix::add_blend(const Rows& rows, float own_share) {
  const std::size_t row_bytes = bytes_of(rows.dtype, rows.shape);
  add_in_pieces({rows.data, rows.count, row_bytes, rows.dtype, own_share, row_bytes});
}

void HostMix::add_box(const Rows& rows, bool interleaved, Rect box) {
  if (box.height <= 0 || box.width <= 0) return;
  const auto image = rows.shape.end() - 3;
  const std::size_t pixel_bytes = size_of(rows.dtype) * (interleaved ? image[0] : 1);
  const std::size_t pitch = image[2] * pixel_bytes;
  const std::size_t row_bytes = bytes_of(rows.dtype, rows.shape);
  for (std::size_t plane = 0; plane < row_bytes; plane += image[1] * pitch) {
    add_in_pieces({.start = rows.data + plane + box.top * pitch + box.left * pixel_bytes,
                   .rows = rows.count,
                   .row_bytes = row_bytes,
                   .dtype = rows.dtype,
                   .own_share = std::nullopt,
                   .line_bytes = box.width * pixel_bytes,
                   .lines = static_cast<std::size_t>(box.height),
                   .pitch = pitch});
  }
}

void HostMix::add_in_pieces(const Strip& whole) {
  const std::size_t most_lines = std::max<std::size_t>(kStripBytes / whole.line_bytes, 1);
  for (std::size_t line = 0; line < whole.lines; line += most_lines) {
    for (std::size_t byte = 0; byte < whole.line_bytes; byte += kStripBytes) {
      Strip& piece = strips_.emplace_back(whole);
      piece.start += line * whole.pitch + byte;
      piece.lines = std::min(most_lines, whole.lines - line);
      piece.line_bytes = std::min(kStripBytes, whole.line_bytes - byte);
    }
  }
}

void HostMix::run(std::int64_t strip) const noexcept {
  const Strip& piece = strips_[strip];
  const auto at = [&](std::int64_t row, std::size_t line) {
    return piece.start + row * piece.row_bytes + line * piece.pitch;
  };
  alignas(64) std::array<std::byte, kStripBytes> last_row;
  const auto saved = [&](std::size_t line) { return &last_row[line * piece.line_bytes]; };
  for (std::size_t line = 0; line < piece.lines; ++line) {
    std::memcpy(saved(line), at(piece.rows - 1, line), piece.line_bytes);
  }
  for (std::int64_t row = piece.rows - 1; row >= 0; --row) {
    for (std::size_t line = 0; line < piece.lines; ++line) {
      const std::byte* partner = row > 0 ? at(row - 1, line) : saved(line);
      // A processor does not foresee the jump from row to row.
      const std::byte* upcoming = at(std::max<std::int64_t>(row - 2, 0), line);
      if (piece.own_share) {
        blend_values(at(row, line), partner, upcoming, piece.line_bytes, piece.dtype,
                     *piece.own_share);
      } else {
        for (std::size_t byte = 0; byte < piece.line_bytes; byte += 64) {
          __builtin_prefetch(upcoming + byte);
        }
        std::memcpy(at(row, line), partner, piece.line_bytes);
      }
    }
  }
}

}  // namespace feedline
