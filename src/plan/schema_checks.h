#pragma once

#include "feedline/sample.h"
#include "feedline/schema.h"

namespace feedline {

/// Throws ConfigError if a loader cannot serve this schema.
void check_schema(const Schema& schema);

/// Throws DataError if a source's value is not what its schema promised.
void check_value(const Field& field, const Value& value);

/// Whether `shape` has `pattern`'s extents, wherever those do not vary.
bool matches(const Shape& shape, const Shape& pattern);

}  // namespace feedline
