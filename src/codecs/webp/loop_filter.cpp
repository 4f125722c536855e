// VP8's normal loop filter. A vector holds a line of 16 pixels along an edge: of luma, or eight of
// each chroma. Each filter takes the four lines on either side of its edge.
#include "codecs/webp/loop_filter.h"

#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codecs/webp/loop_filter.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "codecs/webp/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::webp::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR  // Never called: see Reconstructor::is_supported().

void filter_macroblocks(const FrameHeader& /*header*/, std::span<const Macroblock> /*macroblocks*/,
                        int /*row*/, const YuvPlanes& /*planes*/) {}

#else

using SignedD8 = hn::RebindToSigned<D8>;
using SignedV8 = hn::Vec<SignedD8>;

struct LimitVectors {
  V8 outer_edge;
  V8 inner_edge;
  V8 interior;
  V8 high_variance;
};

/// The lanes that an edge's filter changes, and those where it changes only the nearest pixels.
struct EdgeMasks {
  SignedV8 is_filtered;
  SignedV8 is_calm;
};

HWY_INLINE V8 distance(V8 a, V8 b) {
  return hn::Or(hn::SaturatedSub(a, b), hn::SaturatedSub(b, a));
}

/// `lines` points to the first line after the edge, here and below.
HWY_INLINE EdgeMasks judge_edge(const V8* lines, V8 edge_limit, const LimitVectors& limits) {
  const auto step = [lines](int at) HWY_ATTR { return distance(lines[at], lines[at + 1]); };
  const auto where_zero = [](V8 excess) HWY_ATTR {
    return hn::BitCast(SignedD8(), hn::VecFromMask(D8(), hn::Eq(excess, hn::Zero(D8()))));
  };
  const V8 near = hn::Max(step(-2), step(0));
  const V8 most = hn::Max(hn::Max(hn::Max(step(-4), step(-3)), hn::Max(step(1), step(2))), near);
  const V8 across = hn::SaturatedAdd(hn::SaturatedAdd(step(-1), step(-1)),
                                     hn::ShiftRight<1>(distance(lines[-2], lines[1])));
  return {where_zero(hn::Or(hn::SaturatedSub(most, limits.interior),
                            hn::SaturatedSub(across, edge_limit))),
          where_zero(hn::SaturatedSub(near, limits.high_variance))};
}

HWY_INLINE SignedV8 centred(V8 pixels) {
  return hn::BitCast(SignedD8(), hn::Xor(pixels, hn::Set(D8(), 128)));
}

/// `outer` plus three times the step across the edge.
HWY_INLINE SignedV8 find_jump(const V8* lines, SignedV8 outer) {
  const SignedV8 step = hn::SaturatedSub(centred(lines[0]), centred(lines[-1]));
  return hn::SaturatedAdd(hn::SaturatedAdd(hn::SaturatedAdd(outer, step), step), step);
}

/// Moves the two lines that are `depth` from the edge towards each other.
HWY_INLINE void draw_together(V8* lines, int depth, SignedV8 rise_before, SignedV8 fall_after) {
  const auto to_pixels = [](SignedV8 levels) HWY_ATTR {
    return hn::Xor(hn::BitCast(D8(), levels), hn::Set(D8(), 128));
  };
  lines[-1 - depth] = to_pixels(hn::SaturatedAdd(centred(lines[-1 - depth]), rise_before));
  lines[depth] = to_pixels(hn::SaturatedSub(centred(lines[depth]), fall_after));
}

HWY_INLINE SignedV8 eighth(SignedV8 jump, std::int8_t rounding) {
  return hn::ShiftRight<3>(hn::SaturatedAdd(jump, hn::Set(SignedD8(), rounding)));
}

HWY_INLINE void filter_inner_edge(V8* lines, const LimitVectors& limits) {
  const auto [is_filtered, is_calm] = judge_edge(lines, limits.inner_edge, limits);
  const SignedV8 outer = hn::SaturatedSub(centred(lines[-2]), centred(lines[1]));
  const SignedV8 jump = hn::And(find_jump(lines, hn::AndNot(is_calm, outer)), is_filtered);
  const SignedV8 fall = eighth(jump, 4);
  draw_together(lines, 0, eighth(jump, 3), fall);
  // Half of it, rounded up, by an average with zero.
  const V8 raised = hn::Xor(hn::BitCast(D8(), fall), hn::Set(D8(), 128));
  const SignedV8 half = hn::And(centred(hn::AverageRound(raised, hn::Set(D8(), 128))), is_calm);
  draw_together(lines, 1, half, half);
}

/// Between two macroblocks.
HWY_INLINE void filter_outer_edge(V8* lines, const LimitVectors& limits) {
  const auto [is_filtered, is_calm] = judge_edge(lines, limits.outer_edge, limits);
  const SignedV8 outer = hn::SaturatedSub(centred(lines[-2]), centred(lines[1]));
  const SignedV8 jump = hn::And(find_jump(lines, outer), is_filtered);

  // Where it is calm, three lines move by 27, 18 and 9 in 128 of the jump. That takes 16 bits.
  const hn::Full128<std::int16_t> d16;
  const auto pairs = hn::BitCast(d16, hn::And(jump, is_calm));
  const auto even = hn::Mul(hn::ShiftRight<8>(hn::ShiftLeft<8>(pairs)), hn::Set(d16, 9));
  const auto odd = hn::Mul(hn::ShiftRight<8>(pairs), hn::Set(d16, 9));
  auto even_sum = hn::Set(d16, 63);
  auto odd_sum = even_sum;
  HWY_UNROLL(3)
  for (int depth = 2; depth >= 0; --depth) {
    even_sum = hn::Add(even_sum, even);
    odd_sum = hn::Add(odd_sum, odd);
    const SignedV8 move = hn::OddEven(hn::BitCast(SignedD8(), hn::Add(odd_sum, odd_sum)),
                                      hn::BitCast(SignedD8(), hn::ShiftRight<7>(even_sum)));
    const SignedV8 sharp = depth == 0 ? hn::AndNot(is_calm, jump) : hn::Zero(SignedD8());
    draw_together(lines, depth, depth == 0 ? hn::Or(move, eighth(sharp, 3)) : move,
                  depth == 0 ? hn::Or(move, eighth(sharp, 4)) : move);
  }
}

/// A macroblock's luma if `kSide` is 16, or both its chromas if it is 8.
template <int kSide>
class FilteredSquare {
 public:
  HWY_INLINE explicit FilteredSquare(const YuvPlanes& corner)
      : first_(kSide == 16 ? corner.luma : corner.chroma[0]),
        second_(kSide == 16 ? corner.luma + 8 * corner.stride : corner.chroma[1]),
        stride_(corner.stride) {}

  HWY_INLINE void filter_columns(bool has_outer, bool has_inner, const LimitVectors& limits) const {
    V8 lines[8 + kSide];
    V8* own = lines + 8;
    load_columns(0, own);
    if (has_outer) {
      load_columns(-8, lines);
      filter_outer_edge(own, limits);
      store_columns(lines, -8);
    }
    if (has_inner) {
      if constexpr (kSide == 16) load_columns(8, own + 8);
      HWY_UNROLL(3)
      for (int edge = 4; edge < kSide; edge += 4) filter_inner_edge(own + edge, limits);
      if constexpr (kSide == 16) store_columns(own + 8, 8);
    }
    store_columns(own, 0);
  }

  HWY_INLINE void filter_rows(bool has_outer, bool has_inner, const LimitVectors& limits) const {
    V8 lines[4 + kSide];
    V8* own = lines + 4;
    load_rows<0, 4>(own);
    if (has_outer) {
      load_rows<-4, 0>(own);
      filter_outer_edge(own, limits);
      store_rows<-3, 0>(own);
    }
    if (has_inner) {
      load_rows<4, kSide>(own);
      HWY_UNROLL(3)
      for (int edge = 4; edge < kSide; edge += 4) filter_inner_edge(own + edge, limits);
      store_rows<4, kSide - 2>(own);
    }
    store_rows<0, 4>(own);
  }

 private:
  /// Of the 16 rows that a column's lanes are.
  HWY_INLINE std::uint8_t* row_of_lane(int lane) const {
    return (lane < 8 ? first_ : second_) + lane % 8 * stride_;
  }

  /// Eight of them, from `x` on.
  HWY_INLINE void load_columns(int x, V8* columns) const {
    const hn::Half<D8> half;
    const auto load_row = [&](int lane) HWY_ATTR {
      return hn::ZeroExtendVector(D8(), hn::LoadU(half, row_of_lane(lane) + x));
    };
    V8 vectors[8];
    HWY_UNROLL(8)
    for (int at = 0; at < 8; ++at) {
      vectors[at] = hn::InterleaveLower(D8(), load_row(at), load_row(at + 8));
    }
    riffle<3>(D8(), vectors);
    HWY_UNROLL(8)
    for (int at = 0; at < 8; ++at) columns[at] = vectors[at];
  }

  HWY_INLINE void store_columns(const V8* columns, int x) const {
    V8 vectors[8];
    HWY_UNROLL(8)
    for (int at = 0; at < 8; ++at) vectors[at] = columns[at];
    riffle<3>(D8(), vectors);
    HWY_UNROLL(8)
    for (int at = 0; at < 8; ++at) {
      store_halves(vectors[at], row_of_lane(2 * at) + x, row_of_lane(2 * at + 1) + x);
    }
  }

  template <int kFirst, int kEnd>
  HWY_INLINE void load_rows(V8* rows) const {
    HWY_UNROLL(16)
    for (int y = kFirst; y < kEnd; ++y) {
      rows[y] = kSide == 16 ? hn::LoadU(D8(), first_ + y * stride_)
                            : load_halves(first_ + y * stride_, second_ + y * stride_);
    }
  }

  template <int kFirst, int kEnd>
  HWY_INLINE void store_rows(const V8* rows) const {
    HWY_UNROLL(16)
    for (int y = kFirst; y < kEnd; ++y) {
      if constexpr (kSide == 16) {
        hn::StoreU(rows[y], D8(), first_ + y * stride_);
      } else {
        store_halves(rows[y], first_ + y * stride_, second_ + y * stride_);
      }
    }
  }

  std::uint8_t* first_;
  std::uint8_t* second_;
  std::ptrdiff_t stride_;
};

void filter_macroblocks(const FrameHeader& header, std::span<const Macroblock> macroblocks, int row,
                        const YuvPlanes& planes) {
  for (std::size_t column = 0; column < macroblocks.size(); ++column) {
    const Macroblock& macroblock = macroblocks[column];
    const FilterLimits own = header.segments[macroblock.segment].filters[macroblock.is_split];
    if (own.edge == 0) continue;
    const LimitVectors limits = {hn::Set(D8(), own.edge + 4), hn::Set(D8(), own.edge),
                                 hn::Set(D8(), own.interior), hn::Set(D8(), own.high_variance)};
    const bool has_inner = macroblock.is_split || macroblock.has_residue;
    const FilteredSquare<16> luma(planes.at_macroblock(row, column));
    const FilteredSquare<8> chroma(planes.at_macroblock(row, column));
    luma.filter_columns(column > 0, has_inner, limits);
    chroma.filter_columns(column > 0, has_inner, limits);
    luma.filter_rows(row > 0, has_inner, limits);
    chroma.filter_rows(row > 0, has_inner, limits);
  }
}

#endif

}  // namespace feedline::webp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline::webp {

HWY_EXPORT(filter_macroblocks);

void filter_row(const FrameHeader& header, std::span<const Macroblock> macroblocks, int row,
                const YuvPlanes& planes) {
  HWY_DYNAMIC_DISPATCH(filter_macroblocks)(header, macroblocks, row, planes);
}

}  // namespace feedline::webp
#endif
