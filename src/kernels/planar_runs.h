// Packed pixels, seen a short run at a time as planes that stay in the first-level cache.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "feedline/scene.h"
#include "kernels/interleave.h"

namespace feedline {

/// In pixels. Each plane has room for as many, so a kernel may round a count up to whole vectors.
inline constexpr std::size_t kRunLength = 1024;

/// Calls `read(planes, first, count)` for each run of `count` pixels from number `first` on.
template <typename Read>
void read_runs(Pixels pixels, const Read& read) {
  alignas(64) std::array<std::uint8_t, 3 * kRunLength> levels = {};
  const Planes<std::uint8_t> planes = {levels.data(), kRunLength, pixels.channels};
  const std::size_t total = pixels.bytes() / pixels.channels;
  for (std::size_t first = 0; first < total; first += kRunLength) {
    const std::size_t count = std::min(kRunLength, total - first);
    split_pixels(pixels.data + first * pixels.channels, count, planes);
    read(planes, first, count);
  }
}

/// Calls `change(planes, count)` for each run, and keeps what it leaves in the planes.
template <typename Change>
void change_runs(Pixels pixels, const Change& change) {
  read_runs(pixels, [&](Planes<std::uint8_t> planes, std::size_t first, std::size_t count) {
    change(planes, count);
    merge_pixels(planes, count, pixels.data + first * pixels.channels);
  });
}

}  // namespace feedline
