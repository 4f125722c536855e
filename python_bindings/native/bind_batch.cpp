#include <span>

#include "bindings.h"
#include "dlpack.h"
#include "feedline/batch.h"
#include "kinds.h"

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

void bind_tensor(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor")
      .def("shape", &Tensor::shape)
      .def("strides", &Tensor::strides)
      .def("dtype", [](const Tensor& tensor) { return Choice(tensor.dtype()).name(); })
      .def("gpu", [](const Tensor& tensor) { return tensor.device().index; })
      .def("address",
           [](const Tensor& tensor) { return reinterpret_cast<std::uintptr_t>(tensor.raw_data()); })
      .def("bits",
           [](const Tensor& tensor) {
             const DType dtype =
                 tensor.dtype() == DType::kBFloat16 ? DType::kUInt16 : tensor.dtype();
             return Tensor(tensor.storage(), tensor.raw_data(), dtype, tensor.shape(),
                           tensor.strides());
           })
      .def("record_stream",
           [](const Tensor& tensor, std::uintptr_t stream) {
             tensor.record_stream(to_pointer<Stream>(stream));
           })
      .def("capsule", [](const Tensor& tensor, std::optional<std::uintptr_t> handle, bool versioned,
                         bool copy, bool to_host) {
        std::optional<Stream> stream;
        if (handle) stream = to_pointer<Stream>(*handle);
        return to_capsule(tensor, stream, versioned, copy, to_host);
      });
}

}  // namespace

void bind_batch(nb::module_& module) {
  const auto kinds = spelling(Kind{}).names;
  module.attr("kinds") = std::vector<std::string>(kinds.begin(), kinds.end());
  bind_tensor(module);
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
