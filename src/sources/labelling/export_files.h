// The files of a labelling tool's export, whether on a disk, in a zip archive or on a server.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sources/file_tree.h"

namespace feedline {

/// `path` as seen from `folder`, without "." and "..", and with no slash at its end.
std::string join_path(std::string_view folder, std::string_view path);
std::string parent_of(std::string_view path);
/// Without the extension of its last part.
std::string_view without_extension(std::string_view path);
/// Whether it has that extension, in any case. `extension` is in lower case, with its dot.
bool ends_as(std::string_view path, std::string_view extension);

/// Its paths start with a slash, at the root of the disk, the archive or the server. It is safe
/// from any thread, but for images_under(). It throws as opening() does, unless it says otherwise.
class ExportFiles {
 public:
  struct Listing {
    std::vector<std::string> files;
    std::vector<std::string> folders;
  };

  /// `place` is a path or an address. `zips` must outlive it.
  ExportFiles(const std::string& place, ZipOpener& zips);

  /// The path of that place.
  const std::string& start() const { return start_; }
  bool is_on_disk() const { return !zip_ && !root_.is_remote(); }
  bool is_remote() const { return root_.is_remote(); }
  /// HTTP has no listings, and so no folders.
  bool can_list() const { return zip_ || !is_http_; }

  /// Those of earlier splits beside its own zip archive, such as train.zip for val.zip.
  std::vector<ExportFiles> archives_of_earlier_splits() const;

  /// These two are for guesses, so what a server refuses to show is not there.
  bool has_file(const std::string& path) const;
  bool has_folder(const std::string& path) const;
  /// Names in byte order, without litter.
  Listing list(const std::string& folder) const;
  /// At any depth, in ImageFolder's order, and without backups and hidden folders. If `extension`
  /// is given, the files that have it, and not the images.
  std::vector<std::string> images_under(const std::string& folder,
                                        const std::string& extension = "") const;

  /// All of a file, or nothing if there is none. Throws DataError with the cause
  /// alone, also if it has more than `most_mib` MiB.
  std::optional<std::string> try_read(const std::string& path, int most_mib,
                                      const ReadContext& context) const;
  std::string read(const std::string& path, int most_mib) const;
  /// Calls `work` with each number below `count`, on as many threads as small files call for.
  void for_each_file(std::size_t count,
                     const std::function<void(std::size_t, const ReadContext&)>& work) const;

  /// Gives `value` a file's bytes. Throws DataError with the cause alone.
  ReadStatus read_encoded(const std::string& path, Value& value,
                          std::shared_ptr<ContentRecord> record, const ReadContext& context) const;
  void discard(const std::string& path) const { root_.discard(inner(path)); }

  /// As the user would write it, but for credentials.
  std::string shown(const std::string& path) const;

 private:
  static std::string_view inner(const std::string& path) {
    return std::string_view(path).substr(1);
  }
  /// Sets what place_of() needs and the start, and returns the place of the root.
  std::string locate(const std::string& place);
  std::string place_of(const std::string& path) const;
  Address address_of(const std::string& path) const;

  ZipOpener* zips_;
  std::shared_ptr<const ZipArchive> zip_;
  std::string prefix_;  // What comes before a path in a place,
  std::string query_;   // and what comes after it.
  bool is_http_ = false;
  std::string start_;
  std::string working_folder_;  // Empty unless paths are shown from there.
  ImageRoot root_;
};

}  // namespace feedline
