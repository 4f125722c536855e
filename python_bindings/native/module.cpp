#include "bindings.h"
#include "interpreter.h"

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  namespace python = feedline::python;
  nanobind::set_leak_warnings(false);  // A batch may well be alive when the interpreter exits.
  python::route_errors_and_warnings();
  module.attr("version") = FEEDLINE_VERSION;
  python::bind_sources(module);
  python::bind_file_sources(module);
  python::bind_table_sources(module);
  python::bind_array_sources(module);
  python::bind_python_source(module);
  python::bind_worker_tasks(module);
  python::bind_codecs(module);
  python::bind_ops(module);
  python::bind_albumentations(module);
  python::bind_tensor(module);
  python::bind_batch(module);
  python::bind_sampling(module);
  python::bind_loader(module);
  python::bind_transform(module);
  python::bind_devices(module);
  python::bind_deferred(module);
  python::bind_workers(module);
}
