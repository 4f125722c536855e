// A pixel's chroma is a blend of the four nearest samples, by 3 to 1 along each axis. A lane of 16
// bits holds two neighbouring pixels, which are worked on apart and need no shuffle.
#include "codecs/webp/color.h"

#include <algorithm>

#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codecs/webp/color.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::webp::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR  // Never called: see Reconstructor::is_supported().

void convert_part(const YuvPlanes& /*planes*/, Size /*size*/, Rect /*part*/,
                  std::uint16_t* /*work*/, Planes<std::uint8_t> /*rgb*/) {}

#else

namespace hn = hwy::HWY_NAMESPACE;
using PairTag = hn::CappedTag<std::uint16_t, 16>;
using Pairs = hn::Vec<PairTag>;

/// The chroma sample that is second nearest to a pixel. It may be one outside the picture.
constexpr int far_sample(int pixel) {
  return pixel / 2 + (pixel % 2 == 0 ? -1 : 1);
}

HWY_INLINE Pairs blend_3_to_1(Pairs near, Pairs far) {
  return hn::Add(hn::Add(near, near), hn::Add(near, far));
}

/// Blends two rows of one chroma plane. sums[0] is for the sample nearest the part's first pixel.
HWY_INLINE void blend_rows(const std::uint8_t* plane, std::ptrdiff_t stride, Size size, Rect part,
                           std::uint16_t* sums) {
  const PairTag d;
  const hn::Rebind<std::uint8_t, PairTag> bytes;
  const std::uint8_t* near = plane + part.top / 2 * stride;
  const std::uint8_t* far =
      plane + std::clamp(far_sample(part.top), 0, (size.height - 1) / 2) * stride;
  const int origin = part.left / 2;
  const int last = (part.left + part.width - 1) / 2;
  for (int x = origin; x <= last; x += hn::Lanes(d)) {
    const Pairs sum = blend_3_to_1(hn::PromoteTo(d, hn::LoadU(bytes, near + x)),
                                   hn::PromoteTo(d, hn::LoadU(bytes, far + x)));
    hn::StoreU(hn::Add(sum, hn::Set(d, 2)), d, sums + (x - origin));  // Four twos round a pixel.
  }
  for (const int x : {origin - 1, last + 1}) {
    const int inside = std::clamp(x, 0, (size.width - 1) / 2);
    sums[x - origin] = 3 * near[inside] + far[inside] + 2;
  }
}

/// Each argument is a level times 256.
HWY_INLINE void to_rgb(Pairs luma, Pairs blue, Pairs red, Pairs* rgb) {
  const PairTag d;
  const auto times = [d](Pairs level, std::uint16_t factor)
                         HWY_ATTR { return hn::MulHigh(level, hn::Set(d, factor)); };
  const auto to_level = [d](Pairs plus, Pairs minus) HWY_ATTR {
    const hn::RebindToSigned<PairTag> with_sign;
    const auto level = hn::BitCast(with_sign, hn::ShiftRight<6>(hn::SaturatedSub(plus, minus)));
    return hn::BitCast(d, hn::Min(level, hn::Set(with_sign, 255)));
  };
  // BT.601, with 14 fractional bits in the factors and 6 in the sums.
  const Pairs grey = times(luma, 19077);
  rgb[0] = to_level(hn::Add(grey, times(red, 26149)), hn::Set(d, 14234));
  rgb[1] = to_level(hn::Add(grey, hn::Set(d, 8708)), hn::Add(times(blue, 6419), times(red, 13320)));
  rgb[2] = to_level(hn::Add(grey, times(blue, 33050)), hn::Set(d, 17685));
}

void convert_part(const YuvPlanes& planes, Size size, Rect part, std::uint16_t* work,
                  Planes<std::uint8_t> rgb) {
  const PairTag d;
  const hn::Repartition<std::uint8_t, PairTag> bytes;
  std::uint16_t* blues = work + kLineSlack / 4;
  std::uint16_t* reds = blues + part.width + kLineSlack;
  blend_rows(planes.chroma[0], planes.stride, size, part, blues);
  blend_rows(planes.chroma[1], planes.stride, size, part, reds);

  const Pairs high_byte = hn::Set(d, 0xFF00);
  const auto chroma = [&](const std::uint16_t* sums, int pixel) HWY_ATTR {
    const Pairs sum =
        blend_3_to_1(hn::LoadU(d, sums + pixel / 2), hn::LoadU(d, sums + far_sample(pixel)));
    return hn::And(hn::ShiftLeft<4>(sum), high_byte);
  };
  const int odd = part.left % 2;
  const std::uint8_t* luma = planes.luma + part.top * planes.stride + part.left;
  const Planes<std::uint8_t> out = rgb;  // A copy that the stores cannot alias.
  for (std::ptrdiff_t at = 0; 2 * at < part.width; at += hn::Lanes(d)) {
    const Pairs pairs = hn::BitCast(d, hn::LoadU(bytes, luma + 2 * at));
    Pairs first[3];
    Pairs second[3];
    to_rgb(hn::ShiftLeft<8>(pairs), chroma(blues + at, odd), chroma(reds + at, odd), first);
    to_rgb(hn::And(pairs, high_byte), chroma(blues + at, odd + 1), chroma(reds + at, odd + 1),
           second);
    HWY_UNROLL(3)
    for (int channel = 0; channel < 3; ++channel) {
      const Pairs both = hn::Or(first[channel], hn::ShiftLeft<8>(second[channel]));
      hn::StoreU(hn::BitCast(bytes, both), bytes, out[channel] + 2 * at);
    }
  }
}

#endif

}  // namespace feedline::webp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline::webp {

HWY_EXPORT(convert_part);

void convert_row(const YuvPlanes& planes, Size size, Rect part, std::uint16_t* work,
                 Planes<std::uint8_t> rgb) {
  HWY_DYNAMIC_DISPATCH(convert_part)(planes, size, part, work, rgb);
}

}  // namespace feedline::webp
#endif
