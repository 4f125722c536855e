// Vector helpers that the filters share. Included once for each instruction set.
#if defined(FEEDLINE_KERNELS_FIXED_POINT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FEEDLINE_KERNELS_FIXED_POINT_INL_H
#undef FEEDLINE_KERNELS_FIXED_POINT_INL_H
#else
#define FEEDLINE_KERNELS_FIXED_POINT_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// A sum with `shift` fractional bits, rounded to a level.
HWY_INLINE std::uint8_t to_level(std::int32_t sum, int shift) {
  return std::clamp((sum + (1 << (shift - 1))) >> shift, 0, 255);
}

#if HWY_TARGET != HWY_SCALAR

/// Whole vectors. They have 512 bits only in files that define FEEDLINE_AVX512: see simd.h.
using D32 = hn::CappedTag<std::int32_t, 16>;
using D16 = hn::Repartition<std::int16_t, D32>;
using D8 = hn::Repartition<std::uint8_t, D32>;
using V32 = hn::Vec<D32>;
using V16 = hn::Vec<D16>;
using V8 = hn::Vec<D8>;

/// The 16 bytes at each block's start.
template <typename D = D8, typename Offset>
HWY_INLINE hn::Vec<D> load_windows(const std::uint8_t* line, const Offset* starts) {
  if constexpr (hn::MaxLanes(D()) == 16) {
    return hn::LoadU(D(), line + starts[0]);
  } else {
    using Half = hn::Half<D>;
    return hn::Combine(D(), load_windows<Half>(line, starts + hn::MaxLanes(Half()) / 16),
                       load_windows<Half>(line, starts));
  }
}

/// sum[i] + a[2i] * b[2i] + a[2i + 1] * b[2i + 1].
HWY_INLINE V32 add_pair_products(V32 sum, V16 a, V16 b) {
  V32 rest = hn::Zero(D32());
  const V32 first = hn::ReorderWidenMulAccumulate(D32(), a, b, hn::Zero(D32()), rest);
  return hn::Add(sum, hn::RearrangeToOddPlusEven(first, rest));
}

/// Drops the fractional bits, and narrows. Each 128-bit block of the result has that block of `a`
/// and then that of `b`.
HWY_INLINE V16 narrow_sums(V32 a, V32 b, int shift) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  // Intel's cores shift by a vector of counts in one operation, and by a single count in two.
  const V32 shifts = hn::Set(D32(), shift);
  return hn::ReorderDemote2To(D16(), hn::Shr(a, shifts), hn::Shr(b, shifts));
#else
  return hn::ReorderDemote2To(D16(), hn::ShiftRightSame(a, shift), hn::ShiftRightSame(b, shift));
#endif
}

/// Clamps to levels, in the order of narrow_sums(). Highway 1.0.3 lacks this instruction.
HWY_INLINE V8 narrow_to_levels(V16 a, V16 b) {
#if HWY_TARGET == HWY_AVX3
  return V8{_mm512_packus_epi16(a.raw, b.raw)};
#elif HWY_TARGET == HWY_AVX2
  return V8{_mm256_packus_epi16(a.raw, b.raw)};
#else
  const hn::Half<D8> half;
  return hn::Combine(D8(), hn::DemoteTo(half, b), hn::DemoteTo(half, a));
#endif
}

/// The first T of every 128-bit block, then the second of every block, and so on.
template <typename T>
HWY_INLINE V8 transpose_blocks(V8 bytes) {
  constexpr int kBlocks = hn::MaxLanes(D8()) / 16;
  if constexpr (kBlocks == 1) return bytes;
  static constexpr auto kWords = [] {
    constexpr int kWordsOfT = sizeof(T) / 4;
    std::array<std::int32_t, kBlocks* 4> words = {};
    for (int word = 0; word < kBlocks * 4; ++word) {
      const int item = word / kWordsOfT;
      words[word] = item % kBlocks * 4 + item / kBlocks * kWordsOfT + word % kWordsOfT;
    }
    return words;
  }();
  return hn::BitCast(D8(), hn::TableLookupLanes(hn::BitCast(D32(), bytes),
                                                hn::SetTableIndices(D32(), kWords.data())));
}

#endif

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
