#include <algorithm>
#include <optional>

#include "feedline/detail/source_access.h"
#include "feedline/error.h"
#include "io/directory.h"
#include "io/file.h"
#include "io/open.h"
#include "io/patterns.h"
#include "sources/file_names.h"
#include "sources/image_scan.h"
#include "sources/packed_files.h"
#include "sources/tar/archive.h"
#include "sources/tar/shard_paths.h"
#include "sources/zip_archive/paths.h"

namespace feedline {
namespace {

using detail::SourceType;

bool has_images(const FileTree& tree) {
  return ImageScan(tree, {}).take_all().size() > 0;
}

std::optional<SourceType> table_type_of(std::string_view file) {
  if (is_shard(file)) return std::nullopt;
  if (kParquetFormat.has_name(file)) return SourceType::kParquet;
  if (kTFRecordFormat.has_name(file)) return SourceType::kTFRecords;
  return std::nullopt;
}

std::optional<SourceType> table_type_in(const FileTree& tree) {
  std::optional<SourceType> type;
  tree.list("", [&](std::string_view name, bool is_directory) {
    if (!type && !is_directory) type = table_type_of(name);
  });
  return type && !has_images(tree) ? type : std::nullopt;
}

/// By its name, so that the archive's directory is not read twice.
SourceType guess_zipped_type(const SplitZipPath& split) {
  std::string name = split.inner;
  if (name.empty()) name = std::filesystem::path(shown_path(split.archive)).stem();
  return is_sidecar(name) ? SourceType::kImageList : SourceType::kImageFolder;
}

/// By its name, where that is enough.
SourceType guess_remote_type(const Address& address) {
  if (const auto type = table_type_of(address.path)) return *type;
  if (is_shard(address.path) || is_pattern(address.path) ||
      address.path.find("%7B") != std::string::npos) {
    return SourceType::kTarShards;
  }
  const bool is_folder = address.path.ends_with('/');
  if (address.is_http()) {
    return is_folder && address.query.empty() ? SourceType::kImageFolder : SourceType::kImageList;
  }
  const RemoteStore store(RemoteOptions{});
  if (!is_folder && store.exists(address)) return SourceType::kImageList;
  // A data set on the Hub may keep its shards anywhere.
  const ListingPage top = store.list(address.as_folder(), address.is_hub() && address.path == "/");
  const bool has_shards = std::any_of(top.objects.begin(), top.objects.end(),
                                      [](const ListedObject& file) { return is_shard(file.key); });
  for (const ListedObject& file : top.objects) {
    const std::optional<SourceType> type = table_type_of(file.key);
    if (type && !has_shards) {
      return has_images(FileTree(store, address.as_folder())) ? SourceType::kImageFolder : *type;
    }
  }
  if (!has_shards) return SourceType::kImageFolder;
  return has_images(FileTree(store, address.as_folder())) ? SourceType::kImageFolder
                                                          : SourceType::kTarShards;
}

}  // namespace

std::optional<Kind> detail::kind_of_file(std::string_view name) {
  const Medium* medium = Medium::of_name(name);
  return medium != nullptr ? std::optional(medium->kind) : std::nullopt;
}

SourceType detail::guess_source_type(const std::filesystem::path& path) try {
  const std::optional<SplitZipPath> split = split_zip_path(path);
  if (split && !is_shard(split->inner) &&
      (!split->inner.empty() || is_zip_name(shown_path(split->archive)))) {
    return guess_zipped_type(*split);
  }
  if (is_address(path.native())) return guess_remote_type(Address::parse(path.native()));
  if (std::filesystem::is_directory(look_up(path))) {
    const FileTree tree(path / "");
    const bool has_shards_alone = !shards_in_folder(tree, "").empty() && !has_images(tree);
    return has_shards_alone ? SourceType::kTarShards
                            : table_type_in(tree).value_or(SourceType::kImageFolder);
  }
  if (const auto type = table_type_of(path.native())) return *type;
  const bool is_missing = !std::filesystem::exists(look_up(path));
  if (is_shard(path.native()) || (is_missing && is_pattern(path.native()))) {
    return SourceType::kTarShards;
  }
  const File file(path);
  return is_tar(file) || is_gzip(file) ? SourceType::kTarShards : SourceType::kImageList;
} catch (const DataError& error) {
  refuse_to_open(shown_path(path.native()), error);
}

}  // namespace feedline
