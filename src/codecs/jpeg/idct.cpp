// libjpeg's integer IDCTs round only at the end of each of their two passes. In between they are
// exact, so each pass is a product with an integer matrix, however it is factored. Here it is
// factored for 16-bit multiply-adds, with one block in each 128 bits of a vector and no transpose.
#include "codecs/jpeg/idct.h"

#include <algorithm>
#include <cstring>

#define FEEDLINE_AVX512
#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codecs/jpeg/idct.cpp"
#include <hwy/foreach_target.h>

#include "kernels/fixed_point-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::jpeg::HWY_NAMESPACE {

using Blocks = std::span<const Block* const>;

bool is_vector_target() {
  return HWY_TARGET != HWY_SCALAR;
}

#if HWY_TARGET == HWY_SCALAR

bool transform(Blocks /*blocks*/, const Block& /*quantizers*/, int /*side*/,
               std::int16_t* /*samples*/, std::ptrdiff_t /*stride*/) {
  return false;
}

#else

namespace hn = hwy::HWY_NAMESPACE;
using feedline::HWY_NAMESPACE::add_pair_products;
using feedline::HWY_NAMESPACE::D16;
using feedline::HWY_NAMESPACE::D32;
using feedline::HWY_NAMESPACE::V16;
using feedline::HWY_NAMESPACE::V32;

constexpr std::size_t kBlocksAtOnce = hn::MaxLanes(D16()) / kBlockSide;

/// The weight of each frequency, in kPairedOrder, for the first four outputs.
using Matrix = std::array<std::array<std::int16_t, kBlockSide>, 4>;

template <int kSide>
struct Basis;

/// The last four outputs mirror the first, with the odd frequencies negated.
template <>
struct Basis<8> {
  static constexpr int kBits = 13;
  static constexpr Matrix kWeights = {{{8192, 8192, 10703, 4433, 11363, 9633, 6437, 2260},
                                       {8192, -8192, 4433, -10704, 9633, -2259, -11362, -6436},
                                       {8192, -8192, -4433, 10704, 6437, -11362, 2261, 9633},
                                       {8192, 8192, -10703, -4433, 2260, -6436, 9633, -11363}}};
};

template <>
struct Basis<4> {
  static constexpr int kBits = 14;
  static constexpr Matrix kWeights = {{{16384, 0, 15137, -6270, 20995, 7373, -4926, -4176},
                                       {16384, 0, -15137, 6270, 8697, -17799, 11893, -1730},
                                       {16384, 0, -15137, 6270, -8697, 17799, -11893, 1730},
                                       {16384, 0, 15137, -6270, -20995, -7373, 4926, 4176}}};
};

/// The DC weight is really 32768, which an int16 cannot hold: even_sum() doubles it.
template <>
struct Basis<2> {
  static constexpr int kBits = 15;
  static constexpr Matrix kWeights = {
      {{16384, 0, 0, 0, 29692, -10426, 6967, -5906}, {16384, 0, 0, 0, -29692, 10426, -6967, 5906}}};
};

constexpr int kExtraBits = 2;  // Kept between the passes.
constexpr int kGainBits = 3;   // Of the two passes together.

/// libjpeg-turbo's vector code adds pairs of values in 16 bits, and so differs from ours only if
/// one reaches this between the passes. Those of real pixels stay within about a quarter of it.
constexpr std::int16_t kOverflow = 1 << 14;

/// Weights as vectors, for each pair of frequencies.
template <int kSide>
struct Weights {
  using Line = std::array<std::int16_t, kBlocksAtOnce * kBlockSide>;
  alignas(64) Line down[4][4] = {};  ///< [output][pair]: the same in every column.
  alignas(64) Line across[4] = {};   ///< [pair]: one output in each 32 bits.

  constexpr Weights() {
    for (std::size_t pair = 0; pair < 4; ++pair) {
      for (std::size_t lane = 0; lane < Line().size(); ++lane) {
        const std::size_t frequency = 2 * pair + lane % 2;
        across[pair][lane] = Basis<kSide>::kWeights[lane / 2 % 4][frequency];
        for (std::size_t output = 0; output < 4; ++output) {
          down[output][pair][lane] = Basis<kSide>::kWeights[output][frequency];
        }
      }
    }
  }
};
template <int kSide>
constexpr Weights<kSide> kVectors;

HWY_INLINE V32 weigh(V16 pairs, const Weights<8>::Line& weights) {
  return add_pair_products(hn::Zero(D32()), pairs, hn::Load(D16(), weights.data()));
}

/// The part of a sum that comes from frequencies 0 and 4, with the rounding for a later shift.
template <int kSide, int kShift>
HWY_INLINE V32 even_sum(V16 pairs, const Weights<8>::Line& weights) {
  V32 sum = weigh(pairs, weights);
  if constexpr (kSide == 2) sum = hn::Add(sum, sum);
  return hn::Add(sum, hn::Set(D32(), 1 << (kShift - 1)));
}

template <int kShift>
HWY_INLINE V16 narrow(V32 low, V32 high) {
  return hn::ReorderDemote2To(D16(), hn::ShiftRight<kShift>(low), hn::ShiftRight<kShift>(high));
}

template <typename D = D16>
HWY_INLINE hn::Vec<D> load_line(const Block* const* blocks, std::size_t line) {
  if constexpr (hn::MaxLanes(D()) == kBlockSide) {
    return hn::Load(D(), &blocks[0]->slots[line * kBlockSide]);
  } else {
    using Half = hn::Half<D>;
    return hn::Combine(D(), load_line<Half>(blocks + hn::MaxLanes(Half()) / kBlockSide, line),
                       load_line<Half>(blocks, line));
  }
}

/// The first pass, down four of the columns.
template <int kSide>
HWY_INLINE void transform_columns(const Block* const* blocks, const Block& quantizers,
                                  std::size_t half, V32 (&rows)[kSide]) {
  constexpr int kShift = Basis<kSide>::kBits - kExtraBits;
  V16 pairs[4];
#pragma GCC unroll 4
  for (std::size_t pair = 0; pair < 4; ++pair) {
    const std::size_t line = 2 * pair + half;
    pairs[pair] = hn::Mul(load_line(blocks, line),
                          hn::LoadDup128(D16(), &quantizers.slots[line * kBlockSide]));
  }
  const auto& down = kVectors<kSide>.down;
  constexpr int kEvenPairs = std::max(kSide / 4, 1);  // GCC 14 unrolls no loop that tests a call.
  V32 even[4];
#pragma GCC unroll 2
  for (int row = 0; row < kEvenPairs; ++row) {
    const V32 outer = even_sum<kSide, kShift>(pairs[0], down[row][0]);
    const V32 inner = kSide == 2 ? hn::Zero(D32()) : weigh(pairs[1], down[row][1]);
    even[kSide / 2 - 1 - row] = hn::Sub(outer, inner);
    even[row] = hn::Add(outer, inner);
  }
#pragma GCC unroll 4
  for (int row = 0; row < kSide / 2; ++row) {
    const V32 odd = hn::Add(weigh(pairs[2], down[row][2]), weigh(pairs[3], down[row][3]));
    rows[row] = hn::Add(even[row], odd);
    rows[kSide - 1 - row] = hn::Sub(even[row], odd);
  }
}

/// The second pass, along one row. Each pair of its values is spread over four outputs.
template <int kSide>
HWY_INLINE V16 transform_row(V16 row) {
  constexpr int kShift = Basis<kSide>::kBits + kExtraBits + kGainBits;
  const auto& across = kVectors<kSide>.across;
  const V32 pairs = hn::BitCast(D32(), row);
  const V32 even =
      hn::Add(even_sum<kSide, kShift>(hn::BitCast(D16(), hn::Broadcast<0>(pairs)), across[0]),
              weigh(hn::BitCast(D16(), hn::Broadcast<1>(pairs)), across[1]));
  const V32 odd = hn::Add(weigh(hn::BitCast(D16(), hn::Broadcast<2>(pairs)), across[2]),
                          weigh(hn::BitCast(D16(), hn::Broadcast<3>(pairs)), across[3]));
  const V32 first = hn::Add(even, odd);
  const V16 samples =
      narrow<kShift>(first, kSide == 8 ? hn::Shuffle0123(hn::Sub(even, odd)) : first);
  return hn::Min(hn::Max(samples, hn::Set(D16(), -128)), hn::Set(D16(), 127));
}

template <int kSide>
HWY_INLINE void store_row(V16 row, std::int16_t* samples) {
  if constexpr (kSide == kBlockSide) {
    hn::StoreU(row, D16(), samples);
  } else {
    alignas(64) std::int16_t lanes[kBlocksAtOnce * kBlockSide];
    hn::Store(row, D16(), lanes);
    for (std::size_t block = 0; block < kBlocksAtOnce; ++block) {
      std::memcpy(samples + block * kSide, lanes + block * kBlockSide, kSide * sizeof(*samples));
    }
  }
}

template <int kSide>
bool transform_to(Blocks blocks, const Block& quantizers, std::int16_t* samples,
                  std::ptrdiff_t stride) {
  V16 overflows = hn::Zero(D16());  // In the sign bits.
  for (std::size_t block = 0; block < blocks.size(); block += kBlocksAtOnce) {
    V32 even_columns[kSide];
    V32 odd_columns[kSide];
    transform_columns<kSide>(&blocks[block], quantizers, 0, even_columns);
    transform_columns<kSide>(&blocks[block], quantizers, 1, odd_columns);
#pragma GCC unroll 8
    for (int row = 0; row < kSide; ++row) {
      const V16 between =
          narrow<Basis<kSide>::kBits - kExtraBits>(even_columns[row], odd_columns[row]);
      overflows = hn::Or(overflows, hn::Add(between, hn::Set(D16(), kOverflow)));
      store_row<kSide>(transform_row<kSide>(between), samples + row * stride + block * kSide);
    }
  }
  return hn::AllFalse(D16(), hn::Lt(overflows, hn::Zero(D16())));
}

bool transform(Blocks blocks, const Block& quantizers, int side, std::int16_t* samples,
               std::ptrdiff_t stride) {
  if (side == 8) return transform_to<8>(blocks, quantizers, samples, stride);
  if (side == 4) return transform_to<4>(blocks, quantizers, samples, stride);
  if (side == 2) return transform_to<2>(blocks, quantizers, samples, stride);
  for (const Block* block : blocks) {
    const int mean = (block->slots[0] * quantizers.slots[0] + (1 << (kGainBits - 1))) >> kGainBits;
    if (mean < -512 || mean >= 512) return false;  // libjpeg's table of limits wraps round there.
    *samples++ = static_cast<std::int16_t>(std::clamp(mean, -128, 127));
  }
  return true;
}

#endif

}  // namespace feedline::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline::jpeg {

HWY_EXPORT(is_vector_target);
HWY_EXPORT(transform);

bool has_vector_kernels() {
  return HWY_DYNAMIC_DISPATCH(is_vector_target)();
}

bool transform_blocks(std::span<const Block* const> blocks, const Block& quantizers, int side,
                      std::int16_t* samples, std::ptrdiff_t stride) {
  return HWY_DYNAMIC_DISPATCH(transform)(blocks, quantizers, side, samples, stride);
}

}  // namespace feedline::jpeg
#endif
