#include "kernels/unfilter.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "feedline/random.h"
#include "support/targets.h"

namespace feedline::test {
namespace {

using Line = std::vector<std::uint8_t>;

/// As the PNG specification words it.
int predicted(int filter, int left, int up, int corner) {
  const int estimate = left + up - corner;
  const int nearest = std::min({left, up, corner}, [&](int one, int other) {
    return std::abs(estimate - one) < std::abs(estimate - other);
  });
  return std::vector{0, left, up, (left + up) / 2, nearest}[filter];
}

void check_random_rows(Rng rng) {
  const auto draw = [&](std::size_t least, std::size_t most) -> std::size_t {
    return least + rng.bits() % (most - least + 1);
  };
  Unfilterer::Rows rows = {.count = draw(1, 50), .bytes = draw(1, 90), .pixel_bytes = draw(1, 8)};
  rows.stride = 1 + rows.bytes + draw(0, 9);
  const std::size_t most_level = rng.chance(0.5) ? 255 : 3;  // Few levels give Paeth many ties.
  const std::size_t filter_step = rng.chance(0.2) ? 2 : 1;   // Then only None and Up.

  std::vector<Line> plain(rows.count + 1, Line(rows.pixel_bytes + rows.bytes));
  Line stored(rows.count * rows.stride, 0xee);
  for (std::size_t y = 0; y < rows.count; ++y) {
    const int filter = static_cast<int>(filter_step == 2 ? 2 * draw(0, 1) : draw(0, 4));
    stored[y * rows.stride] = filter;
    for (std::size_t x = 0; x < rows.bytes; ++x) {
      const std::size_t at = x + rows.pixel_bytes;
      plain[y + 1][at] = draw(0, most_level);
      stored[y * rows.stride + 1 + x] =
          plain[y + 1][at] - predicted(filter, plain[y + 1][x], plain[y][at], plain[y][x]);
    }
  }

  rows.first = stored.data();
  Line memory(Unfilterer::memory_needed(rows), 0x5a);
  Unfilterer unfilterer(rows, memory.data());
  for (std::size_t y = 1; y <= rows.count; ++y) {
    const std::uint8_t* row = unfilterer.next_row();
    const std::uint8_t* wanted = &plain[y][rows.pixel_bytes];
    ASSERT_EQ(Line(row, row + rows.bytes), Line(wanted, wanted + rows.bytes)) << "row " << y - 1;
  }
}

TEST(Unfilterer, UndoesAnyMixOfFiltersOnEveryInstructionSet) {
  on_each_target([] {
    for (int seed = 0; seed < 200; ++seed) {
      SCOPED_TRACE(seed);
      ASSERT_NO_FATAL_FAILURE(check_random_rows(Rng(seed)));
    }
  });
}

}  // namespace
}  // namespace feedline::test
