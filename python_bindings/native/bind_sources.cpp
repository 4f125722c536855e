#include "bindings.h"
#include "feedline/detail/loader_access.h"
#include "interpreter.h"
#include "samples.h"

namespace feedline::python {
namespace {

nb::list read(const AnySource& source, std::int64_t index) {
  const Schema schema = source->schema();
  Sample sample(schema);
  without_gil([&] { detail::LoaderAccess::read(*source, index, sample); });
  return to_python(sample);
}

}  // namespace

void bind_sources(nb::module_& module) {
  nb::class_<AnySource>(module, "Source")
      .def("size", [](const AnySource& source) { return source->size(); })
      .def("fields", [](const AnySource& source) { return to_python(source->schema()); })
      .def("fingerprint",
           [](const AnySource& source) {
             return without_gil([&] { return source->fingerprint(); });
           })
      .def("read", read)
      .def("name",
           [](const AnySource& source, std::int64_t index) { return decode(source->name(index)); })
      .def("classes", [](const AnySource& source) {
        nb::list names;
        for (const std::string& name : source->classes()) names.append(decode(name));
        return names;
      });
}

}  // namespace feedline::python
