// Folders of files that are one sample each, on a disk, on a server or in a zip archive. This is
// the only place where the sources that read them tell those apart.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/directory.h"
#include "io/remote/store.h"
#include "sources/path_table.h"
#include "sources/zip_archive/paths.h"

namespace feedline {

class RemoteMedia;

/// Where the paths of a source's images, videos or sounds start. Safe from any thread.
class ImageRoot {
 public:
  /// `place` is a path or an address. `store` must outlive it.
  ImageRoot(const std::string& place, const RemoteStore& store,
            const Medium& medium = Medium::of(Kind::kImage));
  /// Here `place` may also lead into a zip archive. That is opened now, and its faults are thrown
  /// as opening() does.
  ImageRoot(const std::string& place, ZipOpener& zips);
  /// For the rows of a list, which may also be whole addresses. An empty `place` stands for the
  /// folder that holds `list`, or else the working directory.
  static ImageRoot of_list(std::string place, const std::string& list, const RemoteStore& store,
                           const Medium& medium);
  /// Here either may also lead into a zip archive.
  static ImageRoot of_list(const std::string& place, const std::string& list, ZipOpener& zips);

  bool is_remote() const { return address_.has_value(); }
  bool is_in_archive() const { return zip_.has_value(); }
  /// Whether a file is known to exist, or nothing if only a server could say.
  std::optional<bool> has_file(std::string_view file) const;
  /// Nothing for a local file.
  std::optional<Address> address_of(std::string_view file) const;
  /// A file under it, or the root with a slash, as the user would write it but for credentials.
  std::string shown(std::string_view file = {}) const;

  /// Locates a local file, unpacks one from an archive, and downloads a remote one, as
  /// RemoteStore::read_file does. A large video or sound is only opened.
  ReadStatus read(std::string_view file, Value& value, std::shared_ptr<ContentRecord> record,
                  const ReadContext& context, std::uint64_t listed_version = 0) const;
  /// Drops the cached copy of a file that proved bad.
  void discard(std::string_view file) const;

 private:
  friend class FileTree;
  friend class ListedImages;

  /// The path of a local file, which survives a change of directory.
  std::string absolute(std::string_view file) const;
  void enter_archive(ZipFolder folder);
  /// A list's rows may also be absolute paths and addresses, which lie outside the archive.
  bool is_archived(std::string_view file) const;

  const RemoteStore* store_;
  const Medium* medium_;
  std::shared_ptr<const PerProcess<RemoteMedia>> remote_media_;  // Null for images.
  std::optional<ZipFolder> zip_;
  std::optional<Address> address_;
  std::string shown_;
  std::string absolute_;
  bool is_of_list_ = false;
};

/// The listing of a folder, a bucket or an archive. Paths start from its root, and those of folders
/// end with a slash. Safe from any thread.
class FileTree {
 public:
  /// Of a folder on disk. `root` ends with a slash.
  explicit FileTree(std::string root) : root_(std::move(root)) {}
  /// Lists all of an s3:// folder now, and throws as Client::get does. `store` must outlive it.
  FileTree(const RemoteStore& store, const Address& root);
  /// Either of those, or of an archive. Throws ConfigError for a folder over HTTP, which has no
  /// listings, and names `alternative`.
  static FileTree of(const ImageRoot& root, std::string_view alternative);

  /// As list_directory().
  void list(const std::string& folder,
            const std::function<void(std::string_view name, bool is_directory)>& visit) const;
  /// As identify_directory(). Nothing in a bucket or archive, where no folder is ever another.
  std::optional<DirectoryId> identify(const std::string& folder) const;
  /// As much of a file as tells its format, or nothing if it cannot be read. Throws StorageError.
  std::string read_start(const std::string& file, const ReadContext& context = {}) const;
  /// What the listing gave for each of `files`. None on disk.
  std::vector<std::uint64_t> versions(const PathTable& files) const;

 private:
  struct BucketFolder {
    std::set<std::string, std::less<>> folders;
    std::map<std::string, std::uint64_t, std::less<>> versions;  // Of its files.
  };

  void add_object(std::string_view path, std::uint64_t version);
  /// Throws ConfigError for a file that might be or hold images, and cannot be read.
  void refuse_unreadable(std::string_view file, const ZipMember& member) const;

  std::string root_;
  std::optional<ZipFolder> zip_;
  // These are for a bucket.
  const RemoteStore* store_ = nullptr;
  Address address_;
  std::map<std::string, BucketFolder, std::less<>> folders_;
};

/// The images that were found in a tree. Reading one notices if it has changed.
class ListedImages {
 public:
  /// An archive stands for its top folder, unless that is one of `classes`.
  ListedImages(const std::string& place, ZipOpener& zips,
               std::span<const std::string> classes = {});

  /// `tree` is that of root().
  void assign(PathTable files, const FileTree& tree);

  const ImageRoot& root() const { return root_; }
  const PathTable& files() const { return files_; }

  /// These three throw ConfigError if there is no such file.
  std::string name(std::int64_t file) const { return root_.shown(path(file)); }
  ReadStatus read(std::int64_t file, Value& value, const ReadContext& context) const;
  void discard(std::int64_t file) const;

 private:
  std::string path(std::int64_t file) const;

  ImageRoot root_;
  PathTable files_;
  std::vector<std::uint64_t> versions_;
  ContentLog log_;
};

}  // namespace feedline
