#include <nanobind/ndarray.h>
#include <nanobind/stl/variant.h>
#include <unistd.h>

#include <tuple>
#include <variant>

#include "bindings.h"
#include "feedline/sources/guess.h"
#include "feedline/sources/image_folder.h"
#include "feedline/sources/image_list.h"
#include "feedline/sources/segmentation_folder.h"
#include "feedline/sources/tar_shards.h"
#include "interpreter.h"
#include "kinds.h"

namespace feedline::python {
namespace {

using Names = std::vector<nb::bytes>;
using Column = std::variant<int, nb::bytes>;
using FieldChoice = std::tuple<std::string, Names, std::optional<std::string>>;
using Remote = std::tuple<std::optional<double>, nb::bytes, std::string>;

std::string_view view_of(const nb::bytes& bytes) {
  return {bytes.c_str(), bytes.size()};
}

std::string to_string(const nb::bytes& bytes) {
  return std::string(view_of(bytes));
}

std::vector<std::string> to_strings(const Names& names) {
  std::vector<std::string> strings;
  for (const nb::bytes& name : names) strings.push_back(to_string(name));
  return strings;
}

ListColumn to_column(const Column& column) {
  if (const int* position = std::get_if<int>(&column)) return *position;
  return to_string(std::get<nb::bytes>(column));
}

std::optional<Kind> to_kind(const std::optional<std::string>& name) {
  if (!name) return std::nullopt;
  return static_cast<Kind>(Spelling{"a field's kind", kKindNames}.find(*name));
}

RemoteOptions to_options(const Remote& remote) {
  const auto& [timeout, cache_dir, cache_limit] = remote;
  return {timeout, to_string(cache_dir), cache_limit};
}

/// The arguments are evaluated first, with the GIL.
template <typename T, typename... Arguments>
T open(const Arguments&... arguments) {
  return with_warnings([&] { return without_gil([&] { return T(arguments...); }); });
}

AnySource image_folder(const nb::bytes& root, const std::optional<Names>& classes,
                       const Names& extensions, const Remote& remote) {
  return open<ImageFolder>(to_string(root),
                           classes ? std::optional(to_strings(*classes)) : std::nullopt,
                           to_strings(extensions), to_options(remote));
}

AnySource image_list(const nb::bytes& file, const nb::bytes& root,
                     const std::optional<Column>& path, const std::optional<Column>& label,
                     const std::optional<std::vector<Column>>& labels, const Names& classes,
                     const std::optional<std::string>& label_dtype, const nb::bytes& suffix,
                     std::optional<int> delimiter, const std::string& encoding,
                     const Remote& remote) {
  ImageListOptions options = {.root = to_string(root),
                              .classes = to_strings(classes),
                              .labels_are_names = label_dtype == "str",
                              .suffix = to_string(suffix),
                              .delimiter = delimiter,
                              .encoding = encoding,
                              .remote = to_options(remote)};
  if (path) options.path = to_column(*path);
  if (label) options.label = to_column(*label);
  if (labels) {
    options.labels.emplace();
    for (const Column& column : *labels) options.labels->push_back(to_column(column));
  }
  if (label_dtype && !options.labels_are_names) options.label_dtype = *label_dtype;
  return open<ImageList>(to_string(file), options);
}

AnySource labelled_files(
    const Names& paths,
    const nb::ndarray<const std::int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>& labels) {
  std::vector<std::string_view> views;
  for (const nb::bytes& path : paths) views.push_back(view_of(path));
  return ImageList::from_samples(views, {labels.data(), labels.size()});
}

/// No std::exception, which the library might take for a bad sample.
struct Interrupt {
  nb::python_error raised;
};

void translate_interrupt(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (Interrupt& interrupt) {
    interrupt.raised.restore();
  }
}

/// Only the main thread gets signals, and any other must not ask for the GIL while Python exits.
void check_signals() {
  if (gettid() != getpid()) return;
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw Interrupt();
}

nb::tuple tar_shards(const Names& patterns, const std::vector<FieldChoice>& fields,
                     const Remote& remote) {
  TarShardsOptions options = {.remote = to_options(remote)};
  options.cache_dir = options.remote.cache_dir;
  for (const auto& [name, extensions, kind] : fields) {
    options.fields.push_back({name, to_strings(extensions), to_kind(kind)});
  }
  const auto source = open<TarShards>(to_strings(patterns), options);
  nb::list shards;
  for (const std::string& shard : source.shards()) shards.append(decode(shard));
  nb::list names;
  for (const Field& field : source.schema()) names.append(decode(field.name));
  return nb::make_tuple(AnySource(source), shards, names);
}

AnySource segmentation_folder(const nb::bytes& images, const nb::bytes& masks,
                              const std::string& mask_dtype, const nb::bytes& image_suffix,
                              const nb::bytes& mask_suffix, bool skip_unpaired) {
  return open<SegmentationFolder>(to_string(images), to_string(masks),
                                  SegmentationFolderOptions{mask_dtype, to_string(image_suffix),
                                                            to_string(mask_suffix), skip_unpaired});
}

}  // namespace

void bind_file_sources(nb::module_& module) {
  nb::register_exception_translator(translate_interrupt);
  detail::set_interrupt_check(check_signals);
  module.def("is_address", [](const nb::bytes& path) { return is_address(view_of(path)); });
  module.def("shown_path", [](const nb::bytes& path) { return decode(shown_path(view_of(path))); });
  module.def("image_folder", image_folder);
  module.def("image_list", image_list);
  module.def("labelled_files", labelled_files);
  module.def("tar_shards", tar_shards);
  module.def("segmentation_folder", segmentation_folder);
  module.def("mask_name", [](const AnySource& source, std::int64_t index) {
    return decode(dynamic_cast<const SegmentationFolder&>(*source).mask_name(index));
  });
  module.def("guess_source_type", [](const nb::bytes& path) {
    constexpr std::array kNames = {"folder", "list", "shards"};
    const SourceType type =
        without_gil([text = to_string(path)] { return guess_source_type(text); });
    return kNames.at(static_cast<std::size_t>(type));
  });
}

}  // namespace feedline::python
