#include <nanobind/ndarray.h>

#include <utility>

#include "bindings.h"
#include "callbacks.h"
#include "feedline/sources/arrays.h"
#include "feedline/sources/coco.h"
#include "feedline/sources/concat.h"
#include "feedline/sources/subset.h"
#include "feedline/sources/tokens.h"
#include "feedline/sources/zip.h"
#include "interpreter.h"

namespace feedline::python {
namespace {

using Indices = nb::ndarray<const std::int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
/// The type's name, the shape, the strides, and whether it is big-endian.
using Format = std::tuple<std::string, Shape, Shape, bool>;

ArrayFormat to_format(const Format& format) {
  const auto& [dtype, shape, strides, big_endian] = format;
  return {Choice<DType>(dtype), shape, strides, big_endian};
}

std::string to_string(const nb::bytes& bytes) {
  return {bytes.c_str(), bytes.size()};
}

template <typename T>
std::vector<T> to_strings(const std::vector<nb::bytes>& items) {
  std::vector<T> strings;
  strings.reserve(items.size());
  for (const nb::bytes& item : items) strings.emplace_back(to_string(item));
  return strings;
}

/// For work that reads files, or that calls a source which may be written in Python.
template <typename Work>
auto slowly(Work work) {
  return with_warnings([&] { return without_gil(work); });
}

void bind_arrays(nb::module_& module) {
  nb::class_<Array>(module, "Array")
      .def("as_plain", [](const Array& array) { return array.as(Kind::kArray); })
      .def("as_image", [](const Array& array) { return array.as(Kind::kImage); });
  module.def("memory_array", [](std::uintptr_t address, const Format& format, nb::object owner) {
    return Array(to_pointer<const void*>(address), to_format(format), share(std::move(owner)));
  });
  module.def("file_array", [](const nb::bytes& path, std::int64_t offset, const Format& format) {
    return slowly(
        [&, file = to_string(path)] { return Array::file(file, offset, to_format(format)); });
  });
  module.def("npy_array", [](const nb::bytes& path) {
    return slowly([file = to_string(path)] { return Array::npy(file); });
  });
  module.def("string_array", [](const std::vector<nb::bytes>& rows, bool is_text) {
    return Array::text(to_strings<std::string>(rows)).as(is_text ? Kind::kText : Kind::kBytes);
  });
  module.def("arrays", [](const std::vector<std::string>& names, const std::vector<Array>& arrays) {
    Arrays::Named named;
    for (const Array& array : arrays) named.emplace_back(names.at(named.size()), array);
    return slowly([&] { return AnySource(Arrays(named)); });
  });
}

AnySource open_tokens(const std::vector<nb::bytes>& files, std::int64_t length,
                      const std::optional<std::string>& dtype, std::optional<std::int64_t> stride,
                      std::int64_t header_bytes) {
  const auto paths = to_strings<std::filesystem::path>(files);
  return slowly([&] { return Tokens(paths, length, {dtype, stride, header_bytes}); });
}

/// Returns the source, and the id and name of each category.
nb::tuple open_coco(const nb::bytes& images, const nb::bytes& annotations, const std::string& masks,
                    bool dense_labels) {
  const Coco coco = slowly([&, folder = to_string(images), file = to_string(annotations)] {
    return Coco(folder, file, {masks, dense_labels});
  });
  nb::list categories;
  for (const auto& [id, name] : coco.categories()) categories.append(nb::make_tuple(id, name));
  return nb::make_tuple(AnySource(coco), categories);
}

/// Returns the bytes of each part's indices.
nb::list split_indices(const AnySource& source, const std::vector<double>& fractions,
                       std::uint64_t seed) {
  nb::list parts;
  for (const Subset& part : slowly([&] { return split(source, fractions, seed); })) {
    parts.append(nb::bytes(part.indices().data(), std::span(part.indices()).size_bytes()));
  }
  return parts;
}

}  // namespace

void bind_array_sources(nb::module_& module) {
  bind_arrays(module);
  module.def("tokens", open_tokens, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(),
             nb::arg());
  module.def("coco", open_coco);
  module.def("subset", [](const AnySource& source, const Indices& indices) {
    return AnySource(Subset(source, {indices.data(), indices.data() + indices.size()}));
  });
  module.def("split", split_indices);
  module.def("concat",
             [](const std::vector<AnySource>& sources) { return AnySource(Concat(sources)); });
  module.def("zip",
             [](const std::vector<AnySource>& sources, const std::vector<std::string>& prefixes) {
               return AnySource(Zip(sources, prefixes));
             });
}

}  // namespace feedline::python
