// The objects of a bucket, seen as files in folders.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "io/remote/s3_xml.h"
#include "io/remote/store.h"

namespace feedline {

/// The objects whose keys start as an s3:// address does, over all pages. Unless `is_deep`, those
/// beyond a further slash are only named as folders. Throws as Client::get does.
ListingPage list_objects(const RemoteStore& store, const Address& start, bool is_deep);

/// Everything under an s3:// folder. Paths start from there, and those of folders end with a slash.
class ObjectTree {
 public:
  /// Lists the subfolders side by side, since each page must wait for the one before.
  ObjectTree(const RemoteStore& store, const Address& root);

  /// As list_directory.
  void list(const std::string& folder,
            const std::function<void(std::string_view name, bool is_directory)>& visit) const;

  /// Of a file that list() gave.
  std::uint64_t version(std::string_view folder, std::string_view name) const;

 private:
  struct Folder {
    std::set<std::string, std::less<>> folders;
    std::map<std::string, std::uint64_t, std::less<>> versions;  // Of its files.
  };

  void add(std::string_view path, std::uint64_t version);

  std::map<std::string, Folder, std::less<>> folders_;
};

}  // namespace feedline
