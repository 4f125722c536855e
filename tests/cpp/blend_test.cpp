// The arithmetic of erasing and mixing, against slow and obvious twins.
#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <numbers>
#include <vector>

#include "core/edits.h"
#include "core/tensors.h"
#include "fields/host_mix.h"
#include "kernels/blend.h"
#include "kernels/patch.h"
#include "support/targets.h"

namespace feedline::test {
namespace {

constexpr int kHalfPatterns = 1 << 16;

template <typename T>
std::byte* bytes(std::vector<T>& values) {
  return reinterpret_cast<std::byte*>(values.data());
}

TEST(Widen, GivesEveryFloat16ItsValue) {
  for (int bits = 0; bits < kHalfPatterns; ++bits) {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    const float value = widen(Float16{static_cast<std::uint16_t>(bits)});
    ASSERT_EQ(std::signbit(value), bits >= 0x8000) << bits;
    if (exponent == 31) {
      ASSERT_TRUE(fraction == 0 ? std::isinf(value) : std::isnan(value)) << bits;
    } else {
      ASSERT_EQ(std::abs(value), exponent == 0 ? std::ldexp(fraction, -24)
                                               : std::ldexp(1024 + fraction, exponent - 25));
    }
  }
}

/// Every 16-bit pattern, NaN and infinity among them, meets a random partner.
template <typename T>
void expect_vectors_like_scalars() {
  Rng rng(1);
  std::vector<T> own;
  std::vector<T> partner;
  for (int bits = 0; bits < kHalfPatterns + 3; ++bits) {
    own.push_back({static_cast<std::uint16_t>(bits)});
    partner.push_back({static_cast<std::uint16_t>(rng.bits())});
  }
  for (const float share : {0.0F, 0.3F, 1.0F}) {
    std::vector<T> expected = own;
    for (std::size_t x = 0; x < own.size(); ++x) expected[x] = blend(own[x], partner[x], share);
    on_each_target([&] {
      std::vector<T> mixed = own;
      const std::size_t size = own.size() * sizeof(T);
      blend_values(bytes(mixed), bytes(partner), bytes(partner), size, dtype_of<T>(), share);
      EXPECT_EQ(std::memcmp(mixed.data(), expected.data(), size), 0) << share;
    });
  }
  EXPECT_TRUE(std::isnan(widen(blend(T{kNarrowNaN}, T{}, 0.5F))));
}

TEST(Blend, VectorsGiveTheBitsOfScalars) {
  expect_vectors_like_scalars<Float16>();
  expect_vectors_like_scalars<BFloat16>();
}

TEST(Noise, FollowsBoxAndMullersFormula) {
  Rng rng(2);
  std::vector<std::uint64_t> draws = {0, 0xffffffff, ~std::uint64_t{0}, ~std::uint64_t{0} << 41U};
  while (draws.size() < 100'000) draws.push_back(rng.bits());
  for (const std::uint64_t bits : draws) {
    const double unit = std::ldexp(static_cast<double>((bits >> 40U) + 1), -24);
    const double turn = std::ldexp(static_cast<double>(bits >> 8U & 0xffffffU) + 0.5, -24) - 0.5;
    const double exact = std::sqrt(-2 * std::log(unit)) * std::sin(turn * std::numbers::pi);
    ASSERT_NEAR(standard_normal(bits), exact, 3e-5) << bits;
  }
}

TEST(Patch, AmongLevelsAValueIsClampedAndLosesItsFraction) {
  std::vector<std::uint8_t> image(6, 9);
  write_patch(bytes(image), DType::kUInt8, {1, 2}, 3, true, {{0, 1, 1, 1}, {-4, 7.9F, 300}});
  EXPECT_EQ(image, (std::vector<std::uint8_t>{9, 9, 9, 0, 7, 255}));
}

TEST(Patch, NoiseHasTheBitsOfItsDefinitionOnEachTarget) {
  const Size size(3, 301);
  const Patch patch = {.area = {1, 2, 2, 297}, .noise_key = 7};
  for (const bool interleaved : {false, true}) {
    std::vector<float> expected(3 * size.height * size.width);
    for (int at = 0; at < std::ssize(expected); ++at) {
      const int pixel = interleaved ? at / 3 : at % (size.height * size.width);
      const int channel = interleaved ? at % 3 : at / (size.height * size.width);
      if (!contains(patch.area, pixel / size.width, pixel % size.width)) continue;
      expected[at] = patch_value<float>(to_plain(patch), channel, pixel);
    }
    on_each_target([&] {
      std::vector<float> image(expected.size());
      write_patch(bytes(image), DType::kFloat32, size, 3, interleaved, patch);
      EXPECT_TRUE(image == expected);
    });
  }
}

/// A batch of random floats, which is mixed in place and compared element by element.
void expect_mixed(Rng& rng, std::int64_t rows, const Shape& shape, bool interleaved,
                  const Mix& mix) {
  const std::int64_t row_size = bytes_of(DType::kUInt8, shape);
  std::vector<float> given(rows * row_size);
  for (float& value : given) value = static_cast<float>(rng.uniform(-3, 3));
  std::vector<float> expected = given;
  for (std::int64_t at = 0; at < rows * row_size; ++at) {
    const float partner = given[(at + (rows - 1) * row_size) % (rows * row_size)];
    const std::int64_t pixel = (interleaved ? at / shape[1] : at) % (shape[2] * shape[3]);
    if (!mix.box) {
      expected[at] = partner * (1 - mix.own_share) + given[at] * mix.own_share;
    } else if (contains(*mix.box, pixel / shape[3], pixel % shape[3])) {
      expected[at] = partner;
    }
  }
  on_each_target([&] {
    std::vector<float> mixed = given;
    const HostMix::Rows batch = {bytes(mixed), rows, DType::kFloat32, shape};
    HostMix work;
    mix.box ? work.add_box(batch, interleaved, *mix.box) : work.add_blend(batch, mix.own_share);
    for (std::int64_t strip = work.strips(); strip-- > 0;) work.run(strip);
    EXPECT_TRUE(mixed == expected);
  });
}

TEST(HostMix, MixesEachRowWithTheOneBeforeOverRandomShapes) {
  Rng rng(3);
  for (int trial = 0; trial < 60; ++trial) {
    SCOPED_TRACE(trial);
    // Some lines are longer than a strip.
    const bool is_wide = trial % 5 == 0;
    const auto height = static_cast<int>(rng.integer(1, is_wide ? 3 : 70));
    const auto width = static_cast<int>(is_wide ? rng.integer(3000, 5000) : rng.integer(1, 70));
    Mix mix = {static_cast<float>(rng.uniform())};
    if (trial % 3 != 0) {
      Rect& box = mix.box.emplace();
      box.height = static_cast<int>(rng.integer(0, height));
      box.width = static_cast<int>(rng.integer(width / 2, width));
      box.top = static_cast<int>(rng.integer(0, height - box.height));
      box.left = static_cast<int>(rng.integer(0, width - box.width));
    }
    const Shape shape = {rng.integer(1, 2), rng.chance(0.7) ? 3 : 1, height, width};
    expect_mixed(rng, rng.integer(1, 4), shape, rng.chance(0.5), mix);
  }
}

}  // namespace
}  // namespace feedline::test
