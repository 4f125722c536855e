#include <string>
#include <tuple>
#include <vector>

#include "bindings.h"
#include "feedline/detail/uploader.h"
#include "feedline/device.h"
#include "interpreter.h"

namespace feedline::python {
namespace {

using PyUploader = SlowToDestroy<detail::Uploader>;
/// Address, dtype, shape and strides. The caller keeps the memory alive.
using ArrayFacts = std::tuple<std::uintptr_t, std::string, Shape, Shape>;

nb::list list_gpus() {
  nb::list gpus;
  for (const GpuInfo& gpu : without_gil(devices)) {
    gpus.append(nb::make_tuple(gpu.device.name(), gpu.name, gpu.total_bytes, gpu.free_bytes));
  }
  return gpus;
}

PyUploader make_uploader(const std::vector<std::string>& device, int depth) {
  return with_warnings(
      [&] { return PyUploader(without_gil([&] { return detail::Uploader(device, depth); })); });
}

std::vector<Tensor> upload(const PyUploader& uploader, const std::vector<ArrayFacts>& facts) {
  const GilRelease release;
  std::vector<detail::HostArray> arrays;
  arrays.reserve(facts.size());
  for (const auto& [address, dtype, shape, strides] : facts) {
    arrays.push_back({to_pointer<const void*>(address), Choice<DType>(dtype), shape, strides});
  }
  return uploader->upload(arrays);
}

}  // namespace

void bind_devices(nb::module_& module) {
  module.def("gpus", list_gpus);
  module.attr("dtypes") =
      std::vector(spelling(DType{}).names.begin(), spelling(DType{}).names.end());
  nb::class_<PyUploader>(module, "Uploader")
      .def("device", [](const PyUploader& uploader) { return uploader->device().name(); })
      .def("upload", upload)
      .def("close", [](const PyUploader& uploader) { without_gil([&] { uploader->close(); }); });
  module.def("uploader", make_uploader);
}

}  // namespace feedline::python
