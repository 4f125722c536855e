#include "bindings.h"

namespace feedline::python {

void bind_mixing_ops(nb::module_& /*module*/) {}

}  // namespace feedline::python
