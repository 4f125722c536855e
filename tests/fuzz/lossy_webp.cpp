// Any bytes as a lossy WebP's frame, which must get libwebp's pixels and libwebp's verdict.
#include <functional>

#include "fuzz/target.h"
#include "webp/checks.h"

std::vector<std::string> feedline::test::fuzz_seeds() {
  Rng rng(0);
  std::vector<std::string> seeds(24);
  for (std::string& seed : seeds) seed = frame_of(random_webp(rng, 64));
  return seeds;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace test = feedline::test;
  const feedline::ByteReader header = {{data, size}, std::endian::little};
  if ((header.u16(6) & 0x3FFFU) * (header.u16(8) & 0x3FFFU) > 1U << 15U) return 0;
  const std::string frame(feedline::as_text(header.bytes));
  // Most changed frames run out of bits, unless they are given more.
  for (const std::string& tried : {frame, frame + std::string(size, '\x5b')}) {
    const test::WebpComparison result =
        test::compare_with_libwebp(test::file_around(tried), std::hash<std::string>()(tried));
    test::require(!result.difference, result.difference.value_or(""));
  }
  return 0;
}
