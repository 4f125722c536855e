#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "io/directory.h"
#include "sources/file_names.h"
#include "sources/path_table.h"

namespace feedline {

class ObjectTree;

/// Finds the image files under a root, by extension, and leaves out what operating systems and
/// notebooks litter folders with.
class ImageScan {
 public:
  /// `root` ends with a slash. Lists its top level, or throws ConfigError. `extensions` must
  /// outlive the scan, and so must `objects`, which stand in for the file system.
  explicit ImageScan(std::string root, std::span<const std::string> extensions = image_extensions(),
                     const ObjectTree* objects = nullptr);

  /// The root's folders, in byte order.
  const std::vector<std::string>& folders() const { return folders_; }

  /// Adds the images under each of folders(), at any depth, with its label, and returns how many
  /// each had. Several threads list them, which on a network file system saves most of the time.
  std::vector<std::int64_t> add_trees(std::span<const std::int64_t> labels, PathTable& table);

  /// The images that lie in the root itself.
  PathTable& loose_images() { return loose_images_; }
  /// Instead of the two above: every image under the root.
  PathTable take_all();

  /// Says how many AVIF, HEIC and such files have been seen, if any.
  void warn_of_foreign_images() const;
  /// A phrase about the files that were left out.
  std::string describe_rest() const;

 private:
  /// A scan of the same root, which has listed nothing.
  ImageScan(const ImageScan& whole, DirectoryId root);

  std::int64_t add_tree(const std::string& folder, std::int64_t label, PathTable& table);
  DirectoryId identify(const std::string& folder);
  std::vector<std::string> list(const std::string& folder, std::int64_t label, PathTable& table);
  void walk(const std::string& folder, std::int64_t label, PathTable& table);

  std::string root_;
  std::span<const std::string> extensions_;
  const ObjectTree* objects_;
  std::vector<std::string> folders_;
  std::vector<DirectoryId> ancestors_;
  ino_t object_folders_ = 0;
  PathTable loose_images_;
  std::int64_t foreign_images_ = 0;
  std::int64_t other_files_ = 0;
  std::string other_example_;
};

}  // namespace feedline
