#include "sources/labelling/yolo_description.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "io/ascii.h"
#include "io/open.h"
#include "sources/file_names.h"
#include "sources/labelling/text_lines.h"
#include "sources/labelling/written_paths.h"
#include "sources/splits.h"

namespace feedline {
namespace {

constexpr int kMostDescriptionMib = 4;

bool is_yaml(std::string_view path) {
  return ends_as(path, ".yaml") || ends_as(path, ".yml");
}

bool is_description(std::string_view path) {
  return is_yaml(path) || ends_as(path, ".data");
}

bool is_file_of_names(std::string_view path) {
  return file_name_of(path) == "classes.txt" || file_name_of(path) == "notes.json" ||
         ends_as(path, ".names") || ends_as(path, ".labels");
}

std::optional<std::string> first_file_in(const ExportFiles& files, const std::string& folder,
                                         std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (std::string path = join_path(folder, name); files.has_file(path)) return path;
  }
  return std::nullopt;
}

std::optional<std::string> usual_description_in(const ExportFiles& files,
                                                const std::string& folder) {
  return first_file_in(files, folder,
                       {"data.yaml", "dataset.yaml", "data.yml", "dataset.yml", "obj.data"});
}

std::vector<std::string> read_class_names(const ExportFiles& files, const std::string& path) {
  const auto read = [&](const std::string& file) {
    const std::string text = files.read(file, kMostDescriptionMib);
    const auto parse = ends_as(file, ".json") ? parse_label_studio_notes : parse_class_names;
    return opening(files.shown(file), [&] { return parse(text); });
  };
  std::vector<std::string> names = read(path);
  const std::string notes = join_path(parent_of(path), "notes.json");
  if (file_name_of(path) != "classes.txt" || !files.has_file(notes)) return names;
  // Label Studio lets a project choose its numbers, which only the notes have.
  std::vector<std::string> numbered = read(notes);
  std::set<std::string> noted(numbered.begin(), numbered.end());
  noted.erase("");
  const bool has_gaps = noted.size() < numbered.size();
  return has_gaps && noted == std::set(names.begin(), names.end()) ? numbered : names;
}

}  // namespace

std::string top_folder_of(const ExportFiles& files) {
  std::string folder = files.start();
  if (is_file_of_names(folder)) return parent_of(folder);
  if (folder != "/" || files.is_on_disk()) return folder;
  for (int depth = 0; depth < 2; ++depth) {
    const ExportFiles::Listing listing = files.list(folder);
    if (listing.folders.size() != 1 || is_split_name(listing.folders.front()) ||
        std::ranges::any_of(listing.files, [](const std::string& name) {
          return is_description(name) || is_file_of_names(name) || !is_sidecar(name);
        })) {
      break;
    }
    folder = join_path(folder, listing.folders.front());
  }
  return folder;
}

std::vector<std::string> bases_of(const ExportFiles& files, const YoloDescription& description) {
  const std::string folder = parent_of(description.path);
  std::vector<std::string> homes = {folder};
  if (files.is_on_disk()) homes.push_back(std::filesystem::weakly_canonical(folder));
  std::vector<std::string> bases;
  if (const std::string root = portable_path(description.config.root); !root.empty()) {
    // A path that leaves the folder may be meant for a training script one folder up.
    for (const std::string& home : homes) bases.push_back(join_path(home, root));
    bases.push_back(join_path(folder, "datasets/" + root));
    if (root.starts_with("../")) bases.push_back(join_path(parent_of(folder), root));
    bases.push_back(folder);
    bases.push_back(join_path(folder, file_name_of(bases.front())));
    bases.push_back(join_path(parent_of(folder), root));
    bases.push_back(join_path(parent_of(folder), "datasets/" + root));
  }
  bases.insert(bases.end(), homes.begin(), homes.end());
  return bases;
}

YoloDescription read_yolo_description(const ExportFiles& files, const std::string& path) {
  YoloDescription description = {path, {}};
  YoloConfig& config = description.config;
  if (!is_description(path)) {
    config.names = read_class_names(files, path);
    return description;
  }
  const std::string text = files.read(path, kMostDescriptionMib);
  config = opening(files.shown(path), [&] {
    return is_yaml(path) ? parse_data_yaml(text) : parse_darknet_data(text);
  });
  if (!config.names_file.empty()) {
    const auto names = resolve_written(config.names_file, bases_of(files, description),
                                       [&](auto& each) { return files.has_file(each); });
    if (!names) {
      throw ConfigError(concat(files.shown(path), ": its names are ", excerpt(config.names_file),
                               ", which is neither a list nor a file that is there"));
    }
    config.names = read_class_names(files, *names);
  }
  if (config.class_count > 0 && !config.names.empty() &&
      config.class_count != std::ssize(config.names)) {
    throw ConfigError(concat(files.shown(path), ": it states ", config.class_count,
                             " classes, and has ", config.names.size(), " names"));
  }
  return description;
}

std::optional<YoloDescription> find_yolo_description(const ExportFiles& files) {
  if (is_description(files.start())) return read_yolo_description(files, files.start());
  const std::string folder = top_folder_of(files);
  if (ends_as(folder, ".txt")) return std::nullopt;
  if (const auto path = usual_description_in(files, folder)) {
    return read_yolo_description(files, *path);
  }
  if (!files.is_remote() && !files.has_folder(folder)) {
    throw ConfigError(
        concat("Yolo takes a data.yaml, an obj.data, a list of images or a folder, and ",
               files.shown(folder), " is none of those"));
  }
  std::vector<std::string> names = files.list(folder).files;
  std::erase_if(names, [](const std::string& name) { return !is_description(name); });
  if (names.size() > 1) {
    throw ConfigError(
        concat(files.shown(folder), " has ", first_few(names), ". Give the data set's own."));
  }
  if (names.empty()) return std::nullopt;
  return read_yolo_description(files, join_path(folder, names.front()));
}

std::optional<YoloDescription> find_class_names(const ExportFiles& files,
                                                const std::string& folder) {
  const auto path =
      first_file_in(files, folder, {"classes.txt", "obj.names", "_darknet.labels", "notes.json"});
  if (!path) return std::nullopt;
  YoloDescription description = read_yolo_description(files, *path);
  if (description.config.names.empty()) return std::nullopt;
  return description;
}

std::optional<YoloDescription> find_nearest_description(const ExportFiles& files,
                                                        std::string folder) {
  // The folders above count as far as they are a data set's own: "labels", and those of splits.
  for (bool is_first = true;; is_first = false) {
    if (const auto path = usual_description_in(files, folder)) {
      return read_yolo_description(files, *path);
    }
    if (auto names = find_class_names(files, folder)) return names;
    const std::string lower = ascii::lower(folder) + '/';
    const bool is_inside = lower.find("/labels/") != std::string::npos ||
                           is_split_name(file_name_of(folder)) ||
                           (folder.starts_with(files.start()) && folder != files.start());
    if (folder == "/" || !(is_first || is_inside)) return std::nullopt;
    folder = parent_of(folder);
  }
}

}  // namespace feedline
