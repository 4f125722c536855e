#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "io/remote/address.h"

namespace feedline {

/// Where a list's paths start: a folder, or an address. A path may be an address of its own.
class ListRoot {
 public:
  /// Empty stands for the working directory.
  explicit ListRoot(const std::filesystem::path& folder);
  /// The folder that holds a list.
  static ListRoot around(const std::filesystem::path& list);

  bool is_remote() const { return remote_.has_value(); }

  /// Nothing for a local file.
  std::optional<Address> address_of(const std::string& path) const;
  /// Of a local file. It survives a change of directory.
  std::string absolute(const std::string& path) const;
  /// As the user would write it, but for credentials.
  std::string shown(const std::string& path) const;

 private:
  std::optional<Address> remote_;
  std::string shown_;
  std::string absolute_;
};

}  // namespace feedline
