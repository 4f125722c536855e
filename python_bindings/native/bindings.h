// The native module is thin and private. The Python package checks argument types, and holds the
// documentation and everything that touches another framework.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstdint>

#include "feedline/error.h"

namespace feedline::python {

namespace nb = nanobind;

void bind_sources(nb::module_& module);
void bind_file_sources(nb::module_& module);
void bind_table_sources(nb::module_& module);
void bind_array_sources(nb::module_& module);
void bind_python_source(nb::module_& module);
void bind_worker_tasks(nb::module_& module);
void bind_codecs(nb::module_& module);
void bind_ops(nb::module_& module);
void bind_albumentations(nb::module_& module);
void bind_tensor(nb::module_& module);
void bind_batch(nb::module_& module);
void bind_sampling(nb::module_& module);
void bind_loader(nb::module_& module);
void bind_transform(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_deferred(nb::module_& module);
void bind_workers(nb::module_& module);

/// Python knows streams and addresses as integers.
template <typename Pointer>
Pointer to_pointer(std::uintptr_t number) {
  return reinterpret_cast<Pointer>(number);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace feedline::python
