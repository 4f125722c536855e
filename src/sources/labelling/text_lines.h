// The small text files of labelling tools.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/text.h"
#include "feedline/error.h"

namespace feedline {

/// Calls `visit` with each line, trimmed, and its number from 1. Unless `encoding` is given, the
/// text is UTF-8, or has the byte-order mark of another. Throws DataError.
void for_each_line(std::string_view text,
                   const std::function<void(std::int64_t number, std::string_view line)>& visit,
                   const std::string& encoding = "");

[[noreturn]] void refuse_at_line(std::int64_t line, const auto&... fault) {
  throw DataError(concat("line ", line, " ", fault...));
}

/// In quotes, cut short if it is long, and fit for a message.
std::string excerpt(std::string_view text);

/// A finite number, whose decimal mark may be a comma.
std::optional<double> parse_coordinate(std::string_view text);

/// A path as any system writes it, with slashes and without quotes.
std::string portable_path(std::string_view written);

/// With plain spaces for no-break ones. Throws DataError unless `written`, which is on that line,
/// is short and UTF-8.
std::string class_name(std::string_view written, std::int64_t line);

}  // namespace feedline
