// What the WebP tests and the fuzzer share.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "jpeg/checks.h"

namespace feedline::test {

enum class WebpKind : std::uint8_t { kLossy, kSimpleFilter, kWithAlpha, kLossless };

/// A photograph, noise or hard edges, under random settings of libwebp's encoder.
std::string random_webp(Rng& rng, int longest_side, WebpKind kind = WebpKind::kLossy);

/// The content of a lossy file's "VP8 " chunk, and a file around such content.
std::string_view frame_of(std::string_view file);
std::string file_around(std::string_view frame);

struct WebpComparison {
  bool ours_took_it = false;  ///< Otherwise it was left to libwebp.
  bool is_bad = false;
  bool was_known_sound = false;  ///< When it was read again.
  std::optional<std::string> difference;
};
/// Decodes all of a still image with plain libwebp, and a region of it, chosen by `seed`, with
/// open_webp(). Returns what differs, in pixels or in whether the file is bad.
WebpComparison compare_with_libwebp(std::string_view file, std::uint64_t seed);

}  // namespace feedline::test
