// Two taps each way, whatever the scale, with weights of 11 fractional bits. A filtered row keeps
// 7 of them, and each product of the second pass is cut to 2 before the two are added.
#include "kernels/opencv_resize.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/opencv_resize.cpp"
#include <hwy/foreach_target.h>

#include "kernels/fixed_point-inl.h"
#include "kernels/levels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {

/// Each pixel has a start in `row` and two weights. All arrays need 16 entries to spare.
void weigh_neighbours(const std::uint8_t* row, const std::int32_t* starts, std::size_t count,
                      const std::int16_t* weights, std::int16_t* sums) {
#if HWY_TARGET == HWY_SCALAR
  for (const std::int32_t start : std::span(starts, count)) {
    for (int at = start; at < start + 3; ++at) {
      *sums++ = (row[at] * weights[0] + row[at + 3] * weights[1]) >> 4;
    }
    weights += 2;
  }
#else
  using Order = std::array<std::uint8_t, 16>;
  constexpr std::uint8_t kNo = 0x80;
  alignas(16) static constexpr Order kPairs = {0, kNo, 3, kNo, 1, kNo, 4, kNo, 2, kNo, 5, kNo};
  alignas(16) static constexpr Order kPacked = {0, 1, 2, 3, 4, 5, 8, 9, 10, 11, 12, 13};
  constexpr std::size_t kBlocks = hn::MaxLanes(D8()) / 16;
  const V8 pairs = hn::LoadDup128(D8(), kPairs.data());
  const V8 packed = hn::LoadDup128(D8(), kPacked.data());
  // Each 128-bit block makes two pixels: one in each of two vectors of sums.
  const V32 lane = hn::Iota(D32(), 0);
  const V32 first_weights =
      hn::Set(D32(), 0x03020100) + hn::ShiftRight<2>(lane) * hn::Set(D32(), 0x08080808);
  const V32 second_weights = first_weights + hn::Set(D32(), 0x04040404);
  for (std::size_t x = 0; x < count; x += 2 * kBlocks) {
    const hn::Full128<std::int16_t> block;
    const V16 all_weights = hn::LoadDup128(D16(), weights + 2 * x);
    const auto sums_from = [&](std::size_t first, V32 own_weights) HWY_ATTR {
      const std::array<std::int32_t, 2> own = {starts[first], starts[first + 2]};
      const V8 levels = hn::TableLookupBytesOr0(load_windows(row, own.data()), pairs);
      return add_pair_products(hn::Zero(D32()), hn::BitCast(D16(), levels),
                               hn::BitCast(D16(), hn::TableLookupBytes(all_weights, own_weights)));
    };
    const V16 both = narrow_sums(sums_from(x, first_weights), sums_from(x + 1, second_weights), 4);
    const V16 result = hn::BitCast(D16(), hn::TableLookupBytes(both, packed));
#if HWY_TARGET == HWY_AVX2
    hn::StoreU(hn::LowerHalf(block, result), block, sums + 3 * x);
    hn::StoreU(hn::UpperHalf(block, result), block, sums + 3 * x + 6);
#else
    hn::StoreU(result, block, sums + 3 * x);
#endif
  }
#endif
}

void weigh_rows(const std::int16_t* above, const std::int16_t* below, const std::int16_t* weights,
                std::span<std::uint8_t> row) {
  const auto run = [=, upper = weights[0], lower = weights[1]](auto d) HWY_ATTR {
    for (std::size_t next = 0; next < row.size(); next += hn::Lanes(d)) {
      const std::size_t x = std::min(next, row.size() - hn::Lanes(d));
      const auto sum = hn::MulHigh(hn::LoadU(d, above + x), hn::Set(d, upper)) +
                       hn::MulHigh(hn::LoadU(d, below + x), hn::Set(d, lower));
      store_levels(hn::ShiftRight<2>(sum + hn::Set(d, 2)), d, &row[x]);
    }
  };
  row.size() < kLanes ? run(Single()) : run(Wide());
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {
namespace {

/// For each result, its first neighbour, which may be just outside the image, and two weights.
struct NeighbourTaps {
  NeighbourTaps(int input, int output) : firsts(output), weights(std::size_t{2} * output) {
    const double scale = 1 / (static_cast<double>(output) / input);
    for (std::size_t at = 0; at < firsts.size(); ++at) {
      const auto place = static_cast<float>((static_cast<double>(at) + 0.5) * scale - 0.5);
      firsts[at] = static_cast<std::int32_t>(std::floor(place));
      weigh(at, place - static_cast<float>(firsts[at]));
    }
  }

  void weigh(std::size_t at, float fraction) {
    weights[2 * at] = static_cast<std::int16_t>(std::rint((1 - fraction) * 2048));
    weights[2 * at + 1] = static_cast<std::int16_t>(std::rint(fraction * 2048));
  }

  std::vector<std::int32_t> firsts;
  std::vector<std::int16_t> weights;
};

}  // namespace

HWY_EXPORT(weigh_neighbours);
HWY_EXPORT(weigh_rows);

void resize_as_opencv(const std::uint8_t* from, Size size, std::ptrdiff_t stride, Pixels to) {
  constexpr std::size_t kSlack = 16;
  constexpr std::size_t kMostPrefetched = 2048;
  const NeighbourTaps down(size.height, to.size.height);
  NeighbourTaps across(size.width, to.size.width);
  for (std::size_t x = 0; x < across.firsts.size(); ++x) {
    std::int32_t& first = across.firsts[x];
    if (first < 0 || first >= size.width - 1) across.weigh(x, 0);
    first = std::clamp(first, 0, size.width - 1) * 3;
  }
  across.firsts.resize(across.firsts.size() + kSlack);
  across.weights.resize(across.weights.size() + kSlack);

  const std::size_t row_bytes = std::size_t{3} * size.width;
  std::vector<std::uint8_t> padded(row_bytes + kSlack);
  std::vector<std::int16_t> sums(2 * (to.row_bytes() + kSlack));
  std::array<int, 2> held = {-1, -1};  // An even row and an odd one.
  const auto filtered = [&](int unclamped) {
    const int y = std::clamp(unclamped, 0, size.height - 1);
    std::int16_t* line = &sums[y % 2 * sums.size() / 2];
    if (std::exchange(held.at(y % 2), y) == y) return line;
    std::memcpy(padded.data(), from + y * stride, row_bytes);
    // The CPU does not foresee the jump from the end of a crop's row to the start of the next.
    const std::uint8_t* ahead = from + std::min(y + 2, size.height - 1) * stride;
    for (std::size_t at = 0; at < std::min(row_bytes, kMostPrefetched); at += 64) {
      __builtin_prefetch(ahead + at);
    }
    HWY_DYNAMIC_DISPATCH(weigh_neighbours)
    (padded.data(), across.firsts.data(), to.size.width, across.weights.data(), line);
    return line;
  };
  for (std::size_t y = 0; y < down.firsts.size(); ++y) {
    const std::int16_t* above = filtered(down.firsts[y]);
    const std::int16_t* below = filtered(down.firsts[y] + 1);
    HWY_DYNAMIC_DISPATCH(weigh_rows)
    (above, below, &down.weights[2 * y], {to.data + y * to.row_bytes(), to.row_bytes()});
  }
}

}  // namespace feedline
#endif
