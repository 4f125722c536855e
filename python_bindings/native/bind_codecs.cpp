#include "bindings.h"

namespace feedline::python {

void bind_codecs(nb::module_& /*module*/) {}

}  // namespace feedline::python
