// pycocotools rounds a polygon's corners to a grid five times finer than the pixels, and steps
// along each edge on that grid. Wherever an edge passes the middle of a column of pixels, that
// column turns from outside to inside or back. Here those crossings are computed without the
// stepping, so an edge costs nothing for the part of it that lies beside the image.
#include "sources/coco/regions.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/sample_limits.h"
#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

constexpr std::int64_t kFine = 5;
/// A pixel's middle lies between this line of the fine grid and the next.
constexpr std::int64_t kMiddle = 2;

using Words = std::deque<std::int32_t>::const_iterator;

struct Corner {
  std::int64_t x;
  std::int64_t y;
};

/// Halves go up, but what is negative goes toward zero.
std::int64_t to_grid(double value) {
  return static_cast<std::int64_t>(value + 0.5);  // NOLINT(bugprone-incorrect-roundings)
}

/// The first pixel whose middle lies beyond a line of the fine grid, from 0 to `pixels`.
std::int64_t first_pixel_from(std::int64_t line, int pixels) {
  return std::clamp<std::int64_t>((line - kMiddle + kFine - 1) / kFine, 0, pixels);
}

/// The upper end of the edge's step from fine column `line` to the next.
std::int64_t crossing(Corner from, Corner to, std::int64_t line) {
  const bool is_steep = std::abs(to.y - from.y) > std::abs(to.x - from.x);
  if (is_steep ? from.y > to.y : from.x > to.x) std::swap(from, to);
  const auto across = static_cast<double>(to.x - from.x);
  const auto down = static_cast<double>(to.y - from.y);
  const double slope = is_steep ? across / down : down / across;
  const auto after = [&](std::int64_t start, std::int64_t steps) {
    return to_grid(static_cast<double>(start) + slope * static_cast<double>(steps));
  };
  if (!is_steep) return std::min(after(from.y, line - from.x), after(from.y, line - from.x + 1));

  std::int64_t before = 0;
  for (std::int64_t beyond = to.y - from.y; beyond - before > 1;) {
    const std::int64_t steps = (before + beyond) / 2;
    ((after(from.x, steps) > line) == (from.x > line) ? before : beyond) = steps;
  }
  return from.y + before;
}

void add_polygon_runs(const Words& numbers, std::int64_t count, Size size, std::vector<Run>& runs) {
  const auto corner = [&](std::int64_t at) { return Corner{numbers[at], numbers[at + 1]}; };
  std::vector<std::int64_t> turns;
  for (std::int64_t at = 0; at < count; at += 2) {
    const Corner from = corner(at);
    const Corner to = corner((at + 2) % count);
    const std::int64_t begin = first_pixel_from(std::min(from.x, to.x), size.width);
    const std::int64_t end = first_pixel_from(std::max(from.x, to.x), size.width);
    check_byte_limit((2 * runs.size() + turns.size() + end - begin) * sizeof(std::int64_t));
    for (std::int64_t column = begin; column < end; ++column) {
      const std::int64_t y = crossing(from, to, column * kFine + kMiddle);
      turns.push_back(column * size.height + first_pixel_from(y, size.height));
    }
  }
  std::ranges::sort(turns);
  for (std::size_t at = 0; at < turns.size(); at += 2) runs.push_back({turns[at], turns[at + 1]});
}

/// The first and the last pixel that a span touches. The last is the less if it misses them all.
std::pair<std::int64_t, std::int64_t> pixels_touched(double one, double other, int pixels) {
  const auto [low, high] = std::minmax(one, other);
  if (high < 0 || low > pixels) return {0, -1};
  const auto inside = [&](double pixel) {
    return static_cast<std::int64_t>(std::clamp<double>(pixel, 0, pixels - 1));
  };
  return {inside(std::floor(low)), inside(std::max(std::floor(low), std::ceil(high) - 1))};
}

void add_outline_runs(const Words& numbers, std::int64_t count, Size size, std::vector<Run>& runs) {
  const auto at_pixels = [&](std::int64_t at) { return numbers[at % count] / double{kFine}; };
  // An edge along a pixel's border belongs to the pixel on the polygon's side.
  const auto last_pixel = [&](std::int64_t axis, int pixels) {
    double low = at_pixels(axis);
    double high = low;
    for (std::int64_t at = axis; at < count; at += 2) {
      low = std::min(low, at_pixels(at));
      high = std::max(high, at_pixels(at));
    }
    return pixels_touched(low, high, pixels).second;
  };
  const std::int64_t last_column = last_pixel(0, size.width);
  const std::int64_t last_row = last_pixel(1, size.height);
  if (last_column < 0 || last_row < 0) return;
  for (std::int64_t at = 0; at < count; at += 2) {
    const double x = at_pixels(at);
    const double y = at_pixels(at + 1);
    const double across = at_pixels(at + 2) - x;
    const double down = at_pixels(at + 3) - y;
    const auto y_at = [&](std::int64_t line, double if_upright) {
      const double share = across == 0 ? if_upright : (static_cast<double>(line) - x) / across;
      return y + down * std::clamp(share, 0.0, 1.0);
    };
    const auto [left, right] = pixels_touched(x, x + across, size.width);
    check_byte_limit((runs.size() + right + 1 - left) * sizeof(Run));
    for (std::int64_t column = left; column <= right; ++column) {
      const auto [top, bottom] = pixels_touched(y_at(column, 0), y_at(column + 1, 1), size.height);
      const std::int64_t start = std::min(column, last_column) * size.height;
      if (top > bottom) continue;
      runs.push_back({start + std::min(top, last_row), start + std::min(bottom, last_row) + 1});
    }
  }
}

void add_counted_runs(const Words& counts, std::int64_t count, Size size, std::vector<Run>& runs) {
  std::int64_t pixel = 0;
  for (std::int64_t at = 0; at < count; pixel += counts[at++]) {
    if (at % 2 == 1) runs.push_back({pixel, pixel + counts[at]});
  }
  if (pixel != std::int64_t{size.height} * size.width) {
    throw DataError(concat("its run-length mask has ", pixel, " pixels, and the image is ",
                           size.width, "x", size.height));
  }
}

}  // namespace

void Regions::add_polygon(std::span<const double> coordinates) {
  const std::size_t count = coordinates.size() / 2 * 2;
  words_.insert(words_.end(), {static_cast<std::int32_t>(count), 0, 0});
  for (const double coordinate : coordinates.first(count)) {
    if (std::abs(coordinate) > kMaxSide) {
      throw DataError(concat("its polygon has the coordinate ", coordinate, ", far off any image"));
    }
    words_.push_back(static_cast<std::int32_t>(to_grid(kFine * coordinate)));
  }
}

void Regions::add_counts(Size size, std::span<const std::int64_t> counts) {
  words_.insert(words_.end(), {static_cast<std::int32_t>(counts.size()), size.height, size.width});
  for (const std::int64_t count : counts) {
    if (count < 0 || count > std::numeric_limits<std::int32_t>::max()) {
      throw DataError(concat("its run-length mask has a run of ", count, " pixels"));
    }
    words_.push_back(static_cast<std::int32_t>(count));
  }
}

std::vector<Run> Regions::runs(Region region, Size size) const {
  std::vector<Run> found;
  for (Words shape = words_.begin() + region.begin; shape != words_.begin() + region.end;) {
    const std::int64_t count = shape[0];
    const Size stated = {shape[1], shape[2]};
    const Words numbers = shape + 3;
    if (stated.height == 0) {
      add_polygon_runs(numbers, count, size, found);
    } else if (stated == size) {
      add_counted_runs(numbers, count, size, found);
    } else {
      throw DataError(concat("its run-length mask is ", stated.width, "x", stated.height,
                             ", and the image is ", size.width, "x", size.height));
    }
    shape = numbers + count;
  }
  if (std::ranges::any_of(found, [](const Run& run) { return run.begin < run.end; })) return found;
  for (Words shape = words_.begin() + region.begin; shape != words_.begin() + region.end;
       shape += 3 + shape[0]) {
    if (shape[1] == 0) add_outline_runs(shape + 3, shape[0], size, found);
  }
  return found;
}

std::optional<Size> Regions::stated_size(Region region) const {
  for (std::int64_t shape = region.begin; shape < region.end; shape += 3 + words_[shape]) {
    if (words_[shape + 1] != 0) return Size{words_[shape + 1], words_[shape + 2]};
  }
  return std::nullopt;
}

std::vector<Run> runs_of_box(const std::array<float, 4>& box, Size size) {
  const auto [left, right] = pixels_touched(box[0], box[2], size.width);
  const auto [top, bottom] = pixels_touched(box[1], box[3], size.height);
  std::vector<Run> runs;
  for (std::int64_t column = left; column <= right && top <= bottom; ++column) {
    runs.push_back({column * size.height + top, column * size.height + bottom + 1});
  }
  return runs;
}

// Each count is in two's complement, five bits to a character from '0' on, the lowest first, with a
// sixth bit that says more follow. From the fourth on, it is relative to the count two before.
std::vector<std::int64_t> expand_counts(std::string_view text) {
  constexpr int kBase = 32;
  constexpr std::int64_t kMaxWeight = std::int64_t{1} << 35;
  const auto expect = [](bool holds) {
    if (!holds) throw DataError("its compressed run-length mask is damaged");
  };
  std::vector<std::int64_t> counts;
  std::int64_t count = 0;
  std::int64_t weight = 1;
  for (const char character : text) {
    const int code = character - '0';
    expect(code >= 0 && code < 2 * kBase && weight <= kMaxWeight);
    count += code % kBase * weight;
    weight *= kBase;
    if (code >= kBase) continue;
    if (code >= kBase / 2) count -= weight;
    if (counts.size() > 2) count += counts.end()[-2];
    expect(std::abs(count) <= kMaxWeight);
    counts.push_back(std::exchange(count, 0));
    weight = 1;
  }
  expect(weight == 1);
  return counts;
}

}  // namespace feedline
