// The kinds of fields, as Python knows them.
#pragma once

#include <string_view>

#include "bindings.h"
#include "feedline/schema.h"

namespace feedline::python {

inline std::string_view kind_name(Kind kind) {
  return Choice(kind).name();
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
