#include "codecs/jpeg/bitstream.h"

#include <algorithm>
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

void Bitstream::reset(Bytes file) {
  data_ = memory_.take(file.size() + kPadding);
  size_ = 0;
  interval_starts_.assign(1, 0);
}

bool Bitstream::add_scan(Bytes& rest, int mcus, int restart_interval) {
  const int restarts = restart_interval > 0 ? (mcus - 1) / restart_interval : 0;
  const std::uint8_t* in = rest.data();
  const std::uint8_t* end = in + rest.size();
  std::uint8_t* out = data_ + size_;
  for (int restart = 0;; ++restart, in += 2) {
    HWY_DYNAMIC_DISPATCH(copy_to_marker)(in, end, out);
    if (end - in < 2) return false;
    while (end - in > 2 && in[1] == 0xff) ++in;  // A marker may have any number of these before it.
    interval_starts_.push_back(size_ = out - data_);
    if (restart == restarts) break;
    if (in[1] != kFirstRestart + restart % 8) return false;
  }
  std::memset(out, 0, kPadding);
  rest = {in, end};
  return true;
}

bool Bitstream::is_spent(std::uint64_t bit, std::size_t interval) const {
  const std::size_t end = interval_starts_[interval + 1];
  return bit <= 8 * end && std::all_of(data_ + std::min<std::size_t>(bit / 8 + 8, end), data_ + end,
                                       [](std::uint8_t byte) { return byte == 0; });
}

}  // namespace feedline::jpeg
#endif
