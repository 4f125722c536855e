// The inverse transform gives each block a lane, so that it needs no branch on which blocks have
// coefficients. Prediction holds each block in one vector, and has its modes as tables of shuffles.
#include "codecs/webp/reconstruct.h"

#include <cstdlib>

#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codecs/webp/reconstruct.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "codecs/webp/transpose-inl.h"

#ifndef FEEDLINE_CODECS_WEBP_RECONSTRUCT_ONCE
#define FEEDLINE_CODECS_WEBP_RECONSTRUCT_ONCE
namespace feedline::webp {
namespace {

using PixelBlock = Reconstructor::Block;

/// What each block's prediction is raised by, and then lowered by. One of the two is zero.
struct Residue {
  std::array<PixelBlock, Coefficients::kStride> gains;
  std::array<PixelBlock, Coefficients::kStride> losses;
};

// The two passes enlarge a block's sum of magnitudes by at most 1.71, so these keep to 16 bits.
constexpr int kLargestDc = 4096;
constexpr int kLargestAcSum = 12000;

/// A block's border is a vector: from 0 to 3 the pixels to its left, going up, at 4 the corner, and
/// from 5 to 12 those above and above right. A mode names three of them for each pixel, which is
/// then (first + 2 * middle + last) / 4, or for true motion first - middle + last.
struct ModeShuffles {
  PixelBlock first;
  PixelBlock middle;
  PixelBlock last;
  PixelBlock is_true_motion;
  PixelBlock is_mean;
};

constexpr std::array<int, 3> border_taps(BlockMode mode, int y, int x) {
  const auto three_around = [](int at) {
    return std::array{at > 0 ? at - 1 : 0, at, at < 12 ? at + 1 : 12};
  };
  const auto two_from = [](int at) { return std::array{at, at + 1, at}; };
  switch (mode) {
    case BlockMode::kMean: return {y % 2 == 0 ? x : 5 + x, 0, 0};  // All eight in each half.
    case BlockMode::kTrueMotion: return {5 + x, 4, 3 - y};
    case BlockMode::kVertical: return three_around(5 + x);
    case BlockMode::kHorizontal: return three_around(3 - y);
    case BlockMode::kDownRight: return three_around(4 + x - y);
    case BlockMode::kDownLeft: return three_around(6 + x + y);
    case BlockMode::kVerticalRight:
      if (x == 0 && y >= 2) return three_around(5 - y);
      return y % 2 == 0 ? two_from(4 + x - y / 2) : three_around(4 + x - y / 2);
    case BlockMode::kVerticalLeft:
      if (x == 3 && y >= 2) return three_around(8 + y);
      return y % 2 == 0 ? two_from(5 + x + y / 2) : three_around(6 + x + y / 2);
    case BlockMode::kHorizontalDown:
      if (y == 0 && x >= 2) return three_around(3 + x);
      return x % 2 == 0 ? two_from(3 - y + x / 2) : three_around(4 - y + x / 2);
    case BlockMode::kHorizontalUp:
      if (y + x / 2 >= 3) return {0, 0, 0};
      return x % 2 == 0 ? two_from(2 - y - x / 2) : three_around(2 - y - x / 2);
  }
  return {};
}

constexpr std::array<ModeShuffles, kBlockModes> kModeShuffles = [] {
  std::array<ModeShuffles, kBlockModes> modes = {};
  for (int number = 0; number < kBlockModes; ++number) {
    const auto mode = static_cast<BlockMode>(number);
    for (int at = 0; at < 16; ++at) {
      const auto [first, middle, last] = border_taps(mode, at / 4, at % 4);
      modes[number].first.pixels[at] = first;
      modes[number].middle.pixels[at] = middle;
      modes[number].last.pixels[at] = last;
      modes[number].is_true_motion.pixels[at] = mode == BlockMode::kTrueMotion ? 255 : 0;
      modes[number].is_mean.pixels[at] = mode == BlockMode::kMean ? 255 : 0;
    }
  }
  return modes;
}();

/// The inverse Walsh-Hadamard transform of the luma DCs' block. False if a result is too large.
[[maybe_unused]] bool spread_luma_dcs(const Coefficients& coefficients, QuantizerSteps steps,
                                      std::int16_t* dcs) {
  std::array<int, 16> sums;
  for (int at = 0; at < 16; ++at) {
    const int coded = coefficients.values[at * Coefficients::kStride + kLumaDcsBlock];
    sums[at] = (coded & 0x7FFF) * (at == 0 ? steps.dc : steps.ac) * (1 - 2 * (coded >> 15));
  }
  const auto transform = [](int& a, int& b, int& c, int& d) {
    const int outer = a + d;
    const int inner = b + c;
    const int outer_gap = a - d;
    const int inner_gap = b - c;
    a = outer + inner;
    b = outer_gap + inner_gap;
    c = outer - inner;
    d = outer_gap - inner_gap;
  };
  bool fits = true;
  for (const int sum : sums) fits &= std::abs(sum) <= INT16_MAX;
  for (int x = 0; x < 4; ++x) transform(sums[x], sums[4 + x], sums[8 + x], sums[12 + x]);
  for (int y = 0; y < 16; y += 4) transform(sums[y], sums[y + 1], sums[y + 2], sums[y + 3]);
  for (int at = 0; at < 16; ++at) {
    const int dc = (sums[at] + 3) >> 3;
    fits &= std::abs(dc) <= kLargestDc;
    dcs[at] = static_cast<std::int16_t>(dc);
  }
  return fits;
}

}  // namespace
}  // namespace feedline::webp
#endif

HWY_BEFORE_NAMESPACE();
namespace feedline::webp::HWY_NAMESPACE {

bool has_vectors() {
  return HWY_TARGET != HWY_SCALAR;
}

#if HWY_TARGET == HWY_SCALAR

bool reconstruct(Reconstructor::Neighbours& /*neighbours*/, int /*row*/, int /*column*/,
                 const Segment& /*segment*/, Macroblock& /*macroblock*/,
                 const Coefficients& /*coefficients*/, const YuvPlanes& /*planes*/) {
  return false;
}

#else

template <typename V>
HWY_INLINE void inverse_dct(V& a, V& b, V& c, V& d) {
  // sqrt(2) times the cosine and the sine of pi / 8, less 1, with 16 fractional bits.
  const V cosine = hn::Set(hn::DFromV<V>(), 20091);
  const V sine = hn::Set(hn::DFromV<V>(), 35468 - 65536);
  const V sum = hn::Add(a, c);
  const V gap = hn::Sub(a, c);
  const V outer = hn::Add(hn::Add(b, d), hn::Add(hn::MulHigh(b, cosine), hn::MulHigh(d, sine)));
  const V inner = hn::Add(hn::Sub(b, d), hn::Sub(hn::MulHigh(b, sine), hn::MulHigh(d, cosine)));
  a = hn::Add(sum, outer);
  b = hn::Add(gap, inner);
  c = hn::Sub(gap, inner);
  d = hn::Sub(sum, outer);
}

/// `pairs` has two pixels of a block in each lane.
template <typename D>
HWY_INLINE void store_blocks(D d, hn::Vec<D> (&pairs)[8], PixelBlock* blocks) {
  transpose_lanes(d, pairs);
  const hn::Repartition<std::uint8_t, D> bytes;
  HWY_UNROLL(8)
  for (int at = 0; at < 8; ++at) {
    const auto pixels = hn::BitCast(bytes, pairs[at]);
    if constexpr (hn::MaxLanes(D()) == 8) {
      hn::Store(pixels, D8(), blocks[at].pixels.data());
    } else {
      hn::Store(hn::LowerHalf(D8(), pixels), D8(), blocks[at].pixels.data());
      hn::Store(hn::UpperHalf(D8(), pixels), D8(), blocks[at + 8].pixels.data());
    }
  }
}

/// The residue of a vector's worth of blocks from `first` on. `dcs`, if given, are those blocks'
/// first coefficients. False if any coefficients are too large.
template <typename D>
HWY_INLINE bool transform_blocks(D d, const Coefficients& coefficients, int first,
                                 QuantizerSteps steps, const std::int16_t* dcs, Residue& residue) {
  using V = hn::Vec<D>;
  const auto* coded = reinterpret_cast<const std::int16_t*>(&coefficients.values[first]);
  V values[16];
  V dc_level = hn::Zero(d);
  V ac_levels = hn::Zero(d);
  HWY_UNROLL(16)
  for (int at = 0; at < 16; ++at) {
    const V both = hn::Load(d, coded + at * Coefficients::kStride);
    const V magnitude = hn::And(both, hn::Set(d, 0x7FFF));
    const V step = hn::Set(d, at == 0 ? steps.dc : steps.ac);
    // With the lowest bit set, the sign's mask is 1 or -1.
    values[at] = hn::Mul(hn::Mul(magnitude, step), hn::Or(hn::ShiftRight<15>(both), hn::Set(d, 1)));
    V& levels = at == 0 ? dc_level : ac_levels;
    levels = hn::Add(levels, magnitude);
  }
  const auto is_too_large = hn::Or(hn::Gt(dc_level, hn::Set(d, kLargestDc / steps.dc)),
                                   hn::Gt(ac_levels, hn::Set(d, kLargestAcSum / steps.ac)));
  if (dcs != nullptr) values[0] = hn::LoadU(d, dcs);
  values[0] = hn::Add(values[0], hn::Set(d, 4));  // It rounds every pixel.

  HWY_UNROLL(4)
  for (int x = 0; x < 4; ++x) inverse_dct(values[x], values[4 + x], values[8 + x], values[12 + x]);
  HWY_UNROLL(4)
  for (int y = 0; y < 16; y += 4) {
    inverse_dct(values[y], values[y + 1], values[y + 2], values[y + 3]);
  }

  const auto to_byte = [d](V value)
                           HWY_ATTR { return hn::Clamp(value, hn::Zero(d), hn::Set(d, 255)); };
  V gains[8];
  V losses[8];
  HWY_UNROLL(8)
  for (int at = 0; at < 8; ++at) {
    const V even = hn::ShiftRight<3>(values[2 * at]);
    const V odd = hn::ShiftRight<3>(values[2 * at + 1]);
    gains[at] = hn::Or(to_byte(even), hn::ShiftLeft<8>(to_byte(odd)));
    losses[at] = hn::Or(to_byte(hn::Neg(even)), hn::ShiftLeft<8>(to_byte(hn::Neg(odd))));
  }
  store_blocks(d, gains, &residue.gains[first]);
  store_blocks(d, losses, &residue.losses[first]);
  return hn::AllFalse(d, is_too_large);
}

HWY_INLINE bool find_residue(const Segment& segment, Macroblock& macroblock,
                             const Coefficients& coefficients, Residue& residue) {
  bool fits = true;
  std::array<std::int16_t, 16> dcs;
  const bool has_dcs = !macroblock.is_split && !macroblock.is_skipped;
  if (has_dcs) {
    fits = spread_luma_dcs(coefficients, segment.luma_dcs, dcs.data());
    macroblock.has_residue |= dcs != decltype(dcs){};
  }
  if (!macroblock.has_residue) {
    residue = {};
    return fits;
  }
  const hn::CappedTag<std::int16_t, 16> d;
  for (std::size_t first = 0; first < kFirstChromaBlock; first += hn::Lanes(d)) {
    const std::int16_t* own_dcs = has_dcs ? &dcs[first] : nullptr;
    fits &= transform_blocks(d, coefficients, first, segment.luma, own_dcs, residue);
  }
  const hn::Full128<std::int16_t> eight;
  return transform_blocks(eight, coefficients, kFirstChromaBlock, segment.chroma, nullptr,
                          residue) &&
         fits;
}

HWY_INLINE V8 load(const PixelBlock& block) {
  return hn::Load(D8(), block.pixels.data());
}

/// An index of kNone gives zero.
constexpr std::uint8_t kNone = 0x80;
HWY_INLINE V8 pick(V8 pixels, const PixelBlock& indices) {
  return hn::TableLookupBytesOr0(pixels, load(indices));
}

/// The indices that take four pixels, `step` apart, to consecutive places.
constexpr PixelBlock moving_four(int from, int step, int to) {
  PixelBlock indices = {};
  indices.pixels.fill(kNone);
  for (int at = 0; at < 4; ++at) indices.pixels[to + at] = from + step * at;
  return indices;
}

HWY_INLINE V8 true_motion(V8 above, V8 corner, V8 left) {
  return hn::SaturatedSub(hn::SaturatedAdd(above, hn::SaturatedSub(left, corner)),
                          hn::SaturatedSub(corner, left));
}

HWY_INLINE V8 add_residue(V8 prediction, const Residue& residue, int block) {
  return hn::SaturatedSub(hn::SaturatedAdd(prediction, load(residue.gains[block])),
                          load(residue.losses[block]));
}

/// From the four blocks around it.
HWY_INLINE V8 predict_block(BlockMode mode, V8 left, V8 corner, V8 above, V8 above_right) {
  static constexpr PixelBlock kLeft = moving_four(15, -4, 0);
  static constexpr PixelBlock kAbove = moving_four(12, 1, 5);
  static constexpr PixelBlock kAboveRight = moving_four(12, 1, 9);
  const V8 corner_pixel = hn::ShiftLeftBytes<4>(D8(), hn::ShiftRightBytes<15>(D8(), corner));
  const V8 border = hn::Or(pick(left, kLeft), hn::Or(hn::Or(corner_pixel, pick(above, kAbove)),
                                                     pick(above_right, kAboveRight)));

  const ModeShuffles& shuffles = kModeShuffles[static_cast<int>(mode)];
  const V8 first = pick(border, shuffles.first);
  const V8 middle = pick(border, shuffles.middle);
  const V8 last = pick(border, shuffles.last);
  const V8 rounded_up = hn::And(hn::Xor(first, last), hn::Set(D8(), 1));
  const V8 smooth = hn::AverageRound(hn::Sub(hn::AverageRound(first, last), rounded_up), middle);
  const auto sums = hn::Add(hn::SumsOf8(first), hn::Set(hn::Full128<std::uint64_t>(), 4));
  const V8 mean = hn::TableLookupBytes(hn::BitCast(D8(), hn::ShiftRight<3>(sums)), hn::Zero(D8()));
  const V8 other =
      hn::IfVecThenElse(load(shuffles.is_true_motion), true_motion(first, middle, last), smooth);
  return hn::IfVecThenElse(load(shuffles.is_mean), mean, other);
}

/// Writes four blocks side by side, of which the last two go to `second_half`.
HWY_INLINE void write_blocks(const V8* blocks, std::uint8_t* first_half, std::uint8_t* second_half,
                             std::ptrdiff_t stride) {
  const hn::Full128<std::uint32_t> d;
  hn::Vec<decltype(d)> rows[4];
  HWY_UNROLL(4)
  for (int at = 0; at < 4; ++at) rows[at] = hn::BitCast(d, blocks[at]);
  transpose_lanes(d, rows);
  HWY_UNROLL(4)
  for (int y = 0; y < 4; ++y) {
    store_halves(hn::BitCast(D8(), rows[y]), first_half + y * stride, second_half + y * stride);
  }
}

/// One plane's neighbours of a macroblock.
struct Border {
  const PixelBlock* above;
  const PixelBlock* left;
  const PixelBlock& corner;
  bool has_above;
  bool has_left;
};

HWY_INLINE void predict_split(const Macroblock& macroblock, const Border& border, V8 above_right,
                              const Residue& residue, V8* blocks) {
  V8 above[5] = {load(border.above[0]), load(border.above[1]), load(border.above[2]),
                 load(border.above[3]), above_right};  // Every row takes the last as it is.
  for (int y = 0; y < 4; ++y) {
    V8 corner = load(y == 0 ? border.corner : border.left[y - 1]);
    V8 block = load(border.left[y]);
    HWY_UNROLL(4)
    for (int x = 0; x < 4; ++x) {
      const int at = 4 * y + x;
      block = predict_block(macroblock.luma_modes[at], block, corner, above[x], above[x + 1]);
      corner = above[x];
      blocks[at] = above[x] = block = add_residue(block, residue, at);
    }
  }
}

/// A square of blocks with one mode. Each of the four modes is a case of true motion.
template <int kSide>
HWY_INLINE void predict_whole(BlockMode mode, const Border& border, const Residue& residue,
                              int first_block, V8* blocks) {
  static constexpr PixelBlock kLastRow = {
      {12, 13, 14, 15, 12, 13, 14, 15, 12, 13, 14, 15, 12, 13, 14, 15}};
  static constexpr PixelBlock kLastColumn = {
      {3, 3, 3, 3, 7, 7, 7, 7, 11, 11, 11, 11, 15, 15, 15, 15}};
  const hn::Full128<std::uint64_t> d64;
  V8 above[kSide];
  V8 left[kSide];
  auto above_sums = hn::Zero(d64);
  auto left_sums = hn::Zero(d64);
  HWY_UNROLL(4)
  for (int at = 0; at < kSide; ++at) {
    above[at] = pick(load(border.above[at]), kLastRow);
    left[at] = pick(load(border.left[at]), kLastColumn);
    above_sums = hn::Add(above_sums, hn::SumsOf8(above[at]));
    left_sums = hn::Add(left_sums, hn::SumsOf8(left[at]));
  }
  // At the picture's edge, one side counts twice. Every pixel is in the sums four times.
  const auto sums =
      hn::Add(border.has_above ? above_sums : left_sums, border.has_left ? left_sums : above_sums);
  const std::uint64_t total = hn::GetLane(hn::SumOfLanes(d64, sums));
  const int mean = border.has_above || border.has_left ? (total + 16 * kSide) / (32 * kSide) : 128;

  const auto all_if = [](bool is_so) HWY_ATTR { return hn::Set(D8(), is_so ? 255 : 0); };
  const V8 uses_corner = all_if(mode == BlockMode::kTrueMotion);
  const V8 uses_above = hn::Or(uses_corner, all_if(mode == BlockMode::kVertical));
  const V8 uses_left = hn::Or(uses_corner, all_if(mode == BlockMode::kHorizontal));
  const V8 base = hn::And(hn::Set(D8(), mean), all_if(mode == BlockMode::kMean));
  const V8 corner = hn::And(hn::Set(D8(), border.corner.pixels.back()), uses_corner);
  for (int y = 0; y < kSide; ++y) {
    HWY_UNROLL(4)
    for (int x = 0; x < kSide; ++x) {
      const V8 prediction = true_motion(hn::Or(hn::And(above[x], uses_above), base), corner,
                                        hn::And(left[y], uses_left));
      blocks[kSide * y + x] = add_residue(prediction, residue, first_block + kSide * y + x);
    }
  }
}

/// Keeps a square's last row and column of blocks for the macroblocks below and to the right.
template <int kSide>
HWY_INLINE void keep_sides(const V8* blocks, PixelBlock* bottom, PixelBlock* right) {
  HWY_UNROLL(4)
  for (int at = 0; at < kSide; ++at) {
    hn::Store(blocks[kSide * (kSide - 1) + at], D8(), bottom[at].pixels.data());
    hn::Store(blocks[kSide * at + kSide - 1], D8(), right[at].pixels.data());
  }
}

bool reconstruct(Reconstructor::Neighbours& neighbours, int row, int column, const Segment& segment,
                 Macroblock& macroblock, const Coefficients& coefficients,
                 const YuvPlanes& planes) {
  Residue residue;
  if (!find_residue(segment, macroblock, coefficients, residue)) return false;

  Reconstructor::Side& above = neighbours.above[column];
  Reconstructor::Side& left = neighbours.left;
  const auto border = [&](int first, int side) {
    return Border{&above[first], &left[first], neighbours.above_left[first + side - 1], row > 0,
                  column > 0};
  };
  V8 luma[16];
  if (macroblock.is_split) {
    const bool is_last = column + 1 == static_cast<int>(neighbours.above.size());
    const V8 above_right =
        is_last ? hn::Set(D8(), above[3].pixels.back()) : load(neighbours.above[column + 1][0]);
    predict_split(macroblock, border(0, 4), above_right, residue, luma);
  } else {
    predict_whole<4>(macroblock.luma_modes[0], border(0, 4), residue, 0, luma);
  }
  V8 chroma[2][4];
  for (int plane = 0; plane < 2; ++plane) {
    predict_whole<2>(macroblock.chroma_mode, border(4 + 2 * plane, 2), residue,
                     kFirstChromaBlock + 4 * plane, chroma[plane]);
  }

  neighbours.above_left = above;
  keep_sides<4>(luma, above.data(), left.data());
  keep_sides<2>(chroma[0], &above[4], &left[4]);
  keep_sides<2>(chroma[1], &above[6], &left[6]);

  const YuvPlanes out = planes.at_macroblock(row, column);
  for (int y = 0; y < 4; ++y) {
    std::uint8_t* line = out.luma + 4 * y * out.stride;
    write_blocks(&luma[4 * y], line, line + 8, out.stride);
  }
  for (int y = 0; y < 2; ++y) {
    const V8 both[4] = {chroma[0][2 * y], chroma[0][2 * y + 1], chroma[1][2 * y],
                        chroma[1][2 * y + 1]};
    const std::ptrdiff_t down = 4 * y * out.stride;
    write_blocks(both, out.chroma[0] + down, out.chroma[1] + down, out.stride);
  }
  return true;
}

#endif

}  // namespace feedline::webp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline::webp {

HWY_EXPORT(has_vectors);
HWY_EXPORT(reconstruct);

namespace {

constexpr std::uint8_t kLevelAbovePicture = 127;
constexpr std::uint8_t kLevelLeftOfPicture = 129;

Reconstructor::Side flat_side(std::uint8_t level) {
  Reconstructor::Side side;
  for (PixelBlock& block : side) block.pixels.fill(level);
  return side;
}

}  // namespace

bool Reconstructor::is_supported() {
  return HWY_DYNAMIC_DISPATCH(has_vectors)();
}

Reconstructor::Reconstructor(int columns) {
  neighbours_.above.assign(columns, flat_side(kLevelAbovePicture));
}

bool Reconstructor::add(int row, int column, const Segment& segment, Macroblock& macroblock,
                        const Coefficients& coefficients, const YuvPlanes& planes) {
  if (column == 0) {
    neighbours_.left = flat_side(kLevelLeftOfPicture);
    neighbours_.above_left = flat_side(row == 0 ? kLevelAbovePicture : kLevelLeftOfPicture);
  }
  return HWY_DYNAMIC_DISPATCH(reconstruct)(neighbours_, row, column, segment, macroblock,
                                           coefficients, planes);
}

}  // namespace feedline::webp
#endif
