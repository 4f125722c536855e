// A zip archive on a disk or a server, read as a folder.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "feedline/source.h"
#include "io/input.h"
#include "sources/medium.h"
#include "sources/zip_archive/index.h"

namespace feedline {

/// Its directory is read once, when it is made. Whatever happens to the archive after that, a file
/// has the CRC that the directory gave, or else is a DataError. Safe from any thread.
class ZipArchive {
 public:
  /// `medium` is that of the files that will be read. Throws as ZipIndex does.
  explicit ZipArchive(std::shared_ptr<const Input> input,
                      const Medium& medium = Medium::of(Kind::kImage));
  /// Knows only what lies under `folder` of `whole`.
  ZipArchive(const ZipArchive& whole, std::string_view folder);

  const ZipIndex& index() const { return index_; }

  /// The one folder that the rest lies in, as after `zip -r photos.zip photos`. Only litter and
  /// files that are not named as the medium's may lie beside it. Empty if there is none.
  const std::string& top_folder() const { return top_folder_; }
  /// The whole path of a file or a folder, for one that may leave out the top folder.
  std::optional<std::string> resolve(std::string_view path) const;

  /// One read of the archive. `value` is left alone if it would wait. A large video or sound that
  /// is not deflated is only located, and so its CRC is not checked.
  ReadStatus read(const ZipMember& member, Value& value, const ReadContext& context) const;
  /// Drops the cached copy of a file that proved bad.
  void discard(const ZipMember& member) const { input_->discard(member.offset, member.length); }

  /// Its first `count` bytes.
  std::string read_start(const ZipMember& member, std::size_t count,
                         const ReadContext& context) const;
  /// All of a file of any size, for a parser. A large one goes to a temporary file.
  std::shared_ptr<const ByteSource> unpack(const ZipMember& member) const;

 private:
  std::shared_ptr<const Input> input_;
  const Medium* medium_;
  ZipIndex index_;
  std::string top_folder_;
};

}  // namespace feedline
