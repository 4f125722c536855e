#include <nanobind/stl/variant.h>

#include <chrono>
#include <stdexcept>
#include <tuple>
#include <variant>

#include "bindings.h"
#include "callbacks.h"
#include "feedline/credentials.h"
#include "feedline/detail/hub.h"
#include "feedline/detail/source_access.h"
#include "feedline/sources/coco.h"
#include "feedline/sources/media.h"
#include "feedline/sources/segmentation_folder.h"
#include "feedline/sources/tar_shards.h"
#include "feedline/sources/voc.h"
#include "feedline/sources/yolo.h"
#include "interpreter.h"
#include "opening.h"
#include "samples.h"

namespace feedline::python {
namespace {

using Column = std::variant<int, nb::bytes>;
using Filter = std::tuple<Column, Names>;
using FieldChoice = std::tuple<std::string, Names, std::optional<std::string>>;

ListColumn to_column(const Column& column) {
  if (const int* position = std::get_if<int>(&column)) return *position;
  return to_string(std::get<nb::bytes>(column));
}

/// Opens whichever of the three reads that kind of file.
template <typename Images, typename Videos, typename Sounds>
AnySource open_for(const std::string& kind, const auto&... arguments) {
  if (kind == "video") return open<Videos>(arguments...);
  if (kind == "audio") return open<Sounds>(arguments...);
  return open<Images>(arguments...);
}

AnySource file_folder(const std::string& kind, const nb::bytes& root, const Names& classes,
                      const Names& extensions, bool skip_strays, const Remote& remote) {
  const ImageFolderOptions options = {.classes = to_strings(classes),
                                      .extensions = to_strings(extensions),
                                      .skip_strays = skip_strays};
  return open_for<ImageFolder, VideoFolder, AudioFolder>(kind, to_string(root),
                                                         with_remote(options, remote));
}

AnySource file_list(const std::string& kind, const nb::bytes& file_or_text, bool is_text,
                    const nb::bytes& root, const std::optional<Column>& path,
                    const std::optional<Column>& label,
                    const std::optional<std::vector<Column>>& labels, const Names& classes,
                    const std::optional<std::string>& label_dtype, const std::vector<Filter>& where,
                    const nb::bytes& suffix, std::optional<int> delimiter,
                    const std::string& encoding, const Remote& remote,
                    std::optional<bool> multi_label, const std::string& label_separators,
                    const std::optional<Column>& caption, std::optional<bool> header,
                    bool match_case, const std::optional<Column>& start,
                    const std::optional<Column>& end, const std::optional<Column>& duration,
                    bool whole_files) {
  ImageListOptions options = {.root = to_string(root),
                              .classes = to_strings(classes),
                              .labels_are_names = label_dtype == "str",
                              .suffix = to_string(suffix),
                              .delimiter = delimiter,
                              .encoding = encoding,
                              .multi_label = multi_label,
                              .label_separators = label_separators,
                              .header = header,
                              .match_case = match_case,
                              .whole_files = whole_files};
  if (start) options.start = to_column(*start);
  if (end) options.end = to_column(*end);
  if (duration) options.duration = to_column(*duration);
  if (caption) options.caption = to_column(*caption);
  if (path) options.path = to_column(*path);
  if (label) options.label = to_column(*label);
  if (labels) {
    options.labels.emplace();
    for (const Column& column : *labels) options.labels->push_back(to_column(column));
  }
  if (label_dtype && !options.labels_are_names) options.label_dtype = *label_dtype;
  for (const auto& [column, values] : where) {
    options.where.push_back({to_column(column), to_strings(values)});
  }
  const auto open_list = [&](const auto& list) {
    return open_for<ImageList, VideoList, AudioList>(kind, list, with_remote(options, remote));
  };
  return is_text ? open_list(ListText{view_of(file_or_text)}) : open_list(to_string(file_or_text));
}

AnySource labelled_files(const Names& paths, const Integers& labels) {
  std::vector<std::string_view> views;
  for (const nb::bytes& path : paths) views.push_back(view_of(path));
  return detail::labelled_files(views, {labels.data(), labels.size()});
}

/// Returns the source, and its shards.
nb::tuple tar_shards(const Names& patterns, const std::vector<FieldChoice>& fields,
                     bool skip_strays, const Remote& remote, const std::string& config,
                     const std::string& split) {
  TarShardsOptions options{.skip_strays = skip_strays, .config = config, .split = split};
  for (const auto& [name, extensions, kind] : fields) {
    options.fields.push_back({name, to_strings(extensions)});
    if (kind) options.fields.back().kind = Choice<Kind>(*kind);
  }
  const auto source = open<TarShards>(to_strings(patterns), with_remote(options, remote));
  return nb::make_tuple(AnySource(source), decode_each(source.shards()));
}

AnySource segmentation_folder(const nb::bytes& images, const nb::bytes& masks,
                              const std::string& mask_dtype, const nb::bytes& image_suffix,
                              const nb::bytes& mask_suffix, bool skip_unpaired,
                              const Remote& remote) {
  const SegmentationFolderOptions options = {mask_dtype, to_string(image_suffix),
                                             to_string(mask_suffix), skip_unpaired};
  return open<SegmentationFolder>(to_string(images), to_string(masks),
                                  with_remote(options, remote));
}

/// Returns the source; the id, name and label of each category; the images' and the categories' ids
/// where they are names; and the keypoints' names and skeleton.
nb::tuple coco(const nb::bytes& images, const nb::bytes& annotations, const std::string& masks,
               bool dense_labels, const Names& classes, bool skip_incomplete, bool box_masks,
               bool keypoints, const nb::bytes& segments, bool join_captions,
               const Remote& remote) {
  CocoOptions options = {masks, dense_labels, to_strings(classes), skip_incomplete, box_masks};
  options.keypoints = keypoints;
  options.segments = to_string(segments);
  options.join_captions = join_captions;
  const auto source =
      open<Coco>(to_string(images), to_string(annotations), with_remote(options, remote));
  nb::list categories;
  for (const auto& [id, name] : source.categories()) {
    const auto label = source.category_labels().find(id);
    const bool has_label = label != source.category_labels().end();
    categories.append(nb::make_tuple(id, name, has_label ? nb::cast(label->second) : nb::none()));
  }
  return nb::make_tuple(AnySource(source), categories, source.image_ids(), source.category_ids(),
                        source.keypoint_names(), source.skeleton());
}

AnySource yolo(const nb::bytes& data, const std::string& split, const std::string& masks,
               std::optional<bool> keypoints, bool oriented_boxes, const Names& classes,
               const nb::bytes& root, const std::vector<int>& kpt_shape, bool box_masks,
               bool upright, bool strict, const Remote& remote) {
  const YoloOptions options = {.split = split,
                               .masks = masks,
                               .keypoints = keypoints,
                               .oriented_boxes = oriented_boxes,
                               .classes = to_strings(classes),
                               .root = to_string(root),
                               .kpt_shape = kpt_shape,
                               .box_masks = box_masks,
                               .upright = upright,
                               .strict = strict};
  return open<Yolo>(to_string(data), with_remote(options, remote));
}

AnySource voc(const nb::bytes& images, const nb::bytes& annotations, const std::string& split,
              const std::string& masks, const Names& classes, std::optional<bool> one_based,
              const std::string& wrong_size, bool difficult_as_crowd, bool box_masks, bool strict,
              const Remote& remote) {
  const VocOptions options = {.split = split,
                              .masks = masks,
                              .classes = to_strings(classes),
                              .one_based = one_based,
                              .wrong_size = wrong_size,
                              .difficult_as_crowd = difficult_as_crowd,
                              .box_masks = box_masks,
                              .strict = strict};
  return open<Voc>(to_string(images), to_string(annotations), with_remote(options, remote));
}

/// The credential provider, which asks the cloud's own Python library.
std::optional<Credentials> ask_python(const CredentialRequest& request) {
  using Answer = std::tuple<std::string, std::string, std::string, std::optional<std::int64_t>>;
  const GilHold gil;
  const Credentials refused = request.refused.value_or(Credentials());
  PyObject* result = unless_exiting([&] {
    PyObject* providers = PyImport_ImportModule("feedline._io.providers");
    if (providers == nullptr) return providers;
    PyObject* answer = PyObject_CallMethod(providers, "provide", "sy", request.scheme.c_str(),
                                           (refused.key_id + refused.token).c_str());
    Py_DECREF(providers);
    return answer;
  });
  if (result == nullptr) {
    const nb::python_error raised;
    throw std::runtime_error(nb::str(raised.value()).c_str());
  }
  const auto answer = nb::cast<std::optional<Answer>>(nb::steal(result));
  if (!answer) return std::nullopt;
  const auto& [key_id, secret, token, expiry] = *answer;
  Credentials credentials = {key_id, secret, token};
  if (expiry) credentials.expiry = std::chrono::system_clock::from_time_t(*expiry);
  return credentials;
}

}  // namespace

void bind_file_sources(nb::module_& module) {
  set_credential_provider(ask_python);
  module.def("is_address", [](const nb::bytes& path) { return detail::is_address(view_of(path)); });
  module.def("shown_path",
             [](const nb::bytes& path) { return decode(detail::shown_path(view_of(path))); });
  module.def("pinned_address",
             [](const nb::bytes& path) { return decode(detail::pinned_address(to_string(path))); });
  module.def("file_folder", file_folder);
  module.def("file_keys", [](const AnySource& folder, std::size_t root_length) {
    const std::vector<std::int64_t> keys =
        without_gil([&] { return detail::file_keys(*folder, root_length); });
    return nb::bytes(keys.data(), keys.size() * sizeof(std::int64_t));
  });
  module.def("file_checksum", [](const nb::bytes& path) {
    return without_gil([file = to_string(path)] { return detail::file_checksum(file); });
  });
  module.def("file_list", file_list);
  module.def("labelled_files", labelled_files);
  module.def("tar_shards", tar_shards);
  module.def("segmentation_folder", segmentation_folder);
  module.def("mask_name", [](const AnySource& source, std::int64_t index) {
    return decode(dynamic_cast<const SegmentationFolder&>(*source).mask_name(index));
  });
  module.def("coco", coco);
  module.def("yolo", yolo);
  module.def("voc", voc);
  module.def("kind_of_file", [](const nb::bytes& name) {
    const std::optional<Kind> kind = detail::kind_of_file(view_of(name));
    return kind ? std::optional(kind_name(*kind)) : std::nullopt;
  });
  module.def("guess_source_type", [](const nb::bytes& path) {
    constexpr std::array kNames = {"folder", "list", "shards", "Parquet files", "TFRecord files"};
    const detail::SourceType type =
        without_gil([text = to_string(path)] { return detail::guess_source_type(text); });
    return kNames.at(static_cast<std::size_t>(type));
  });
}

}  // namespace feedline::python
