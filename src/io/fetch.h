// Reading what a source has only located.
#pragma once

#include "feedline/sample.h"

namespace feedline {

/// Replaces a located value with the bytes it points to, or throws DataError with the cause.
void fetch(Value& value);

/// Fetches each value that is located. An error in any field but the first names that field.
void fetch_located(Sample& sample);

}  // namespace feedline
