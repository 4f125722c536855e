// Checks the files that libsndfile decodes, since it takes a file that is cut short for a short
// one.
#pragma once

#include <cstdint>
#include <optional>

#include "codecs/audio/file_cursor.h"

namespace feedline {

struct SoundContainer {
  const char* format;
  std::int64_t start = 0;  ///< After any tags.
  /// Where a WAV file that was written to a pipe has a placeholder for the size of its data.
  std::optional<std::int64_t> placeholder = {};
  /// How many samples an Ogg file's last page has.
  std::int64_t last_page_samples = 0;
};

/// Returns the offset after any ID3v2 tags.
std::int64_t skip_id3_tags(FileCursor& file);

/// Nothing unless the file is WAV, AIFF, AU, SPHERE, or Ogg with Vorbis or Opus alone. Throws
/// DataError if it is cut short.
std::optional<SoundContainer> examine_container(FileCursor& file, std::int64_t start);

}  // namespace feedline
