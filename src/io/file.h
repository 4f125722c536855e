#pragma once

#include "feedline/sample.h"

namespace feedline {

/// Replaces a located value with the bytes it points to, or throws DataError with the cause.
/// The file is read, never mapped, so one that shrinks meanwhile is an error and not a SIGBUS.
void fetch(Value& value);

}  // namespace feedline
