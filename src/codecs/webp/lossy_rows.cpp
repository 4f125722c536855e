// A macroblock is predicted from those to its left, above it and above right, so the pixels that
// can be left out are those below the region and far enough to its right. The tokens are one
// stream, and damage shows only as its running out before the last row.
#include "codecs/webp/lossy_rows.h"

#include <algorithm>
#include <new>
#include <vector>

#include "codecs/webp/color.h"
#include "codecs/webp/entropy.h"
#include "codecs/webp/frame_header.h"
#include "codecs/webp/loop_filter.h"
#include "codecs/webp/reconstruct.h"
#include "core/arithmetic.h"
#include "kernels/interleave.h"

namespace feedline::webp {
namespace {

int count_macroblocks(int pixels) {
  return (pixels + 15) / 16;
}

/// How many macroblocks the first `pixels` of a side of `length` depend on. The last one's colour
/// takes the next chroma sample, and the loop filter changes three samples before an edge.
int macroblocks_reached(int pixels, int length) {
  return count_macroblocks(std::min(pixels + 2 * (1 + 3), length));
}

/// Fills `planes` with the frame's first rows and columns of macroblocks, as many as `wanted`.
/// False if the frame is unusual there, or damaged in its first `rows`.
bool decode_corner(FrameHeader& header, const TokenMachine& machine, Size wanted, int rows,
                   const YuvPlanes& planes) {
  const int columns = count_macroblocks(header.size.width);
  std::vector<Macroblock> macroblocks(columns);
  std::vector<EntropyContext> above(columns);
  Reconstructor reconstructor(columns);
  Coefficients coefficients;
  for (int row = 0; row < rows; ++row) {
    read_modes(header, above, macroblocks);
    BoolDecoder& tokens = header.tokens[row % header.token_partitions];
    EntropyContext left;
    const int rows_below = wanted.height - 1 - row;
    const int needed = rows_below < 0 ? 0 : wanted.width + rows_below;
    for (int column = 0; column < columns; ++column) {
      Macroblock& macroblock = macroblocks[column];
      read_coefficients(tokens, machine, above[column], left, macroblock, coefficients);
      if (column < needed && !reconstructor.add(row, column, header.segments[macroblock.segment],
                                                macroblock, coefficients, planes)) {
        return false;
      }
    }
    if (!header.modes.is_sound() || !tokens.is_sound()) return false;
    if (needed > 0) filter_row(header, std::span(macroblocks).first(wanted.width), row, planes);
  }
  return true;
}

/// Room for a line of the region, in bytes or in 16-bit numbers.
std::size_t line_length(Rect region) {
  return round_up(region.width + kLineSlack, kLineSlack);
}

}  // namespace

std::optional<LossyRows> LossyRows::open(Bytes frame, Rect region, bool is_sound,
                                         Scratch<std::uint8_t>& scratch) {
  if (!Reconstructor::is_supported()) return std::nullopt;
  std::optional<FrameHeader> header = read_frame_header(frame);
  const Size reach = {region.top + region.height, region.left + region.width};
  if (!header || reach.height > header->size.height || reach.width > header->size.width) {
    return std::nullopt;
  }
  const Size wanted = {macroblocks_reached(reach.height, header->size.height),
                       macroblocks_reached(reach.width, header->size.width)};

  // An odd number of cache lines, so that a macroblock's rows do not compete for one set.
  const std::size_t stride = round_up(16 * count_macroblocks(header->size.width), 64) | 64U;
  const std::size_t luma_bytes = 16 * stride * wanted.height;
  const std::size_t planes_bytes = luma_bytes + luma_bytes / 2 + kLineSlack;
  // The rows' work takes the machine's place: lines of RGB, and then chroma sums or packed RGB.
  const std::size_t work_bytes = std::max(sizeof(TokenMachine), 7 * line_length(region));
  std::uint8_t* luma = scratch.take(planes_bytes + work_bytes);
  std::uint8_t* work = luma + planes_bytes;
  const YuvPlanes planes = {luma,
                            {luma + luma_bytes, luma + luma_bytes + stride / 2},
                            static_cast<std::ptrdiff_t>(stride)};
  const TokenMachine& machine = *new (work) TokenMachine(header->token_probabilities);
  const int rows = is_sound ? wanted.height : count_macroblocks(header->size.height);
  if (!decode_corner(*header, machine, wanted, rows, planes)) return std::nullopt;
  return LossyRows(planes, header->size, region, work);
}

void LossyRows::read_row(Planes<std::uint8_t> row) {
  auto* sums = reinterpret_cast<std::uint16_t*>(work_ + 3 * line_length(region_));
  convert_row(planes_, size_, {region_.top++, region_.left, 1, region_.width}, sums, row);
}

const std::uint8_t* LossyRows::next_packed_row() {
  const Planes<std::uint8_t> row = {work_, static_cast<std::ptrdiff_t>(line_length(region_)), 3};
  read_row(row);
  std::uint8_t* packed = work_ + 3 * row.stride;
  merge_pixels(row, region_.width, packed);
  return packed;
}

}  // namespace feedline::webp
