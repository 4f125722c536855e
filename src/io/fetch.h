// Reading what a source has only located.
#pragma once

#include "feedline/source.h"

#include "core/text.h"

namespace feedline {

/// Replaces a located value with the bytes it points to, or throws DataError with the cause.
/// Returns false, and leaves it located, if that would wait and the context may not.
bool fetch(Value& value, const ReadContext& context = {});

/// Returns what `read` does, and names the field in a DataError that is the sample's fault.
template <typename Read>
auto in_field(std::string_view field, Read read) try {
  return read();
} catch (const StorageError&) {
  throw;
} catch (const DataError& error) {
  throw DataError(concat("in its \"", field, "\", ", error.cause()));
}

/// Fetches each value that is located. An error in any field but the first names that field.
ReadStatus fetch_located(Sample& sample, const ReadContext& context);

/// For the result of a read that was allowed to wait. Throws ConfigError unless it is kDone.
void check_is_done(ReadStatus status);

}  // namespace feedline
