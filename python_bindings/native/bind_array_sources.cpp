#include <utility>

#include "bindings.h"
#include "callbacks.h"
#include "feedline/detail/arrow_table.h"
#include "feedline/sources/arrays.h"
#include "feedline/sources/tokens.h"
#include "opening.h"
#include "samples.h"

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

/// An address and a size.
using Buffer = std::tuple<std::uintptr_t, std::size_t>;
/// As the members of ArrowArray.
using PlainArray = std::tuple<std::int64_t, Buffer, Buffer, int, std::int64_t, Buffer>;

template <typename T>
std::span<const T> to_span(const Buffer& buffer) {
  return {to_pointer<const T*>(std::get<0>(buffer)), std::get<1>(buffer) / sizeof(T)};
}

/// `chunks` yields the rows and the arrays of each, so that they are never all in Python at once.
detail::ArrowColumn arrow_column(int layout, const std::string& dtype, const nb::iterable& chunks) {
  detail::ArrowColumn column = {
      static_cast<detail::ArrowColumn::Layout>(layout), Choice<DType>(dtype), {}};
  for (const nb::handle item : chunks) {
    const auto [rows, arrays] = nb::cast<std::tuple<std::int64_t, std::vector<PlainArray>>>(item);
    detail::ArrowColumn::Chunk& chunk = column.chunks.emplace_back();
    chunk.rows = rows;
    for (const auto& [offset, validity, offsets, offset_bytes, list_size, data] : arrays) {
      chunk.arrays.push_back({offset, to_span<std::byte>(validity), to_span<std::byte>(offsets),
                              offset_bytes, list_size, to_span<std::byte>(data)});
    }
  }
  return column;
}

AnySource arrow_source(std::int64_t size, nb::handle fields, const Names& classes,
                       std::uint64_t fingerprint, std::vector<detail::ArrowColumn> columns,
                       const Buffer& rows, const detail::ZippedFiles& zipped, nb::object owner) {
  return detail::arrow_source({size, to_schema(fields), std::move(columns),
                               to_span<std::int64_t>(rows), to_strings(classes), fingerprint,
                               zipped, share(std::move(owner))});
}

nb::bytes read_zipped(const detail::ZippedFiles& zipped, const nb::bytes& path) {
  Value value;
  without_gil([&, text = to_string(path)] { static_cast<void>(zipped.read(text, value, {})); });
  return nb::bytes(value.bytes().data(), value.bytes().size());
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
  module.def("array_as", [](const Array& array, const std::string& kind) {
    return array.as(Choice<Kind>(kind));
  });
  module.def("tokens", tokens);
  const nb::class_<detail::ArrowColumn> opaque_column(module, "ArrowColumn");
  module.def("arrow_column", arrow_column);
  module.def("arrow_source", arrow_source);
  nb::class_<detail::ZippedFiles>(module, "ZippedFiles").def("read", read_zipped);
  module.def("zipped_files",
             [](const Names& archives) { return open<detail::ZippedFiles>(to_strings(archives)); });
}

}  // namespace feedline::python
