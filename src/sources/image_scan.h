#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "sources/file_tree.h"
#include "sources/listing.h"
#include "sources/path_table.h"

namespace feedline {

/// Finds the image files of a tree, or those of another medium, and leaves out what operating
/// systems and tools litter folders with. A file is known by its extension, or by its content if
/// that extension tells nothing.
class ImageScan {
 public:
  struct Options {
    /// If there are any, they alone decide which files are images.
    std::span<const std::string> extensions = {};
    bool skips_hidden_folders = false;
    Kind kind = Kind::kImage;
  };

  /// Lists the tree's top level, or throws ConfigError. The arguments must outlive the scan.
  ImageScan(const FileTree& tree, const Options& options);

  /// The root's folders, in byte order. A hidden one is among them only if it has images.
  const std::vector<std::string>& folders() const { return folders_; }

  /// Adds the images under each of folders(), at any depth, with its label, and returns how many
  /// each had. Several threads list them, which on a network file system saves most of the time.
  std::vector<std::int64_t> add_trees(std::span<const std::int64_t> labels, PathTable& table);

  /// The images that lie in the root itself.
  PathTable& loose_images() { return loose_images_; }
  /// Instead of the two above: every image under the root.
  PathTable take_all();

  /// Of the images found, those that are named as a format that is not decoded, or as a backup.
  const Tally& doubtful_images() const { return doubtful_images_; }
  /// The hidden folders that have images, and lie below those of the root.
  const Tally& hidden_folders() const { return hidden_folders_; }
  /// A phrase about the files that are no images.
  std::string describe_rest() const;

 private:
  /// A scan of the same tree, which has listed nothing.
  ImageScan(const ImageScan& whole, const ReadContext& context);

  std::int64_t add_tree(const std::string& folder, std::int64_t label, PathTable& table);
  bool has_images(const std::string& hidden_folder) const;
  std::vector<std::string> list(const std::string& folder, std::int64_t label, PathTable& table);
  void add_by_content(const std::string& folder, std::vector<std::string>& names, PathTable& table);
  void add_other(const std::string& folder, std::string_view name);
  void walk(const std::string& folder, std::int64_t label, PathTable& table);

  const FileTree* tree_;
  Options options_;
  const Medium* medium_ = &Medium::of(options_.kind);
  ReadContext context_;
  std::vector<std::string> folders_;
  std::vector<std::optional<DirectoryId>> ancestors_;
  PathTable loose_images_;
  Tally doubtful_images_;
  Tally hidden_folders_;
  Tally other_files_;
  std::set<Kind> other_media_;  // Among those files.
};

}  // namespace feedline
