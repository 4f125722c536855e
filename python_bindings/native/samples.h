// Schemas and samples to and from the plain forms that feedline/_fields/columns.py describes. All
// of these need the GIL, and none runs Python code.
#pragma once

#include "bindings.h"
#include "feedline/sample.h"

namespace feedline::python {

inline std::string_view kind_name(Kind kind) {
  return Choice(kind).name();
}

/// A str for text, and bytes for any other kind. Text that is not UTF-8 loses nothing: encoding it
/// with "surrogateescape" gives its bytes back.
nb::object to_string_item(std::string_view bytes, Kind kind);

nb::list to_python(const Schema& schema);
Schema to_schema(nb::handle fields);

/// The items are copies. No value may be a location.
nb::list to_python(Sample& sample);
void fill_sample(nb::handle items, Sample& sample);

}  // namespace feedline::python
