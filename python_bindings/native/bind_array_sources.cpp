#include "bindings.h"

namespace feedline::python {

void bind_array_sources(nb::module_& /*module*/) {}

}  // namespace feedline::python
