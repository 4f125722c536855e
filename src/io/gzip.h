#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "io/byte_source.h"

namespace feedline {

bool is_gzip(const ByteSource& bytes);

/// Unpacks every member of a gzip file into `write`, piece by piece. If the file is damaged or cut
/// short, it writes what it can and returns the cause.
std::optional<std::string> gunzip(const ByteSource& bytes,
                                  const std::function<void(std::span<const std::byte>)>& write);

}  // namespace feedline
