#include "bindings.h"
#include "feedline/source.h"
#include "interpreter.h"

namespace feedline::python {

void bind_sources(nb::module_& module) {
  nb::class_<AnySource>(module, "Source")
      .def("size", [](const AnySource& source) { return source->size(); })
      .def("name",
           [](const AnySource& source, std::int64_t index) { return decode(source->name(index)); })
      .def("classes", [](const AnySource& source) {
        nb::list names;
        for (const std::string& name : source->classes()) names.append(decode(name));
        return names;
      });
}

}  // namespace feedline::python
