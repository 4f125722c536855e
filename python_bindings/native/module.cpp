#include "bindings.h"
#include "interpreter.h"

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace feedline::python;
  nb::set_leak_warnings(false);  // A batch may well be alive when the interpreter exits.
  route_errors_and_warnings();
  module.attr("version") = FEEDLINE_VERSION;
  bind_sources(module);
  bind_ops(module);
  bind_batch(module);
  bind_loader(module);
  bind_devices(module);
}
