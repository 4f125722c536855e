// A filtered byte depends on the pixels to its left, above, and above left, so a row cannot be
// split among a vector's lanes. Each lane takes a row of its own instead. In the band, each row
// starts one pixel further right than the row above, so that a column of the band depends only on
// earlier columns. Blocks of 16 by 16 bytes are transposed to make vectors of those columns.
//
// The band holds zeros before each row, which every filter leaves as zeros. They are the neighbours
// that PNG gives a row's first pixel.
#include "kernels/unfilter.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/unfilter.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {
namespace unfilter {

namespace hn = hwy::HWY_NAMESPACE;
constexpr std::size_t kRows = Unfilterer::kBandRows;

#if HWY_TARGET == HWY_SCALAR

inline int predict(PngFilter filter, int left, int up, int corner) {
  if (filter == PngFilter::kNone) return 0;
  if (filter == PngFilter::kSub) return left;
  if (filter == PngFilter::kUp) return up;
  if (filter == PngFilter::kAverage) return (left + up) / 2;
  const int to_left = std::abs(up - corner);
  const int to_up = std::abs(left - corner);
  const int to_corner = std::abs(left + up - 2 * corner);
  if (to_left <= to_up && to_left <= to_corner) return left;
  return to_up <= to_corner ? up : corner;
}

inline void run(const std::uint8_t* filters, const std::uint8_t* above, std::uint8_t* band,
                std::size_t stride, std::size_t pixel) {
  for (std::size_t row = 0; row < kRows; ++row) {
    std::uint8_t* bytes = band + row * stride + row * pixel;
    for (std::size_t x = 0; x + row * pixel < stride; ++x) {
      const bool is_first = x < pixel;
      bytes[x] += predict(PngFilter{filters[row]}, is_first ? 0 : bytes[x - pixel], above[x],
                          is_first ? 0 : above[x - pixel]);
    }
    above = bytes;
  }
}

#else

using Tag = hn::Full128<std::uint8_t>;
using Column = hn::Vec<Tag>;

/// Four of these in a row transpose 16 vectors.
HWY_INLINE void riffle(const Column* HWY_RESTRICT from, Column* HWY_RESTRICT to) {
  HWY_UNROLL(8)
  for (std::size_t at = 0; at < kRows / 2; ++at) {
    to[2 * at] = hn::InterleaveLower(Tag(), from[at], from[at + kRows / 2]);
    to[2 * at + 1] = hn::InterleaveUpper(Tag(), from[at], from[at + kRows / 2]);
  }
}

HWY_INLINE void transpose_block(const Column* from, Column* to) {
  Column first[kRows];
  Column second[kRows];
  riffle(from, first);
  riffle(first, second);
  riffle(second, first);
  riffle(first, to);
}

/// Paeth's predictor without leaving 8 bits. It is the lesser of `left` and `up` if the corner lies
/// in the top third between them or above, the greater if in the bottom third or below, and
/// otherwise the corner.
HWY_INLINE Column paeth(Column left, Column up, Column corner) {
  const Column low = hn::Min(left, up);
  const Column high = hn::Max(left, up);
  const Column to_high = hn::SaturatedSub(high, corner);
  const Column to_low = hn::SaturatedSub(corner, low);
  const auto is_at_most_half = [](Column part, Column whole) HWY_ATTR {
    return hn::Eq(hn::Min(part, hn::SaturatedSub(whole, part)), part);
  };
  return hn::IfThenElse(is_at_most_half(to_high, to_low), low,
                        hn::IfThenElse(is_at_most_half(to_low, to_high), high, corner));
}

inline void run(const std::uint8_t* filters, const std::uint8_t* above, std::uint8_t* band,
                std::size_t stride, std::size_t pixel) {
  const Tag d;
  const auto rows_of = [&](PngFilter filter) HWY_ATTR {
    const Column number = hn::Set(d, static_cast<std::uint8_t>(filter));
    return hn::VecFromMask(d, hn::Eq(hn::LoadU(d, filters), number));
  };
  // With zeros for the neighbours that they do not use, None, Sub and Up are cases of Paeth.
  const Column uses_corner = rows_of(PngFilter::kPaeth);
  const Column uses_left = hn::Or(uses_corner, rows_of(PngFilter::kSub));
  const Column uses_up = hn::Or(uses_corner, rows_of(PngFilter::kUp));
  const Column averages = rows_of(PngFilter::kAverage);
  const Column odd_bit = hn::Set(d, 1);

  // A block's columns, and what lies above each, after those of the pixel before the block.
  constexpr std::size_t kMostPixelBytes = 8;
  Column columns[kMostPixelBytes + kRows];
  Column ups[kMostPixelBytes + kRows];
  for (std::size_t at = 0; at < pixel; ++at) columns[at] = ups[at] = hn::Zero(d);

  for (std::size_t x = 0; x < stride; x += kRows) {
    Column rows[kRows];
    HWY_UNROLL(16)
    for (std::size_t row = 0; row < kRows; ++row) rows[row] = hn::LoadU(d, band + row * stride + x);
    transpose_block(rows, columns + pixel);
    for (std::size_t at = 0; at < kRows; ++at) {
      const Column left = columns[at];
      const Column ends_above = hn::LoadU(d, above + x + at - (kRows - 1));
      const Column up = hn::CombineShiftRightBytes<kRows - 1>(d, left, ends_above);
      const Column mean = hn::Sub(hn::AverageRound(left, up), hn::And(hn::Xor(left, up), odd_bit));
      const Column base = hn::Add(columns[at + pixel], hn::And(mean, averages));
      columns[at + pixel] = hn::Add(base, paeth(hn::And(left, uses_left), hn::And(up, uses_up),
                                                hn::And(ups[at], uses_corner)));
      ups[at + pixel] = up;
    }
    transpose_block(columns + pixel, rows);
    HWY_UNROLL(16)
    for (std::size_t row = 0; row < kRows; ++row) hn::StoreU(rows[row], d, band + row * stride + x);
    for (std::size_t at = 0; at < pixel; ++at) {
      columns[at] = columns[at + kRows];
      ups[at] = ups[at + kRows];
    }
  }
}

#endif

}  // namespace unfilter

/// `stride` is a multiple of 16. `above` has that many bytes, and 16 more before it.
void unfilter_band(const std::uint8_t* filters, const std::uint8_t* above, std::uint8_t* band,
                   std::size_t stride, std::size_t pixel_bytes) {
  unfilter::run(filters, above, band, stride, pixel_bytes);
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(unfilter_band);

namespace {

/// An odd number of vectors, so that a block's rows do not compete for one set of the cache.
std::size_t band_stride_for(const Unfilterer::Rows& rows) {
  constexpr std::size_t kRows = Unfilterer::kBandRows;
  const std::size_t bytes = rows.bytes + (kRows - 1) * rows.pixel_bytes;
  return ((bytes + kRows - 1) / kRows | 1U) * kRows;
}

}  // namespace

std::size_t Unfilterer::memory_needed(const Rows& rows) {
  return kBandRows + (1 + kBandRows) * band_stride_for(rows);
}

Unfilterer::Unfilterer(const Rows& rows, std::uint8_t* memory)
    : unread_(rows),
      band_stride_(band_stride_for(rows)),
      above_(memory + kBandRows),
      band_(above_ + band_stride_) {
  std::memset(memory, 0, memory_needed(rows));
}

const std::uint8_t* Unfilterer::next_row() {
  if (rows_given_ == kBandRows) next_band();
  return row_in_band(rows_given_++);
}

std::uint8_t* Unfilterer::row_in_band(std::size_t row) const {
  return band_ + row * (band_stride_ + unread_.pixel_bytes);
}

void Unfilterer::next_band() {
  const std::size_t count = std::min(unread_.count, kBandRows);
  const std::size_t bytes = unread_.bytes;
  std::memcpy(above_, row_in_band(kBandRows - 1), bytes);
  std::array<std::uint8_t, kBandRows> filters = {};
  bool looks_left = false;
  for (std::size_t row = 0; row < count; ++row) {
    const std::uint8_t* stored = unread_.first + row * unread_.stride;
    filters[row] = *stored;
    looks_left |= PngFilter{*stored} != PngFilter::kNone && PngFilter{*stored} != PngFilter::kUp;
    std::memcpy(row_in_band(row), stored + 1, bytes);
  }
  unread_.first += count * unread_.stride;
  unread_.count -= count;
  rows_given_ = 0;

  if (looks_left) {
    HWY_DYNAMIC_DISPATCH(unfilter_band)
    (filters.data(), above_, band_, band_stride_, unread_.pixel_bytes);
    return;
  }
  // Masks and palettes seldom have other filters than these two, which need no wavefront.
  for (std::size_t row = 0; row < count; ++row) {
    if (PngFilter{filters[row]} == PngFilter::kNone) continue;
    const std::uint8_t* up = row == 0 ? above_ : row_in_band(row - 1);
    std::uint8_t* line = row_in_band(row);
    for (std::size_t x = 0; x < bytes; ++x) line[x] += up[x];
  }
}

}  // namespace feedline
#endif
