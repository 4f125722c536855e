// The pixels that an annotation covers, exactly as pycocotools finds them where it finds any.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "feedline/view.h"

namespace feedline {

/// Pixels from `begin` up to `end`, numbered down each column, as COCO numbers them.
struct Run {
  std::int64_t begin;
  std::int64_t end;
};

/// Polygons and run-length masks, stored compactly. Once filled, any thread may read it. The adding
/// functions throw DataError for numbers that are out of range.
class Regions {
 public:
  /// Whatever was added between two values of end(). It covers the union of those shapes.
  struct Region {
    std::int64_t begin = 0;
    std::int64_t end = 0;
  };

  std::int64_t end() const { return std::ssize(words_); }

  /// As x, y, x, y, ...
  void add_polygon(std::span<const double> coordinates);
  /// The lengths of runs that are outside and inside in turn.
  void add_counts(Size size, std::span<const std::int64_t> counts);

  /// Forgets what was added from that value of end() on.
  void truncate(std::int64_t end) { words_.resize(end); }

  /// That of the region's run-length mask, if it has one.
  std::optional<Size> stated_size(Region region) const;

  /// If the region's polygons are too thin to hold a pixel's middle, the pixels that they pass
  /// through. Runs may overlap. Throws DataError if a run-length mask is not one of an image of
  /// `size`.
  std::vector<Run> runs(Region region, Size size) const;

 private:
  // Each shape is a count of numbers; a mask's height and width, or two zeros; and those numbers.
  std::deque<std::int32_t> words_;
};

/// The pixels that a box touches, and at least one if it lies in the image.
std::vector<Run> runs_of_box(const std::array<float, 4>& box, Size size);

/// The counts that a compressed run-length mask spells. Throws DataError if it is damaged.
std::vector<std::int64_t> expand_counts(std::string_view text);

/// Sets the pixels of `runs` in a row-major plane.
template <typename T>
void paint(const std::vector<Run>& runs, T value, Size size, T* plane) {
  for (const Run& run : runs) {
    std::int64_t column = run.begin / size.height;
    std::int64_t row = run.begin % size.height;
    for (std::int64_t left = run.end - run.begin; left > 0; row = 0, ++column) {
      for (; row < size.height && left > 0; ++row, --left) plane[row * size.width + column] = value;
    }
  }
}

}  // namespace feedline
