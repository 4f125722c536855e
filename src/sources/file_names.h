// What a name says about a file. Extensions only find files: the content chooses the decoder.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace feedline {

/// Those of the formats that are decoded, with their dots. Photographs come first.
std::span<const std::string> image_extensions();

/// `extensions` are in lower case; `name` may be in any.
bool has_extension(std::string_view name, std::span<const std::string> extensions);

/// Whether it is named as an image in a format that is not decoded, as JPEG 2000 is.
bool is_foreign_image(std::string_view name);

/// As is_foreign_image(), and also for camera raw files, DICOM, OpenEXR and the like.
bool is_undecoded_image(std::string_view name);

/// Whether it is named as the notes, annotations, arrays and checksums that lie beside images and
/// shards are.
bool is_sidecar(std::string_view name);

/// Whether it is named as a backup, a thumbnail or an unfinished download.
bool is_backup(std::string_view name);

bool is_shard(std::string_view name);

/// What operating systems and tools leave in folders. Not every hidden folder is.
bool is_litter(std::string_view name, bool is_directory);

/// What follows the last slash.
inline std::string_view file_name_of(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

/// Without any "./" at its start.
std::string_view without_leading_dots(std::string_view path);

}  // namespace feedline
