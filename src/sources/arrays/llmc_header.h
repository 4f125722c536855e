// The token files of llm.c and modded-nanogpt start with 256 little-endian int32: a magic number, a
// version, the number of tokens, and zeros.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "feedline/dtype.h"

namespace feedline {

inline constexpr std::int64_t kLlmcHeaderBytes = 1024;

struct LlmcHeader {
  DType dtype;
  std::int64_t tokens;
};

/// From a file's first bytes and its size. Nothing if it has no such header. Throws DataError for
/// llm.c's files of evaluation examples.
std::optional<LlmcHeader> parse_llmc_header(std::string_view start, std::int64_t file_bytes);

}  // namespace feedline
