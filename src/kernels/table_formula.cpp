#include "kernels/table_formula.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/table_formula.cpp"
#include <hwy/foreach_target.h>

#include "kernels/levels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {

/// Without a fused multiply-add a division comes out otherwise, and fit() then finds no formula.
void evaluate_formula(TableFormula formula, std::span<const std::uint8_t> levels, bool is_reversed,
                      bool bypass_cache, float* output) {
  const hn::CappedTag<float, 8> d;
  const hn::RebindToSigned<decltype(d)> whole;
  const auto times = [d](auto x, TableFormula::Factor factor) HWY_ATTR {
    return hn::MulAdd(x, hn::Set(d, factor.high), x * hn::Set(d, factor.low));
  };
  for (std::size_t x = 0; x < levels.size(); x += hn::Lanes(d)) {
    const auto level =
        is_reversed
            ? hn::Reverse(whole, load_levels(whole, &levels[levels.size() - hn::Lanes(d) - x]))
            : load_levels(whole, &levels[x]);
    const auto shifted = times(hn::ConvertTo(d, level), formula.first) + hn::Set(d, formula.offset);
    const auto result = times(shifted, formula.second);
    bypass_cache ? hn::Stream(result, d, output + x) : hn::StoreU(result, d, output + x);
  }
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(evaluate_formula);

namespace {

TableFormula::Factor as_factor(double value) {
  const auto high = static_cast<float>(value);
  return {high, static_cast<float>(value - high)};
}

/// The nearest float, and two on each side of it.
std::array<float, 5> floats_around(double value) {
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(value));
  return std::bit_cast<std::array<float, 5>>(
      std::array<std::uint32_t, 5>{bits, bits + 1, bits - 1, bits + 2, bits - 2});
}

bool gives_table(const TableFormula& formula, std::span<const float, 256> table) {
  std::array<std::uint8_t, 256> levels = {};
  std::iota(levels.begin(), levels.end(), 0);
  std::array<float, 256> made = {};
  HWY_DYNAMIC_DISPATCH(evaluate_formula)(formula, levels, false, false, made.data());
  return std::ranges::equal(std::as_bytes(std::span(made)), std::as_bytes(table));
}

}  // namespace

std::optional<TableFormula> TableFormula::fit(std::span<const float, 256> table) {
  // The line of least squares.
  double slope = 0;
  for (int level = 0; level < 256; ++level) slope += (level - 127.5) * table[level];
  slope /= 256.0 * (256 * 256 - 1) / 12;
  if (!std::isnormal(slope)) return std::nullopt;

  for (const double first : {1.0 / 255, 1.0}) {
    for (const bool divides : {true, false}) {
      for (const float number : floats_around(divides ? first / slope : slope / first)) {
        const double second = divides ? 1.0 / number : number;
        for (const float offset : floats_around(table[0] / second)) {
          const TableFormula formula = {as_factor(first), offset, as_factor(second)};
          if (gives_table(formula, table)) return formula;
        }
      }
    }
  }
  return std::nullopt;
}

void TableFormula::write(std::span<const std::uint8_t> levels, bool is_reversed,
                         float* output) const {
  HWY_DYNAMIC_DISPATCH(evaluate_formula)(*this, levels, is_reversed, true, output);
}

}  // namespace feedline
#endif
