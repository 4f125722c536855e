// Any bytes as a JPEG: no crash, and seeking changes neither the pixels nor the verdict.
#include <cstdlib>
#include <iostream>

#include "codecs/jpeg/content_key.h"
#include "jpeg/checks.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const feedline::Bytes file(data, size);
  const auto result = feedline::test::compare_decoders(file, feedline::jpeg::content_key(file).low);
  if (result.difference) {
    std::cerr << *result.difference << '\n';
    std::abort();
  }
  return 0;
}
