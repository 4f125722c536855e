#include "bindings.h"

namespace feedline::python {

void bind_python_source(nb::module_& /*module*/) {}

}  // namespace feedline::python
