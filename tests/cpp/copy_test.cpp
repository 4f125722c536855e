// Large copies that several threads share.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "feedline/detail/uploader.h"

namespace feedline::test {
namespace {

TEST(CopyInParallel, CopiesEveryByteAndNoOther) {
  constexpr std::size_t kMiB = std::size_t{1} << 20U;
  std::vector<std::uint32_t> words(9 * kMiB);
  std::iota(words.begin(), words.end(), 1);
  const auto* from = reinterpret_cast<const char*>(words.data());
  for (const int cores : {0, 1, 4, 200}) {
    for (const std::size_t bytes : {0 * kMiB, kMiB, 16 * kMiB - 1, 16 * kMiB, 33 * kMiB + 5}) {
      std::vector<char> to(bytes + 2, '-');
      detail::copy_in_parallel(to.data() + 1, from, bytes, cores);
      EXPECT_TRUE(std::equal(from, from + bytes, to.data() + 1)) << bytes << " on " << cores;
      EXPECT_EQ(to.front(), '-');
      EXPECT_EQ(to.back(), '-');
    }
  }
}

}  // namespace
}  // namespace feedline::test
