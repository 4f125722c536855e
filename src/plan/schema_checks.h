#pragma once

#include <string_view>
#include <vector>

#include "feedline/sample.h"
#include "plan/output.h"

namespace feedline {

/// Throws ConfigError if a loader cannot serve this schema. `owner` is as in "the source's".
void check_schema(std::string_view owner, const Schema& schema);

/// Throws ConfigError if two of a batch's names would be the same.
void check_batch_names(const std::vector<Output>& outputs);

/// Throws DataError if a value is not what its schema promised.
void check_value(std::string_view owner, const Field& field, const Value& value);

/// Whether `shape` has `pattern`'s extents, wherever those do not vary.
bool matches(const Shape& shape, const Shape& pattern);

}  // namespace feedline
