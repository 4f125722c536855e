#include "sources/list/root.h"

namespace feedline {

namespace fs = std::filesystem;

ListRoot::ListRoot(const fs::path& folder) {
  if (is_address(folder.native())) {
    remote_ = Address::parse(folder.native()).as_folder();
  } else {
    shown_ = folder / "";
    absolute_ = folder.empty() ? fs::current_path() / "" : fs::absolute(shown_);
  }
}

ListRoot ListRoot::around(const fs::path& list) {
  if (!is_address(list.native())) return ListRoot(list.parent_path());
  ListRoot root(list);
  root.remote_ = Address::parse(list.native()).parent();
  return root;
}

std::optional<Address> ListRoot::address_of(const std::string& path) const {
  if (is_address(path)) return Address::parse(path);
  return remote_ ? std::optional(remote_->resolve(path)) : std::nullopt;
}

std::string ListRoot::absolute(const std::string& path) const {
  return path.starts_with('/') ? path : absolute_ + path;
}

std::string ListRoot::shown(const std::string& path) const {
  if (const std::optional<Address> address = address_of(path)) return address->shown();
  return path.starts_with('/') ? path : shown_ + path;
}

}  // namespace feedline
