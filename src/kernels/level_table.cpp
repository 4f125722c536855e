// A vector can look up 16 entries at once. So each level's low four bits are looked up in all 16
// rows of the table, and its high four bits choose among the results.
#include "kernels/color.h"

#include "kernels/planar_runs.h"

#define FEEDLINE_AVX512
#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/level_table.cpp"
#include <hwy/foreach_target.h>

#include "kernels/fixed_point-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {

#if HWY_TARGET != HWY_SCALAR

/// Each level's entry among the kEntries at `table`, whatever its higher bits are.
template <int kEntries>
HWY_INLINE V8 look_up(const std::uint8_t* table, V8 levels) {
  if constexpr (kEntries == 16) {
    return hn::TableLookupBytes(hn::LoadDup128(D8(), table), hn::And(levels, hn::Set(D8(), 15)));
  } else {
    constexpr int kHalf = kEntries / 2;
    return hn::IfThenElse(hn::TestBit(levels, hn::Set(D8(), kHalf)),
                          look_up<kHalf>(table + kHalf, levels), look_up<kHalf>(table, levels));
  }
}

#endif

void map_line(const std::uint8_t* table, std::size_t count, std::uint8_t* levels) {
  std::size_t x = 0;
#if HWY_TARGET != HWY_SCALAR
  for (; x + hn::Lanes(D8()) <= count; x += hn::Lanes(D8())) {
    hn::StoreU(look_up<256>(table, hn::LoadU(D8(), levels + x)), D8(), levels + x);
  }
#endif
  for (; x < count; ++x) levels[x] = table[levels[x]];
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(map_line);

void map_levels(Pixels pixels, const LevelTable& table) {
  if (pixels.channels == 1 || (table[0] == table[1] && table[0] == table[2])) {
    return HWY_DYNAMIC_DISPATCH(map_line)(table[0].data(), pixels.bytes(), pixels.data);
  }
  change_runs(pixels, [&](Planes<std::uint8_t> planes, std::size_t count) {
    for (int channel = 0; channel < planes.channels; ++channel) {
      HWY_DYNAMIC_DISPATCH(map_line)(table[channel].data(), count, planes[channel]);
    }
  });
}

}  // namespace feedline
#endif
