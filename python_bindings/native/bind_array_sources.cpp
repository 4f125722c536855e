#include <utility>

#include "bindings.h"
#include "callbacks.h"
#include "feedline/sources/arrays.h"
#include "feedline/sources/tokens.h"
#include "opening.h"

namespace feedline::python {
namespace {

/// The type's name, the shape, the strides, and whether it is big-endian.
using Format = std::tuple<std::string, Shape, Shape, bool>;

ArrayFormat to_format(const Format& format) {
  const auto& [dtype, shape, strides, big_endian] = format;
  return {Choice<DType>(dtype), shape, strides, big_endian};
}

/// Returns the source, and its files.
nb::tuple tokens(const Names& files, std::int64_t length, const std::optional<std::string>& dtype,
                 std::optional<std::int64_t> stride, std::optional<std::int64_t> header_bytes,
                 bool skip_short, const Remote& remote) {
  const TokensOptions options = {dtype, stride, header_bytes, skip_short};
  const auto source = open<Tokens>(to_strings(files), length, with_remote(options, remote));
  return nb::make_tuple(AnySource(source), decode_each(source.files()));
}

}  // namespace

void bind_array_sources(nb::module_& module) {
  const nb::class_<Array> opaque(module, "Array");
  module.def("memory_array", [](std::uintptr_t address, const Format& format, nb::object owner) {
    return Array(to_pointer<const void*>(address), to_format(format), share(std::move(owner)));
  });
  module.def("mapped_array", [](std::uintptr_t address, const Format& format, nb::object owner,
                                const nb::bytes& path) {
    return slowly([&, kept = share(std::move(owner)), file = to_string(path)] {
      return Array::mapped(to_pointer<const void*>(address), to_format(format), kept, file);
    });
  });
  module.def("file_array", [](const nb::bytes& path, std::int64_t offset, const Format& format) {
    return slowly(
        [&, file = to_string(path)] { return Array::file(file, offset, to_format(format)); });
  });
  module.def("npy_array", [](const nb::bytes& path, const Remote& remote) {
    return slowly([file = to_string(path), options = with_remote(RemoteOptions(), remote)] {
      return Array::npy(file, options);
    });
  });
  module.def("string_array", [](const Names& rows, bool is_text) {
    return Array::text(to_strings(rows)).as(is_text ? Kind::kText : Kind::kBytes);
  });
  module.def("arrays", [](const std::vector<std::string>& names, const std::vector<Array>& arrays) {
    Arrays::Named named;
    for (const Array& array : arrays) named.emplace_back(names.at(named.size()), array);
    return AnySource(open<Arrays>(named));
  });
  module.def("tokens", tokens);
}

}  // namespace feedline::python
