#include "sources/packed_files.h"

#include <algorithm>
#include <array>
#include <set>

#include "core/text.h"
#include "io/ascii.h"
#include "io/directory.h"
#include "io/open.h"
#include "io/patterns.h"
#include "io/waiting.h"
#include "sources/file_names.h"
#include "sources/file_tree.h"

namespace feedline {
namespace {

bool has_parquet_name(std::string_view file) {
  const std::string name = ascii::lower(file);
  return name.ends_with(".parquet") || name.ends_with(".parq") || name.ends_with(".pq");
}

/// As "a.tfrecord", "a.tfrec", "a.tfrecord-00001-of-00004" and "train-00001-of-01024".
bool has_tfrecord_name(std::string_view file) {
  const std::string name = ascii::lower(file_name_of(file));
  const std::size_t dot = name.rfind('.');
  if (dot == std::string::npos) {
    const std::size_t last_letter = name.find_last_not_of("0123456789");
    return last_letter + 1 < name.size() && name.substr(0, last_letter + 1).ends_with("-of-");
  }
  return name.substr(dot).starts_with(".tfrec") || name.substr(dot).starts_with(".record");
}

/// The first word of a file's name that names a split, if one does.
std::string_view split_in_name(std::string_view file) {
  constexpr auto kSplits = std::to_array<std::string_view>(
      {"train", "test", "val", "valid", "validation", "dev", "eval"});
  const std::string name = ascii::lower(file_name_of(file));
  for (std::size_t start = 0; start < name.size();) {
    const std::size_t end = std::min(name.find_first_of("-_.0123456789", start), name.size());
    const auto* split = std::ranges::find(kSplits, name.substr(start, end - start));
    if (split != kSplits.end()) return *split;
    start = end + 1;
  }
  return {};
}

std::vector<std::string> packed_files_in(const ImageRoot& root, const PackedFormat& format) {
  const FileTree tree = FileTree::of(root, "Name the files with a range, as in {0000..0146}.");
  std::vector<std::string> files;
  std::set<std::string> splits;
  std::set<DirectoryId> visited;
  for (std::vector<std::string> folders = {""}; !folders.empty();) {
    const std::string folder = std::move(folders.back());
    folders.pop_back();
    const std::optional<DirectoryId> id = tree.identify(folder);
    if (id && !visited.insert(*id).second) continue;
    tree.list(folder, [&](std::string_view name, bool is_directory) {
      if (name.starts_with('.') || is_litter(name, is_directory)) return;
      if (is_directory) return folders.push_back(concat(folder, name, '/'));
      if (!format.has_name(name)) return;
      if (!folder.empty()) {
        throw ConfigError(concat("the folder ", root.shown(), " has ", format.name,
                                 " files in subfolders, such as ", folder, name,
                                 ". Name the folder that you mean, or give a pattern with **."));
      }
      files.push_back(root.shown(name));
      splits.emplace(split_in_name(name));
    });
  }
  splits.erase("");
  if (files.empty()) {
    throw ConfigError(concat("the folder ", root.shown(), " has no ", format.name, " files"));
  }
  if (splits.size() > 1) {
    throw ConfigError(concat("the folder ", root.shown(), " has several splits: ", join(splits),
                             ". Choose one with a pattern, such as \"", root.shown(), '*',
                             *splits.begin(), "*\"."));
  }
  std::ranges::sort(files);
  return files;
}

bool names_a_folder(const std::string& place, const PackedFormat& format,
                    const RemoteStore& store) {
  if (!is_address(place)) return std::filesystem::is_directory(look_up(place));
  const Address address = Address::parse(place);
  if (address.path.ends_with('/') && address.query.empty()) return true;
  return !address.is_http() && !format.has_name(address.path) && !store.exists(address);
}

}  // namespace

constexpr PackedFormat kParquetFormat = {"Parquet", has_parquet_name};
constexpr PackedFormat kTFRecordFormat = {"TFRecord", has_tfrecord_name};

std::vector<std::string> find_packed_files(std::span<const std::string> patterns,
                                           const PackedFormat& format, const HubSplit& split,
                                           const RemoteStore& store) {
  if (patterns.empty()) throw ConfigError(concat("the list of ", format.name, " files is empty"));
  std::vector<std::string> files;
  for (const std::string& pattern : patterns) {
    for (const std::string& place : expand_data_set(pattern, split, format.has_name, store)) {
      if (opening(place, [&] { return names_a_folder(place, format, store); })) {
        std::ranges::move(packed_files_in(ImageRoot(place, store), format),
                          std::back_inserter(files));
      } else {
        files.push_back(place);
      }
    }
  }
  refuse_files_behind_links(patterns, files);
  return files;
}

void for_each_file(std::span<const std::string> files, ProgressLine& progress,
                   const std::function<void(std::size_t, const ReadContext&)>& work) {
  // More than there are cores, since it mostly waits for the disk or the network.
  const std::size_t threads = std::ranges::any_of(files, is_address) ? 32 : 16;
  run_in_parallel(files.size(), std::min(threads, files.size()),
                  [&](std::size_t at, const ReadContext& context) {
                    opening(files[at], [&] { work(at, context); });
                    progress.finish(at);
                  });
}

}  // namespace feedline
