#include "feedline/limits.h"

#include <algorithm>
#include <atomic>
#include <string_view>

#include "core/sample_limits.h"

namespace feedline {
namespace {

// An atomic for each, because they are read for every sample, and a lock would not survive fork.
constexpr Limits kDefaults;
std::atomic<std::int64_t> max_pixels = kDefaults.max_pixels;
std::atomic<std::int64_t> max_sample_bytes = kDefaults.max_sample_bytes;
std::atomic<int> max_jpeg_scans = kDefaults.max_jpeg_scans;
std::atomic<int> max_json_depth = kDefaults.max_json_depth;
std::atomic<std::int64_t> memory_budget = kDefaults.memory_budget;

void check_range(std::string_view name, std::int64_t value, std::int64_t most) {
  if (value < 1 || value > most) {
    throw ConfigError(concat(name, " must be from 1 to ", most, ", not ", value));
  }
}

}  // namespace

Limits limits() {
  return {max_pixels, max_sample_bytes, max_jpeg_scans, max_json_depth, memory_budget};
}

void set_limits(const Limits& limits) {
  constexpr std::int64_t kMostBytes = std::int64_t{1} << 48;
  check_range("max_pixels", limits.max_pixels, std::int64_t{1} << 40);
  check_range("max_sample_bytes", limits.max_sample_bytes, kMostBytes);
  check_range("max_jpeg_scans", limits.max_jpeg_scans, 1'000'000);
  check_range("max_json_depth", limits.max_json_depth, 1'000);  // Deeper could exhaust a stack.
  check_range("memory_budget", limits.memory_budget, kMostBytes);
  max_pixels = limits.max_pixels;
  max_sample_bytes = limits.max_sample_bytes;
  max_jpeg_scans = limits.max_jpeg_scans;
  max_json_depth = limits.max_json_depth;
  memory_budget = limits.memory_budget;
}

bool within_pixel_limit(Size size) {
  return std::int64_t{size.height} * size.width <= max_pixels;
}

bool within_byte_limit(std::size_t bytes) {
  return bytes <= static_cast<std::size_t>(max_sample_bytes);
}

Size checked_image_size(std::uint64_t height, std::uint64_t width) {
  if (height == 0 || width == 0) {
    throw DataError(concat("its header gives the image a size of ", width, "x", height));
  }
  if (std::max(height, width) > kMaxSide) {
    throw DataError(concat("an image of ", width, "x", height, " is over the limit of ", kMaxSide,
                           " pixels a side"));
  }
  const Size size(static_cast<int>(height), static_cast<int>(width));
  check_pixel_limit(size);
  return size;
}

void check_pixel_limit(Size size) {
  if (within_pixel_limit(size)) return;
  throw DataError(concat("an image of ", size.width, "x", size.height, " is over the limit of ",
                         pixel_limit_text(), ". To allow it, raise max_pixels with set_limits"));
}

void check_byte_limit(std::size_t bytes) {
  if (within_byte_limit(bytes)) return;
  throw DataError(concat("its ", bytes_text(bytes), " are over the limit of ", byte_limit_text(),
                         " per sample. To allow it, raise max_sample_bytes with set_limits"));
}

std::string pixel_limit_text() {
  constexpr std::int64_t kMega = 1'000'000;
  const std::int64_t limit = max_pixels;
  return limit % kMega == 0 ? concat(limit / kMega, " megapixels") : concat(limit, " pixels");
}

std::string byte_limit_text() {
  constexpr std::int64_t kGiB = std::int64_t{1} << 30;
  const std::int64_t limit = max_sample_bytes;
  return limit % kGiB == 0 ? concat(limit / kGiB, " GiB") : bytes_text(limit);
}

}  // namespace feedline
