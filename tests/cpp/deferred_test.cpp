// The steps of deferred images, on every instruction set. The Python tests compare them with the
// libraries that they stand for.
#include "feedline/detail/deferred.h"

#include "kernels/simd.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>
#include <thread>

#include "feedline/error.h"
#include "feedline/random.h"
#include "support/targets.h"

namespace feedline::test {
namespace {

namespace step = detail::step;
using detail::DeferredRenderer;
using detail::ImageStep;

/// Its bytes end where their allocation does, so that a sanitizer sees any access past them.
struct Picture {
  Picture(Size shape, int count)
      : size(shape), channels(count), levels(std::size_t{1} * shape.height * shape.width * count) {}

  std::uint8_t& at(int y, int x, int c) { return levels[(y * size.width + x) * channels + c]; }
  Pixels pixels() { return {levels.data(), size, channels}; }

  Size size;
  int channels;
  std::vector<std::uint8_t> levels;
};

int any_side(Rng& rng) {
  return static_cast<int>(rng.integer(1, rng.integer(0, 3) == 0 ? 4 : 70));
}

Picture noisy_picture(Size size, Rng& rng) {
  Picture picture(size, rng.integer(0, 2) == 0 ? 1 : 3);
  for (std::uint8_t& level : picture.levels) level = rng.integer(0, 255);
  return picture;
}

Picture any_picture(Rng& rng) {
  return noisy_picture({any_side(rng), any_side(rng)}, rng);
}

Picture rendered(const DeferredRenderer& renderer, Picture& from, std::span<const ImageStep> steps,
                 Picture into) {
  std::vector<const ImageStep*> pointers;
  for (const ImageStep& each : steps) pointers.push_back(&each);
  renderer.render(from.pixels(), pointers,
                  {std::as_writable_bytes(std::span(into.levels)), true, {}});
  return into;
}

step::Resize resize_of(Size from, Size to, Interpolation filter, step::Resizer by) {
  return {to, filter, by, {0, 0, static_cast<float>(from.width), static_cast<float>(from.height)}};
}

/// A step for `from`, and an empty picture of the shape that it gives.
std::pair<ImageStep, Picture> any_step(const Picture& from, Rng& rng) {
  const auto number = [&](int least, int most) {
    return static_cast<int>(rng.integer(least, most));
  };
  const Size size = {any_side(rng), any_side(rng)};
  switch (number(0, 6)) {
    case 0: {
      const Rect window = {number(-80, 80), number(-9, 40), size.height, size.width};
      return {{step::Crop{window, {1, 2, 3}}}, {size, from.channels}};
    }
    case 1: return {{step::Flip{number(0, 2) > 0, number(0, 2) == 0}}, from};
    case 2: return {{step::Channels{4 - from.channels}}, {from.size, 4 - from.channels}};
    case 3: {
      const Matrix map = {0.9, number(-1, 1) * 0.3, -2.5, 0, 1.1, 3, number(0, 1) * 0.004, 0, 1};
      const Warp warp = {map, size, static_cast<Interpolation>(number(0, 2)), {7, 8, 9}};
      return {{step::Transform{warp}}, {size, from.channels}};
    }
    case 4:
      if (from.channels == 3) return {{step::Permute{{2, 1, 0}}}, from};
      return {{step::Adjust{step::Adjustment::kContrast, 1.3}}, from};
    default:
      return {{resize_of(from.size, size, static_cast<Interpolation>(number(0, 3)),
                         static_cast<step::Resizer>(number(0, 2)))},
              {size, from.channels}};
  }
}

/// Some steps, with what they give when each is run alone.
struct Chain {
  Chain(const DeferredRenderer& renderer, Rng& rng) : source(any_picture(rng)), result(source) {
    for (auto count = rng.integer(1, 6); count > 0; --count) {
      auto [next, shape] = any_step(result, rng);
      result = rendered(renderer, result, {&steps.emplace_back(next), 1}, std::move(shape));
    }
  }

  bool fuses_alike(const DeferredRenderer& renderer) {
    return rendered(renderer, source, steps, {result.size, result.channels}).levels ==
           result.levels;
  }

  Picture source;
  Picture result;
  std::vector<ImageStep> steps;
};

TEST(Deferred, FusedStepsGiveWhatSeparateOnesGiveOnEveryInstructionSet) {
  const DeferredRenderer renderer;
  Rng rng(1);
  for (int round = 0; round < 400; ++round) {
    Chain chain(renderer, rng);
    on_each_target([&] { EXPECT_TRUE(chain.fuses_alike(renderer)) << "round " << round; });
  }
}

TEST(Deferred, ThreadsShareARenderer) {
  const DeferredRenderer renderer;
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (int seed = 0; seed < 3; ++seed) {
    threads.emplace_back([&renderer, seed] {
      Rng rng(seed);
      for (int round = 0; round < 50; ++round)
        EXPECT_TRUE(Chain(renderer, rng).fuses_alike(renderer));
    });
  }
}

/// Pillow's bilinear filter along the rows, an output at a time.
Picture plainly_resized(Picture& from, int width) {
  Picture to({from.size.height, width}, from.channels);
  const double scale = static_cast<double>(from.size.width) / width;
  for (int x = 0; x < width; ++x) {
    std::vector<double> weights(from.size.width);
    for (int tap = 0; tap < from.size.width; ++tap) {
      const double distance = (tap + 0.5 - (x + 0.5) * scale) / std::max(scale, 1.0);
      weights[tap] = std::max(0.0, 1 - std::abs(distance));
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (int line = 0; line < from.size.height * from.channels; ++line) {
      const auto [y, c] = std::div(line, from.channels);
      std::int64_t sum = 1 << 21;
      for (int tap = 0; tap < from.size.width; ++tap) {
        sum += from.at(y, tap, c) * std::lround(weights[tap] / total * (1 << 22));
      }
      to.at(y, x, c) = std::min<std::int64_t>(sum >> 22, 255);
    }
  }
  return to;
}

TEST(Deferred, AResizeHas22BitWeights) {
  const DeferredRenderer renderer;
  Rng rng(2);
  for (int round = 0; round < 100; ++round) {
    // The scale decides how the taps are laid out, so it steps through them all.
    const int width = any_side(rng);
    Picture from = noisy_picture({2, 1 + width * round / 12}, rng);
    const Picture expected = plainly_resized(from, width);
    const ImageStep resize = {resize_of(from.size, expected.size, Interpolation::kBilinear,
                                        step::Resizer::kPillowAcrossFirst)};
    on_each_target([&] {
      EXPECT_EQ(rendered(renderer, from, {&resize, 1}, {expected.size, from.channels}).levels,
                expected.levels);
    });
  }
}

/// Pillow's value at `t` between the middle two of four samples.
double interpolate(Interpolation filter, const std::array<double, 4>& samples, double t) {
  const auto [a, b, c, d] = samples;
  if (filter == Interpolation::kBilinear) return b + (c - b) * t;
  return b + t * (-a + c + t * (2 * (a - b) + c - d + t * (-a + b - c + d)));
}

/// Pillow's Image.transform for one level.
std::uint8_t plainly_warped(Picture& from, const Warp& warp, int row, int column, int channel) {
  const Matrix& m = warp.to_input;
  const auto form = [&](int at) {
    return m[at] * (column + 0.5) + m[at + 1] * (row + 0.5) + m[at + 2];
  };
  const double x = form(0) / form(6);
  const double y = form(3) / form(6);
  if (x < 0 || x >= from.size.width || y < 0 || y >= from.size.height) return warp.fill[channel];
  const int left = static_cast<int>(std::floor(x - 0.5));
  const int top = static_cast<int>(std::floor(y - 0.5));
  std::array<double, 4> rows = {};
  for (int down = 0; down < 4; ++down) {
    std::array<double, 4> samples = {};
    for (int across = 0; across < 4; ++across) {
      samples[across] = from.at(std::clamp(top - 1 + down, 0, from.size.height - 1),
                                std::clamp(left - 1 + across, 0, from.size.width - 1), channel);
    }
    rows[down] = interpolate(warp.interpolation, samples, x - 0.5 - left);
  }
  const double value = interpolate(warp.interpolation, rows, y - 0.5 - top);
  return static_cast<std::uint8_t>(std::clamp(value, 0.0, 255.0));
}

TEST(Deferred, AWarpDoesPillowsArithmetic) {
  const DeferredRenderer renderer;
  Rng rng(4);
  for (int round = 0; round < 120; ++round) {
    const Size size = {static_cast<int>(rng.integer(1, 8)), any_side(rng) * (1 + round % 4)};
    Picture from = noisy_picture(size, rng);
    const Interpolation filter =
        rng.chance(0.5) ? Interpolation::kBilinear : Interpolation::kBicubic;
    Warp warp = {{1, 0, 0, 0, 1, 0, 0, 0, 1}, size, filter, {7, 7, 7}};
    // With few entries changed, it is often whole along one axis.
    constexpr std::array kReach = {0.5, 0.5, 40.0, 0.05, 0.5, 3.0, 0.002, 0.02};
    for (std::size_t at = 0; at < kReach.size(); ++at) {
      if (rng.chance(0.25)) warp.to_input[at] += kReach[at] * (2 * rng.uniform() - 1);
    }
    Picture expected(size, from.channels);
    for (int at = 0; at < std::ssize(expected.levels); ++at) {
      const auto [pixel, channel] = std::div(at, from.channels);
      expected.levels[at] =
          plainly_warped(from, warp, pixel / size.width, pixel % size.width, channel);
    }
    const ImageStep transform = {step::Transform{warp}};
    on_each_target([&] {
      EXPECT_EQ(rendered(renderer, from, {&transform, 1}, {size, from.channels}).levels,
                expected.levels)
          << "round " << round;
    });
  }
}

TEST(Deferred, ATableGivesEachLevelsEntryInAnyWidthAndLayout) {
  const DeferredRenderer renderer;
  Rng rng(3);
  for (int round = 0; round < 64; ++round) {
    Picture from = any_picture(rng);
    const std::size_t entry = 1U << (round % 4U);
    const bool is_packed = round % 8 < 4;
    std::vector<std::byte> table(entry * 256 * from.channels);
    for (std::byte& each : table) each = static_cast<std::byte>(rng.integer(0, 255));
    std::vector<std::byte> expected(from.levels.size() * entry);
    for (std::size_t at = 0; at < from.levels.size(); ++at) {
      const std::size_t channel = at % from.channels;
      const std::size_t planar = (channel * from.levels.size() + at - channel) / from.channels;
      std::memcpy(&expected[(is_packed ? at : planar) * entry],
                  &table[(channel * 256 + from.levels[at]) * entry], entry);
    }
    std::vector<std::byte> memory(expected.size());
    renderer.render(from.pixels(), {}, {memory, is_packed, table});
    EXPECT_EQ(memory, expected) << "round " << round;
  }
}

TEST(Deferred, ADestinationOfAnotherSizeIsRefused) {
  Picture from({4, 4}, 3);
  EXPECT_THROW(rendered(DeferredRenderer(), from, {}, {{4, 3}, 3}), ConfigError);
}

}  // namespace
}  // namespace feedline::test
