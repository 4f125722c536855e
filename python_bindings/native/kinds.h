// The kinds of fields, as Python knows them.
#pragma once

#include <array>
#include <string_view>

#include "bindings.h"
#include "feedline/schema.h"

namespace feedline::python {

/// In the order of Kind.
inline constexpr std::array<std::string_view, 8> kKindNames = {
    "image", "mask", "boxes", "label", "array", "text", "bytes", "transform"};

inline std::string_view kind_name(Kind kind) {
  return kKindNames.at(static_cast<std::size_t>(kind));
}

/// A str for text, and bytes for any other kind. Text that is not UTF-8 loses nothing: encoding it
/// with "surrogateescape" gives its bytes back.
inline nb::object to_string_item(std::string_view bytes, Kind kind) {
  if (kind != Kind::kText) return nb::bytes(bytes.data(), bytes.size());
  PyObject* text = PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "surrogateescape");
  if (text == nullptr) throw nb::python_error();
  return nb::steal(text);
}

}  // namespace feedline::python
