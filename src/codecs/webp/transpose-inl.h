// Moving pixels between rows and vectors of 16. Included once for each instruction set.
#if defined(FEEDLINE_CODECS_WEBP_TRANSPOSE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FEEDLINE_CODECS_WEBP_TRANSPOSE_INL_H
#undef FEEDLINE_CODECS_WEBP_TRANSPOSE_INL_H
#else
#define FEEDLINE_CODECS_WEBP_TRANSPOSE_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace feedline::webp::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

#if HWY_TARGET != HWY_SCALAR

using D8 = hn::Full128<std::uint8_t>;
using V8 = hn::Vec<D8>;

/// Interleaves the first half of the vectors with the second, within each 128 bits. If a lane's
/// address is its vector's number and then its own, that rotates the address left by a bit.
template <int kTimes, typename D, std::size_t kCount>
HWY_INLINE void riffle(D d, hn::Vec<D> (&vectors)[kCount]) {
  hn::Vec<D> mixed[kCount];
  HWY_UNROLL(4)
  for (std::size_t at = 0; at < kCount / 2; ++at) {
    mixed[2 * at] = hn::InterleaveLower(d, vectors[at], vectors[at + kCount / 2]);
    mixed[2 * at + 1] = hn::InterleaveUpper(d, vectors[at], vectors[at + kCount / 2]);
  }
  HWY_UNROLL(8)
  for (std::size_t at = 0; at < kCount; ++at) vectors[at] = mixed[at];
  if constexpr (kTimes > 1) riffle<kTimes - 1>(d, vectors);
}

/// There are as many vectors, 4 or 8, as there are lanes in 128 bits.
template <typename D, std::size_t kCount>
HWY_INLINE void transpose_lanes(D d, hn::Vec<D> (&vectors)[kCount]) {
  riffle<kCount == 4 ? 2 : 3>(d, vectors);
}

HWY_INLINE V8 load_halves(const std::uint8_t* lower, const std::uint8_t* upper) {
  const hn::Half<D8> half;
  return hn::Combine(D8(), hn::LoadU(half, upper), hn::LoadU(half, lower));
}

HWY_INLINE void store_halves(V8 pixels, std::uint8_t* lower, std::uint8_t* upper) {
  const hn::Half<D8> half;
  hn::StoreU(hn::LowerHalf(half, pixels), half, lower);
  hn::StoreU(hn::UpperHalf(half, pixels), half, upper);
}

#endif

}  // namespace feedline::webp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
