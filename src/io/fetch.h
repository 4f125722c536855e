// Reading what a source has only located.
#pragma once

#include "feedline/source.h"

#include "core/text.h"
#include "io/input.h"

namespace feedline {

/// Replaces a located value with the bytes it points to, or throws DataError with the cause.
/// Returns false, and leaves it located, if that would wait and the context may not. More than
/// `most_bytes` become a large file instead.
bool fetch(Value& value, const ReadContext& context = {}, std::int64_t most_bytes = INT64_MAX);

/// Gives `value` a video or a sound that is `length` bytes of `input`, and is read as it is
/// decoded. It is for those over kLargestWholeMedia.
void set_large_file(Value& value, std::shared_ptr<const Input> input, std::int64_t offset,
                    std::int64_t length);

/// Returns what `read` does, and names the field in a DataError that is the sample's fault.
template <typename Read>
auto in_field(std::string_view field, Read read) try {
  return read();
} catch (const StorageError&) {
  throw;
} catch (const DataError& error) {
  throw DataError(concat("in its \"", field, "\", ", error.cause()));
}

/// Fetches each value that is located, or only opens it if it is a large video or sound. An error
/// in any field but the first names that field.
ReadStatus fetch_located(Sample& sample, const ReadContext& context);

/// For the result of a read that was allowed to wait. Throws ConfigError unless it is kDone.
void check_is_done(ReadStatus status);

}  // namespace feedline
