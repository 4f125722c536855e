#include <string>
#include <tuple>
#include <vector>

#include "bindings.h"
#include "callbacks.h"
#include "feedline/detail/framework.h"
#include "feedline/detail/uploader.h"
#include "feedline/device.h"
#include "interpreter.h"

namespace feedline::python {
namespace {

using PyUploader = SlowToDestroy<detail::Uploader>;
/// Address, dtype, shape and strides. The caller keeps the memory alive.
using ArrayFacts = std::tuple<std::uintptr_t, std::string, Shape, Shape>;

/// The functions of feedline._device.frameworks. They are never released, since any thread may call
/// them.
struct FrameworkFunctions {
  nb::handle state;
  nb::handle release_cache;
};

FrameworkFunctions& framework_functions() {
  static FrameworkFunctions functions;
  return functions;
}

/// Returns null if the function raised.
nb::object call(nb::handle function) {
  return nb::steal(unless_exiting([&] { return PyObject_CallNoArgs(function.ptr()); }));
}

detail::FrameworkState framework_state() {
  const GilHold gil;
  const nb::object state = call(framework_functions().state);
  if (!state) throw nb::python_error();
  const auto number = [&](int place) { return nb::cast<std::optional<int>>(state[place]); };
  return {number(0), number(1), number(2)};
}

/// Our threads may wait for the GIL here, since nobody waits for them or their locks with it held.
void release_framework_cache() noexcept {
  try {
    const GilHold gil;
    // The collector could close the very loader whose locks this thread holds.
    const bool was_collecting = PyGC_Disable() != 0;
    const nb::handle release = framework_functions().release_cache;
    if (!call(release)) PyErr_WriteUnraisable(release.ptr());
    if (was_collecting) PyGC_Enable();
  } catch (const std::exception&) {
    return;  // Python is exiting.
  }
}

void set_framework(nb::callable state, nb::callable release_cache) {
  static constexpr detail::Framework kPython = {framework_state, release_framework_cache};
  framework_functions() = {state.release(), release_cache.release()};
  detail::set_framework(&kPython);
}

nb::list list_gpus() {
  nb::list gpus;
  for (const GpuInfo& gpu : without_gil(devices)) {
    gpus.append(nb::make_tuple(gpu.device.name(), gpu.name, gpu.total_bytes, gpu.free_bytes));
  }
  return gpus;
}

PyUploader make_uploader(const std::vector<std::string>& device, int depth) {
  return with_warnings([&] {
    return PyUploader(without_gil(
        [&] { return detail::Uploader(device, depth, detail::default_thread_count()); }));
  });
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

void copy_in_parallel(std::uintptr_t to, std::uintptr_t from, std::size_t bytes, int cores) {
  const GilRelease release;
  detail::copy_in_parallel(to_pointer<void*>(to), to_pointer<const void*>(from), bytes, cores);
}

}  // namespace

void bind_devices(nb::module_& module) {
  module.def("gpus", list_gpus);
  module.def("set_framework", set_framework);
  module.attr("dtypes") =
      std::vector(spelling(DType{}).names.begin(), spelling(DType{}).names.end());
  nb::class_<PyUploader>(module, "Uploader")
      .def("device", [](const PyUploader& uploader) { return uploader->device().name(); })
      .def("make_current", [](const PyUploader& uploader) { uploader->make_current(); })
      .def("upload", upload)
      .def("close", [](const PyUploader& uploader) { without_gil([&] { uploader->close(); }); });
  module.def("uploader", make_uploader);
  module.def("copy_in_parallel", copy_in_parallel);
}

}  // namespace feedline::python
