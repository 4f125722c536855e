#include "io/remote/object_tree.h"

#include <mutex>
#include <utility>

#include "io/ascii.h"
#include "io/waiting.h"

namespace feedline {
namespace {

/// With its parameters sorted, as a signature needs them.
Address page_address(const Address& start, bool is_deep, const std::string& token) {
  Address page = {"s3", "", start.host, "/", ""};
  if (!token.empty()) page.query = "continuation-token=" + ascii::percent_encode(token) + '&';
  if (!is_deep) page.query += "delimiter=%2F&";
  page.query +=
      "encoding-type=url&list-type=2&prefix=" + ascii::percent_encode(start.path.substr(1));
  return page;
}

}  // namespace

ListingPage list_objects(const RemoteStore& store, const Address& start, bool is_deep) {
  const auto check_key = [prefix = start.path.substr(1)](const std::string& key) {
    if (!key.starts_with(prefix)) throw StorageError("the server lists what was not asked for");
  };
  ListingPage all;
  std::set<std::string> tokens;
  std::string token;
  do {
    if (!tokens.insert(token).second) throw StorageError("the server's listing goes in a circle");
    std::optional<ListingPage> page =
        parse_listing(store.read_text(page_address(start, is_deep, token)));
    if (!page) {
      throw StorageError("the server's answer is no S3 listing. Check the endpoint setting.");
    }
    for (ListedObject& object : page->objects) {
      check_key(all.objects.emplace_back(std::move(object)).key);
    }
    for (std::string& folder : page->folders)
      check_key(all.folders.emplace_back(std::move(folder)));
    token = page->next_token;
  } while (!token.empty());
  return all;
}

ObjectTree::ObjectTree(const RemoteStore& store, const Address& root) {
  constexpr std::size_t kThreads = 32;
  const std::size_t root_length = root.path.size() - 1;
  std::mutex mutex;
  const auto add_all = [&](const ListingPage& listing) {
    const std::lock_guard lock(mutex);
    for (const auto& [key, version] : listing.objects) add(key.substr(root_length), version);
    for (const std::string& folder : listing.folders) add(folder.substr(root_length), 0);
  };
  folders_.try_emplace("");
  const ListingPage top = list_objects(store, root, false);
  add_all(top);
  run_in_parallel(top.folders.size(), kThreads, [&](std::size_t at) {
    add_all(list_objects(store, {"s3", "", root.host, '/' + top.folders[at], ""}, true));
  });
}

void ObjectTree::add(std::string_view path, std::uint64_t version) {
  Folder* folder = &folders_.begin()->second;
  std::size_t start = 0;
  for (std::size_t slash = 0; (slash = path.find('/', start)) != std::string_view::npos;) {
    folder->folders.emplace(path.substr(start, slash - start));
    start = slash + 1;
    folder = &folders_[std::string(path.substr(0, start))];
  }
  // A key that ends with a slash only marks a folder.
  if (start < path.size()) folder->versions.emplace(path.substr(start), version);
}

void ObjectTree::list(const std::string& folder,
                      const std::function<void(std::string_view, bool)>& visit) const {
  const Folder& found = folders_.at(folder);
  for (const std::string& name : found.folders) visit(name, true);
  for (const auto& file : found.versions) visit(file.first, false);
}

std::uint64_t ObjectTree::version(std::string_view folder, std::string_view name) const {
  return folders_.find(folder)->second.versions.find(name)->second;
}

}  // namespace feedline
