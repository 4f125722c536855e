// Values as people and spreadsheets write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace feedline {

bool is_utf8(std::string_view text);

/// Without the white space at its ends, be it a no-break space.
std::string_view trim(std::string_view text);

struct Number {
  double real;
  std::optional<std::int64_t> integer;  ///< If it is exactly one, be it written 3, 3.0 or 3e0.
};

/// All of `text` as a decimal number, whatever the locale. "nan" and "inf" count.
std::optional<Number> parse_number(std::string_view text);

}  // namespace feedline
