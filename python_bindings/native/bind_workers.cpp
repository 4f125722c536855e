// What worker processes need from the system, and Python does not offer.
#include <malloc.h>
#include <nanobind/ndarray.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <memory>

#include "bindings.h"
#include "feedline/detail/framework.h"
#include "interpreter.h"

namespace feedline::python {
namespace {

using Bytes = nb::ndarray<nb::numpy, std::uint8_t, nb::ndim<1>>;

struct Mapping {
  Mapping(int file, std::size_t bytes)
      : data(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, 0)),
        size(bytes) {}
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() {
    if (data != MAP_FAILED) munmap(data, size);
  }

  void* data;
  std::size_t size;
};

[[noreturn]] void raise_errno() {
  PyErr_SetFromErrno(PyExc_OSError);
  throw nb::python_error();
}

/// Unlike Python's mmap, it keeps no descriptor, so a program can hold any number of batches.
Bytes map_shared(int file) {
  struct stat status = {};
  if (fstat(file, &status) != 0) raise_errno();
  auto mapping = without_gil([&] { return std::make_unique<Mapping>(file, status.st_size); });
  if (mapping->data == MAP_FAILED) raise_errno();
  const nb::capsule owner(mapping.get(),
                          [](void* kept) noexcept { delete static_cast<Mapping*>(kept); });
  const Mapping& owned = *mapping.release();
  return {owned.data, {owned.size}, owner};
}

/// By default glibc returns each batch's memory to the system, and faults it in again for the next.
void keep_freed_memory() {
  constexpr int kLargestFromHeap = 1 << 28;
  constexpr int kMostKept = 1 << 29;
  constexpr int kOlderGlibcsLargest = 1 << 25;
  // NOLINTBEGIN(concurrency-mt-unsafe): it takes the allocator's lock.
  mallopt(M_MMAP_THRESHOLD, kOlderGlibcsLargest);
  mallopt(M_MMAP_THRESHOLD, kLargestFromHeap);
  mallopt(M_TRIM_THRESHOLD, kMostKept);
  // NOLINTEND(concurrency-mt-unsafe)
}

}  // namespace

void bind_workers(nb::module_& module) {
  module.def("map_shared", map_shared);
  module.def("default_thread_count", detail::default_thread_count);
  module.def("keep_freed_memory", keep_freed_memory);
}

}  // namespace feedline::python
