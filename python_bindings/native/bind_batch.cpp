#include <span>

#include "bindings.h"
#include "feedline/batch.h"
#include "samples.h"

namespace feedline::python {
namespace {

template <typename T>
nb::bytearray to_bytearray(std::span<const T> items) {
  return nb::bytearray(items.data(), items.size_bytes());
}

nb::list strings(const Batch& batch, std::string_view name) {
  nb::list items;
  for (const std::string& item : batch.strings(name))
    items.append(to_string_item(item, batch.kind(name)));
  return items;
}

}  // namespace

void bind_batch(nb::module_& module) {
  const auto kinds = spelling(Kind{}).names;
  module.attr("kinds") = std::vector<std::string>(kinds.begin(), kinds.end());
  nb::class_<Batch>(module, "Batch")
      .def("size", &Batch::size)
      .def("names", &Batch::names)
      .def("contains", &Batch::contains)
      .def("tensor",
           [](const Batch& batch, std::string_view name) -> Tensor { return batch[name]; })
      .def("strings", strings)
      .def("is_string",
           [](const Batch& batch, std::string_view name) { return is_string(batch.kind(name)); })
      .def("kind",
           [](const Batch& batch, std::string_view name) { return kind_name(batch.kind(name)); })
      .def("indices", [](const Batch& batch) { return to_bytearray(batch.indices()); })
      .def("valid", [](const Batch& batch) { return to_bytearray(batch.valid()); })
      .def("parts", &Batch::parts);
}

}  // namespace feedline::python
