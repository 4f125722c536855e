#include "bindings.h"

namespace feedline::python {

void bind_color_ops(nb::module_& /*module*/) {}

}  // namespace feedline::python
