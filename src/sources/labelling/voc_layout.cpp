#include "sources/labelling/voc_layout.h"

#include <algorithm>
#include <optional>

#include "io/ascii.h"
#include "io/open.h"
#include "sources/file_names.h"
#include "sources/labelling/text_lines.h"
#include "sources/labelling/written_paths.h"
#include "sources/plain_text.h"
#include "sources/splits.h"

namespace feedline {
namespace {

void check_is_folder(const ExportFiles& files) {
  if (files.is_remote() || files.has_folder(files.start())) return;
  throw ConfigError(
      concat("Voc takes a folder of images and one of XML files, or one with both, and ",
             files.shown(files.start()), " is no folder"));
}

/// The first of `names` that `folder` has, in any case. Otherwise `folder` itself.
std::string subfolder_named(const ExportFiles& files, const std::string& folder,
                            std::initializer_list<const char*> names) {
  if (!files.can_list()) return join_path(folder, *names.begin());
  const std::vector<std::string> folders = files.list(folder).folders;
  for (const char* name : names) {
    const auto found = std::ranges::find(
        folders, ascii::lower(name), [](const std::string& each) { return ascii::lower(each); });
    if (found != folders.end()) return join_path(folder, *found);
  }
  return folder;
}

std::optional<std::string> subfolder_of_split(const ExportFiles& files, const std::string& folder,
                                              const std::string& split) {
  if (split.empty()) return std::nullopt;
  const std::vector<std::string> folders = files.list(folder).folders;
  const std::optional<std::size_t> position = find_split(folders, split);
  return position ? std::optional(join_path(folder, folders[*position])) : std::nullopt;
}

std::vector<std::string> split_folders_in(const ExportFiles& files, const std::string& folder) {
  std::vector<std::string> folders = files.list(folder).folders;
  std::erase_if(folders, [](const std::string& name) { return !is_split_name(name); });
  return folders;
}

/// Past folders that hold nothing but another, such as VOCdevkit.
std::string innermost_folder(const ExportFiles& files) {
  constexpr int kDeepest = 4;
  std::string folder = files.start();
  for (int depth = 0; depth < kDeepest; ++depth) {
    const ExportFiles::Listing listing = files.list(folder);
    if (listing.folders.size() != 1 || is_split_name(listing.folders.front()) ||
        std::ranges::any_of(listing.files, [](const std::string& name) {
          return !is_sidecar(name) || ends_as(name, ".xml");
        })) {
      break;
    }
    folder = join_path(folder, listing.folders.front());
  }
  return folder;
}

/// Adds the splits that it has to `others`.
std::optional<std::string> find_list(const ExportFiles& files, const std::string& top,
                                     const std::string& split, bool has_masks,
                                     std::vector<std::string>& others) {
  std::vector<std::string> folders = {"ImageSets/Main", "ImageSets", "ImageSets/Segmentation"};
  if (has_masks) std::swap(folders.front(), folders.back());
  for (const std::string& name : folders) {
    const std::string folder = join_path(top, name);
    if (std::string path = join_path(folder, split + ".txt"); files.has_file(path)) return path;
    if (!files.has_folder(folder)) continue;
    std::vector<std::string> lists = files.list(folder).files;
    std::erase_if(lists, [](const std::string& each) { return !ends_as(each, ".txt"); });
    std::vector<std::string> names = lists;
    for (std::string& each : names) each.resize(without_extension(each).size());
    if (const auto at = find_split(names, split)) return join_path(folder, lists[*at]);
    others.insert(others.end(), names.begin(), names.end());
  }
  return std::nullopt;
}

}  // namespace

VocFolders find_voc_folders(const ExportFiles& image_files, const ExportFiles* annotation_files,
                            const std::string& split, bool has_masks) {
  const ExportFiles& files = annotation_files != nullptr ? *annotation_files : image_files;
  check_is_folder(image_files);
  check_is_folder(files);
  VocFolders found = {image_files.start(), files.start(), {}};
  std::vector<std::string> others;
  bool is_split_found = false;
  if (annotation_files == nullptr) {
    std::string top = innermost_folder(files);
    if (const std::optional<std::string> folder = subfolder_of_split(files, top, split)) {
      top = *folder;
      is_split_found = true;
    }
    found.images = subfolder_named(files, top, {"JPEGImages", "images"});
    found.annotations = subfolder_named(files, top, {"Annotations", "labels"});
    if (found.annotations == top) found.annotations = found.images;
  }
  if (is_split_found) return found;

  others = split_folders_in(files, found.annotations);
  if (split.empty() && others.size() < 2) return found;
  if (const auto folder = subfolder_of_split(files, found.annotations, split)) {
    found.annotations = *folder;
    found.images = subfolder_of_split(image_files, found.images, split).value_or(found.images);
    return found;
  }
  if (split.empty()) {
    throw ConfigError(concat(files.shown(found.annotations), " has the splits ", first_few(others),
                             ". Choose one with split=."));
  }
  for (const std::string& top : {parent_of(found.annotations), found.annotations}) {
    if (const auto list = find_list(files, top, split, has_masks, others)) {
      found.list = *list;
      return found;
    }
  }
  // The splits' own names come before those of each class's lists.
  std::ranges::stable_sort(others, {},
                           [](const std::string& name) { return !is_split_name(name); });
  throw ConfigError(concat(files.shown(files.start()), " has no split ", excerpt(split),
                           others.empty() ? ", nor any other. Leave split out, and divide the "
                                            "source with fl.split."
                                          : ". It has " + first_few(others)));
}

std::vector<std::string> read_voc_split(const ExportFiles& files, const std::string& list) {
  constexpr int kMostMib = 1024;
  const std::string text = files.read(list, kMostMib);
  std::vector<std::string> ids;
  opening(files.shown(list), [&] {
    for_each_line(text, [&](std::int64_t /*number*/, std::string_view line) {
      if (!line.empty() && !line.starts_with('#')) ids.emplace_back(line);
    });
  });
  const auto flag_of = [](const std::string& line) {
    const std::size_t blank = line.find_last_of(" \t");
    return blank == std::string::npos ? "" : line.substr(blank + 1);
  };
  const bool is_of_class = std::ranges::all_of(ids, [&](const std::string& line) {
    const std::string flag = flag_of(line);
    return flag == "-1" || flag == "0" || flag == "1";
  });
  if (is_of_class) std::erase_if(ids, [&](const auto& line) { return flag_of(line) == "-1"; });
  for (std::string& id : ids) {
    id = portable_path(trim(std::string_view(id).substr(0, id.size() - (is_of_class ? 1 : 0))));
    if (has_extension(id, image_extensions()) || id.ends_with(".xml")) {
      id.resize(without_extension(id).size());
    }
  }
  if (ids.empty()) throw ConfigError(files.shown(list) + " lists no images");
  return ids;
}

std::vector<std::string> read_label_map(const ExportFiles& files, const std::string& annotations) {
  const std::string path = join_path(annotations, "../labelmap.txt");
  std::vector<std::string> names;
  if (!files.has_file(path)) return names;
  const std::string text = files.read(path, 4);
  opening(files.shown(path), [&] {
    for_each_line(text, [&](std::int64_t number, std::string_view line) {
      if (line.empty() || line.starts_with('#')) return;
      // As "name:colour:parts:actions", where the name may have colons too. Other tools have files
      // of this name in other forms.
      if (std::ranges::count(line, ':') < 3) return;
      for (int part = 0; part < 3; ++part) line = line.substr(0, line.rfind(':'));
      if (line != "background") names.push_back(class_name(line, number));
    });
  });
  return names;
}

}  // namespace feedline
