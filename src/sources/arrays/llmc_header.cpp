#include "sources/arrays/llmc_header.h"

#include <array>
#include <cstring>

#include "feedline/error.h"

namespace feedline {

std::optional<LlmcHeader> parse_llmc_header(std::string_view start, std::int64_t file_bytes) {
  constexpr std::uint32_t kGpt2 = 20240520;
  constexpr std::uint32_t kExamples = 20240522;
  constexpr std::uint32_t kLlama3 = 20240801;
  constexpr std::uint32_t kHighestVersion = 255;
  std::array<std::uint32_t, 3> words = {};
  if (start.size() < sizeof(words)) return std::nullopt;
  std::memcpy(words.data(), start.data(), sizeof(words));
  const auto [magic, version, count] = words;
  if (version > kHighestVersion) return std::nullopt;
  if (magic == kExamples) {
    throw DataError("it is one of llm.c's files of evaluation examples, not a run of tokens");
  }
  if (magic != kGpt2 && magic != kLlama3) return std::nullopt;
  // Forks with larger vocabularies keep GPT-2's magic number for wider tokens.
  const std::int64_t tokens = count;
  const bool is_wide =
      magic == kLlama3 || (tokens > 0 && file_bytes == kLlmcHeaderBytes + 4 * tokens);
  return LlmcHeader{is_wide ? DType::kUInt32 : DType::kUInt16, tokens};
}

}  // namespace feedline
