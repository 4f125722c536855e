// Cuts a JSON file of the form {"key": [{...}, {...}, ...], ...} into small documents of that form,
// so that a file of any size is parsed in little memory, and that in the processor's cache. A cut
// falls after an element of one of those arrays. The piece before it gains `]}`, and the one after
// it begins with `{"key":[null`. Only strings and brackets are followed here: whether the pieces
// are valid is for the parser to say.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "io/byte_source.h"

namespace feedline {

struct JsonPiece {
  std::string text;
  /// Added to a position in `text`, it gives that in the file.
  std::int64_t offset = 0;
};

/// Hands over pieces of `piece_bytes` or a little more, in order. The NaN and Infinity that Python
/// writes become empty strings. Throws DataError for nesting beyond the limit, and for a file that
/// is cut short or is no JSON object.
void cut_json(const ByteSource& file, std::size_t piece_bytes,
              const std::function<void(JsonPiece&)>& take);

}  // namespace feedline
