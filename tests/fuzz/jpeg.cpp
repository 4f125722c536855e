// Any bytes as a JPEG: no crash, and seeking changes neither the pixels nor the verdict.
#include <cstdlib>
#include <iostream>

#include "fuzz/target.h"
#include "jpeg/checks.h"

std::vector<std::string> feedline::test::fuzz_seeds() {
  Rng rng(0);
  std::vector<std::string> seeds(64);
  for (std::string& seed : seeds) seed = random_jpeg(rng, 48);
  return seeds;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const feedline::Bytes file(data, size);
  const auto result = feedline::test::compare_decoders(file, feedline::content_key(file).low);
  if (result.difference) {
    std::cerr << *result.difference << '\n';
    std::abort();
  }
  return 0;
}
