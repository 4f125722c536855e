#include "codecs/jpeg/bitstream.h"

#include <cstring>

#include "codecs/jpeg/segments.h"
#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codecs/jpeg/bitstream.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::jpeg::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Copies bytes, with FF 00 as FF, up to any other FF or the last byte. Moves both pointers on.
void copy_to_marker(const std::uint8_t*& from, const std::uint8_t* end, std::uint8_t*& to) {
  const hn::CappedTag<std::uint8_t, 32> d;
  constexpr std::ptrdiff_t kLanes = hn::MaxLanes(d);
  const std::uint8_t* in = from;
  std::uint8_t* out = to;
  while (end - in >= 2) {
    if (end - in >= kLanes + 2) {
      const auto bytes = hn::LoadU(d, in);
      hn::StoreU(bytes, d, out);
      const std::ptrdiff_t found = hn::FindFirstTrue(d, hn::Eq(bytes, hn::Set(d, 0xff)));
      if (HWY_LIKELY(found < 0)) {
        in += kLanes;
        out += kLanes;
        continue;
      }
      in += found;
      out += found;
    }
    if (in[0] == 0xff && in[1] != 0) break;
    *out++ = in[0];
    in += in[0] == 0xff ? 2 : 1;
  }
  from = in;
  to = out;
}

}  // namespace feedline::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline::jpeg {

HWY_EXPORT(copy_to_marker);

bool Bitstream::load(const Frame& frame) {
  const int mcus = frame.mcus().height * frame.mcus().width;
  const std::size_t intervals =
      frame.restart_interval > 0 ? (mcus - 1) / frame.restart_interval + 1 : 1;

  const std::uint8_t* in = frame.scan.data();
  const std::uint8_t* end = in + frame.scan.size();
  std::uint8_t* out = data_ = memory_.take(frame.scan.size() + kPadding);
  interval_starts_.assign(1, 0);
  while (true) {
    HWY_DYNAMIC_DISPATCH(copy_to_marker)(in, end, out);
    if (end - in < 2) return false;
    while (in + 1 < end && *in == 0xff) ++in;  // A marker may have any number of these before it.
    const std::size_t marker = *in++;
    if (interval_starts_.size() == intervals) {
      size_ = out - data_;
      std::memset(out, 0, kPadding);
      return marker == kEndOfImage;
    }
    if (marker != kFirstRestart + (interval_starts_.size() - 1) % 8) return false;
    interval_starts_.push_back(out - data_);
  }
}

}  // namespace feedline::jpeg
#endif
