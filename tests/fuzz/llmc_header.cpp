// Any bytes as the start of a token file: no header, a DataError, or a header of unsigned tokens.
#include "sources/arrays/llmc_header.h"

#include <array>

#include "feedline/error.h"
#include "fuzz/target.h"

std::vector<std::string> feedline::test::fuzz_seeds() {
  const auto file = [](std::array<std::uint32_t, 3> words, std::size_t token_bytes) {
    std::string bytes(reinterpret_cast<const char*>(words.data()), sizeof(words));
    bytes.resize(kLlmcHeaderBytes + words[2] * token_bytes);
    return bytes;
  };
  return {file({20240520, 1, 8}, 2), file({20240520, 1, 8}, 4), file({20240801, 7, 8}, 4),
          file({20240522, 1, 2}, 2)};
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  using feedline::DType;
  const std::string_view file(reinterpret_cast<const char*>(data), size);
  const auto header = feedline::parse_llmc_header(file, std::ssize(file));
  if (!header) return 0;
  feedline::test::require(header->tokens >= 0, "a count is not negative");
  feedline::test::require(header->dtype == DType::kUInt16 || header->dtype == DType::kUInt32,
                          "tokens are unsigned");
  return 0;
} catch (const feedline::DataError&) {
  return 0;
}
