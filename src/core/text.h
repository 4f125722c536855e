// Pieces for messages.
#pragma once

#include <cstddef>
#include <locale>
#include <sstream>
#include <string>
#include <string_view>

#include "feedline/tensor.h"
#include "feedline/view.h"

namespace feedline {

/// Its arguments, one after another, whatever the global locale.
template <typename... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream out;
  out.exceptions(std::ios::badbit);  // Or a lack of memory would silently cut it short.
  out.imbue(std::locale::classic());
  (out << ... << parts);
  return out.str();
}

template <typename Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text += concat(before, item);
    before = separator;
  }
  return text;
}

/// "(3, 224, 224)", with "?" for an extent that varies.
std::string to_text(const Shape& shape);
/// "(height, width)".
std::string to_text(Size size);
/// "30.1 MB".
std::string bytes_text(std::size_t bytes);
/// What an errno value means.
std::string system_message(int error);

/// Passes `message` to the warning handler. Call it with no lock held.
void warn(const std::string& message);

}  // namespace feedline
