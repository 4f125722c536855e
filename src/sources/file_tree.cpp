#include "sources/file_tree.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "core/text.h"
#include "io/file.h"
#include "io/open.h"
#include "io/waiting.h"
#include "sources/file_names.h"
#include "sources/indexing.h"
#include "sources/remote_media.h"

namespace feedline {

ImageRoot::ImageRoot(const std::string& place, const RemoteStore& store, const Medium& medium)
    : store_(&store), medium_(&medium) {
  if (is_media(medium.kind)) remote_media_ = std::make_shared<PerProcess<RemoteMedia>>();
  if (is_address(place)) {
    address_ = Address::parse(place).as_folder();
    shown_ = address_->shown();
    opening(shown_, [&] { store.pin(*address_); });
  } else {
    shown_ = std::filesystem::path(place) / "";
    absolute_ =
        place.empty() ? std::filesystem::current_path() / "" : std::filesystem::absolute(shown_);
  }
}

ImageRoot::ImageRoot(const std::string& place, ZipOpener& zips)
    : ImageRoot(place, zips.store(), zips.medium()) {
  if (auto folder = opening(place, [&] { return zips.open_folder(place); })) {
    enter_archive(std::move(*folder));
  }
}

void ImageRoot::enter_archive(ZipFolder folder) {
  const ZipIndex& index = folder.archive->index();
  if (!index.has_folder(folder.path)) {
    if (folder.path.find(".zip/") != std::string::npos) {
      throw ConfigError(
          concat(shown_, " lies in an archive within an archive. Unpack the outer one."));
    }
    const std::string& top = folder.archive->top_folder();
    std::vector<std::string> folders;
    index.list(top, [&](std::string_view name, const ZipMember* file) {
      if (file == nullptr) folders.push_back(concat(top, name));
    });
    throw ConfigError(concat("the archive of ", shown_, " has no such folder",
                             folders.empty() ? "" : ". It has ", first_few(folders)));
  }
  // Such files would all be bad samples, as a rule, so they are refused at once.
  index.walk(folder.path, [&](auto parent, auto name, const ZipMember& member) {
    if (member.is_readable() || !has_extension(name, medium_->extensions)) return;
    const std::string file = concat(parent.substr(folder.path.size()), name);
    opening(shown(file), [&] { member.check_readable(); });
  });
  zip_ = std::move(folder);
}

ImageRoot ImageRoot::of_list(std::string place, const std::string& list, const RemoteStore& store,
                             const Medium& medium) {
  if (place.empty() && !is_address(list)) place = std::filesystem::path(list).parent_path();
  ImageRoot root(place, store, medium);
  if (place.empty() && is_address(list)) root.address_ = Address::parse(list).parent();
  root.is_of_list_ = true;
  return root;
}

ImageRoot ImageRoot::of_list(const std::string& place, const std::string& list, ZipOpener& zips) {
  ImageRoot root = of_list(place, list, zips.store(), zips.medium());
  if (place.empty() && is_address(list)) {
    // The folder's address has lost the list's query, which the archive needs.
    const auto file = opening(list, [&] { return zips.open_file(list); });
    if (file && file->member != nullptr && !file->is_whole_archive) {
      root.enter_archive(file->folder);
    }
    return root;
  }
  const std::string& start = place.empty() ? root.shown_ : place;
  if (auto folder = opening(start, [&] { return zips.open_folder(start); })) {
    root.enter_archive(std::move(*folder));
  }
  return root;
}

bool ImageRoot::is_archived(std::string_view file) const {
  return zip_ && !file.starts_with('/') && !(is_of_list_ && is_address(file));
}

std::optional<bool> ImageRoot::has_file(std::string_view file) const {
  if (is_archived(file)) return zip_->find(file) != nullptr;
  if (address_of(file)) return std::nullopt;
  return std::filesystem::is_regular_file(look_up(absolute(file)));
}

std::optional<Address> ImageRoot::address_of(std::string_view file) const {
  if (is_of_list_ && is_address(file)) return Address::parse(file);
  return address_ ? std::optional(address_->resolve(file)) : std::nullopt;
}

std::string ImageRoot::absolute(std::string_view file) const {
  return file.starts_with('/') ? std::string(file) : absolute_ + std::string(file);
}

std::string ImageRoot::shown(std::string_view file) const {
  if (is_of_list_ || file.starts_with('/')) {
    if (const std::optional<Address> address = address_of(file)) return address->shown();
  }
  return std::string(file.starts_with('/') ? "" : shown_).append(file);
}

ReadStatus ImageRoot::read(std::string_view file, Value& value,
                           std::shared_ptr<ContentRecord> record, const ReadContext& context,
                           std::uint64_t listed_version) const {
  if (is_archived(file)) return zip_->read(file, value, context);
  if (const std::optional<Address> address = address_of(file)) {
    if (remote_media_) {
      return (*remote_media_)->read(*store_, *address, value, *record, context, listed_version);
    }
    return store_->read_file(*address, value, *record, context, listed_version, INT64_MAX).value();
  }
  value.locate({.path = absolute(file), .record = std::move(record)});
  return ReadStatus::kDone;
}

void ImageRoot::discard(std::string_view file) const {
  if (is_archived(file)) {
    if (const ZipMember* member = zip_->find(file)) zip_->archive->discard(*member);
  } else if (const std::optional<Address> address = address_of(file)) {
    store_->discard(*address);
  }
}

FileTree FileTree::of(const ImageRoot& root, std::string_view alternative) {
  if (root.zip_ || !root.address_) {
    FileTree tree(root.shown_);
    tree.zip_ = root.zip_;
    return tree;
  }
  if (root.address_->is_http()) {
    if (const std::optional<SplitZipPath> split = split_zip_path(root.shown_)) {
      throw ConfigError(concat("the server has no archive ", split->archive));
    }
    throw ConfigError(
        concat(root.shown_, " cannot be listed, as HTTP has no way to. ", alternative));
  }
  return opening(root.shown_, [&] { return FileTree(*root.store_, *root.address_); });
}

FileTree::FileTree(const RemoteStore& store, const Address& root)
    : store_(&store), address_(root), folders_{{"", {}}} {
  const std::size_t root_length = root.path.size() - 1;
  Mutex mutex;
  const auto add_all = [&](const ListingPage& listing) {
    const MutexLock lock(mutex);
    for (const auto& [key, version] : listing.objects) add_object(key.substr(root_length), version);
    for (const std::string& folder : listing.folders) add_object(folder.substr(root_length), 0);
  };
  const ListingPage top = store.list(root, root.is_hub());  // The Hub counts requests.
  add_all(top);
  // The subfolders are listed side by side, since each page must wait for the one before.
  constexpr std::size_t kThreads = 32;
  run_in_parallel(top.folders.size(), kThreads, [&](std::size_t at, const ReadContext& context) {
    add_all(store.list({root.scheme, "", root.host, '/' + top.folders[at], ""}, true, context));
  });
}

void FileTree::add_object(std::string_view path, std::uint64_t version) {
  BucketFolder* folder = &folders_.begin()->second;
  std::size_t start = 0;
  for (std::size_t slash = 0; (slash = path.find('/', start)) != std::string_view::npos;) {
    folder->folders.emplace(path.substr(start, slash - start));
    start = slash + 1;
    folder = &folders_[std::string(path.substr(0, start))];
  }
  // A key that ends with a slash only marks a folder.
  if (start < path.size()) folder->versions.emplace(path.substr(start), version);
}

void FileTree::list(const std::string& folder,
                    const std::function<void(std::string_view, bool)>& visit) const {
  if (zip_) {
    const auto visit_member = [&](std::string_view name, const ZipMember* file) {
      // A link may stand for a folder of images.
      if (file != nullptr && file->type == ZipMember::Type::kLink && !is_sidecar(name)) {
        refuse_unreadable(concat(folder, name), *file);
      }
      visit(name, file == nullptr);
    };
    return zip_->archive->index().list(zip_->path + folder, visit_member);
  }
  if (store_ == nullptr) return list_directory(root_ + folder, visit);
  const BucketFolder& found = folders_.at(folder);
  for (const std::string& name : found.folders) visit(name, true);
  for (const auto& file : found.versions) visit(file.first, false);
}

void FileTree::refuse_unreadable(std::string_view file, const ZipMember& member) const {
  opening(concat(root_, file), [&] { member.check_readable(); });
}

std::optional<DirectoryId> FileTree::identify(const std::string& folder) const {
  if (store_ != nullptr || zip_) return std::nullopt;
  return identify_directory(root_ + folder);
}

std::string FileTree::read_start(const std::string& file, const ReadContext& context) const try {
  constexpr std::size_t kStartBytes = 512;
  if (const ZipMember* member = zip_ ? zip_->find(file) : nullptr) {
    if (member->type != ZipMember::Type::kTooLarge) refuse_unreadable(file, *member);
    return zip_->archive->read_start(*member, kStartBytes, context);
  }
  if (store_ == nullptr) return File(root_ + file).read_text(0, kStartBytes);
  Address address = address_;
  address.path += file;
  return store_->read_start(address, kStartBytes, context).second;
} catch (const AccessRefused&) {
  return {};
} catch (const StorageError&) {
  throw;
} catch (const DataError&) {
  return {};
}

std::vector<std::uint64_t> FileTree::versions(const PathTable& files) const {
  std::vector<std::uint64_t> listed;
  for (std::int64_t file = 0; store_ != nullptr && file < files.size(); ++file) {
    const PathTable::Entry entry = files[file];
    listed.push_back(folders_.find(entry.folder)->second.versions.find(entry.name)->second);
  }
  return listed;
}

ListedImages::ListedImages(const std::string& place, ZipOpener& zips,
                           std::span<const std::string> classes)
    : root_(place, zips) {
  if (!root_.zip_) return;
  const auto is_class = [&](std::string_view name) {
    return std::ranges::count(classes, name) > 0;
  };
  const std::string_view top = root_.zip_->archive->top_folder();
  // A top folder "train" that holds the classes is none itself, even if "train" is among them.
  bool holds_classes = false;
  root_.zip_->archive->index().list(top, [&](std::string_view name, const ZipMember* file) {
    holds_classes = holds_classes || (file == nullptr && is_class(name));
  });
  if (holds_classes || !is_class(top.substr(0, top.find('/')))) {
    root_.zip_ = root_.zip_->past_top_folder();
  }
}

void ListedImages::assign(PathTable files, const FileTree& tree) {
  files_ = std::move(files);
  // A small part of an archive, such as a validation set, does not keep the index of the rest.
  if (std::optional<ZipFolder>& zip = root_.zip_;
      zip && !zip->path.empty() && 3 * files_.size() < zip->archive->index().size()) {
    zip->archive = std::make_shared<ZipArchive>(*zip->archive, zip->path);
  }
  versions_ = tree.versions(files_);
  log_ = ContentLog(files_.size());
}

ReadStatus ListedImages::read(std::int64_t file, Value& value, const ReadContext& context) const {
  const std::string relative = path(file);
  return root_.read(relative, value, log_.share(file), context,
                    versions_.empty() ? 0 : versions_[file]);
}

void ListedImages::discard(std::int64_t file) const {
  root_.discard(path(file));
  log_.forget(file);
}

std::string ListedImages::path(std::int64_t file) const {
  check_index(file, files_.size());
  const PathTable::Entry entry = files_[file];
  return std::string(entry.folder).append(entry.name);
}

}  // namespace feedline
