// Paths and addresses that lead into a zip archive, such as "photos.zip/train".
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "sources/zip_archive/archive.h"

namespace feedline {

class RemoteStore;

/// Whether it ends with ".zip", in any case.
bool is_zip_name(std::string_view name);

struct SplitZipPath {
  std::string archive;  ///< A path, or an address with its credentials.
  std::string inner;    ///< With no slash at either end. Empty for the archive itself.
};

/// Nothing for a place that leads into no archive. On disk, an archive is a file that is named as
/// one or starts as one. In an address, it is the first part that is named as one.
std::optional<SplitZipPath> split_zip_path(const std::string& place);

/// A folder in an archive. Copies share the archive. Safe from any thread.
struct ZipFolder {
  /// `file` is relative, and may have "." and "..". Null if there is none.
  const ZipMember* find(std::string_view file) const;
  /// As ZipArchive::read(). A missing file is a DataError too.
  ReadStatus read(std::string_view file, Value& value, const ReadContext& context) const;
  /// Itself, or the top folder if it is the archive's root.
  ZipFolder past_top_folder() const;

  std::shared_ptr<const ZipArchive> archive;
  std::string path;  ///< Empty, or with a slash at its end.
};

/// Opens the archives that one source's places lead into, and shares those that are still in use.
/// For one thread. It throws DataError for an archive that cannot be read. An archive that a server
/// lacks is none, since a folder there may have such a name.
class ZipOpener {
 public:
  /// `store` must outlive it, and all that it returns.
  explicit ZipOpener(const RemoteStore& store, const Medium& medium = Medium::of(Kind::kImage))
      : store_(&store), medium_(&medium) {}

  const RemoteStore& store() const { return *store_; }
  /// That of the source's files.
  const Medium& medium() const { return *medium_; }

  /// Nothing unless `place` leads into an archive. That may lack the folder.
  std::optional<ZipFolder> open_folder(const std::string& place);

  struct File {
    ZipFolder folder;                   ///< That holds it.
    const ZipMember* member = nullptr;  ///< Null if the archive lacks it.
    bool is_whole_archive = false;

    /// Throws DataError if it is missing or cannot be read.
    std::shared_ptr<const ByteSource> unpack() const;
  };
  /// Nothing unless `place` leads into an archive. An archive of one file, such as train.csv.zip,
  /// stands for that file.
  std::optional<File> open_file(const std::string& place);

 private:
  std::shared_ptr<const ZipArchive> open(const std::string& archive);

  const RemoteStore* store_;
  const Medium* medium_;
  std::map<std::string, std::weak_ptr<const ZipArchive>> opened_;
};

}  // namespace feedline
