#include "kernels/weighted_sum.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/weighted_sum.cpp"
#include <hwy/foreach_target.h>

#include "kernels/levels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {

void add_to_sums(const std::uint8_t* levels, std::uint16_t weight, std::span<std::uint16_t> sums) {
  const hn::RebindToUnsigned<Wide> d;
  std::size_t x = 0;
  for (; x + kLanes <= sums.size(); x += kLanes) {
    const auto term = hn::MulHigh(hn::ShiftLeft<8>(load_levels(d, levels + x)), hn::Set(d, weight));
    hn::StoreU(hn::Add(hn::LoadU(d, &sums[x]), term), d, &sums[x]);
  }
  for (; x < sums.size(); ++x) sums[x] += levels[x] * weight >> 8;
}

void narrow_to_levels(std::span<const std::uint16_t> sums, std::uint8_t* levels) {
  const hn::RebindToUnsigned<Wide> d;
  std::size_t x = 0;
  for (; x + kLanes <= sums.size(); x += kLanes) {
    store_levels(hn::BitCast(Wide(), hn::ShiftRight<8>(hn::LoadU(d, &sums[x]))), Wide(),
                 levels + x);
  }
  for (; x < sums.size(); ++x) levels[x] = sums[x] >> 8;
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(add_to_sums);
HWY_EXPORT(narrow_to_levels);

// Each term loses less than a unit to rounding, and weights that add up to 65535 lose another.
WeightedSum::WeightedSum(std::size_t bytes, int terms) : sums_(bytes, terms + 1) {}

void WeightedSum::add(const std::uint8_t* levels, double weight) {
  // Rounding the running total, and not each weight, keeps the errors from adding up.
  const auto fixed_total = [&] { return std::lround(std::min(total_weight_, 1.0) * 65535); };
  const auto before = fixed_total();
  total_weight_ += weight;
  HWY_DYNAMIC_DISPATCH(add_to_sums)(levels, fixed_total() - before, sums_);
}

void WeightedSum::write(std::uint8_t* levels) const {
  HWY_DYNAMIC_DISPATCH(narrow_to_levels)(sums_, levels);
}

}  // namespace feedline
#endif
