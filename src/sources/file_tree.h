#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "io/directory.h"
#include "io/remote/object_tree.h"

namespace feedline {

/// The files under a folder on disk or in a bucket. Paths start from that folder, and those of
/// folders end with a slash. Safe from any thread.
class FileTree {
 public:
  /// `root` ends with a slash.
  explicit FileTree(std::string root) : root_(std::move(root)) {}
  /// Lists all of an s3:// folder now, and throws as Client::get does. `store` must outlive it.
  FileTree(const RemoteStore& store, const Address& root);

  /// Null for a folder on disk.
  const ObjectTree* objects() const { return objects_ ? &*objects_ : nullptr; }

  /// As list_directory().
  void list(const std::string& folder,
            const std::function<void(std::string_view name, bool is_directory)>& visit) const;
  /// As identify_directory(). Nothing in a bucket, where no folder is ever another.
  std::optional<DirectoryId> identify(const std::string& folder) const;
  /// As much of a file as tells its format, or nothing if it cannot be read. Throws StorageError.
  std::string read_start(const std::string& file) const;

 private:
  std::string root_;
  const RemoteStore* store_ = nullptr;
  Address address_;
  std::optional<ObjectTree> objects_;
};

}  // namespace feedline
