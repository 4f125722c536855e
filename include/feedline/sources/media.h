// Videos and sounds that are a file each.
#pragma once

#include <filesystem>

#include "feedline/sources/image_folder.h"
#include "feedline/sources/image_list.h"

namespace feedline {

/// As ImageFolder, with the field `video`.
class VideoFolder final : public detail::FileFolder {
 public:
  explicit VideoFolder(const std::filesystem::path& root, const ImageFolderOptions& options = {})
      : FileFolder(Kind::kVideo, root, options) {}
};

/// As ImageFolder, with the field `audio`. In a folder of videos alone, it takes their sound.
class AudioFolder final : public detail::FileFolder {
 public:
  explicit AudioFolder(const std::filesystem::path& root, const ImageFolderOptions& options = {})
      : FileFolder(Kind::kAudio, root, options) {}
};

/// As ImageList, with the field `video`. If the rows choose parts of their files, it also has
/// `video_start` and `video_end`: float64 seconds, which are NaN where a part is open.
class VideoList final : public detail::FileList {
 public:
  explicit VideoList(const std::filesystem::path& file, const ImageListOptions& options = {})
      : FileList(Kind::kVideo, file, options) {}
  explicit VideoList(ListText text, const ImageListOptions& options = {})
      : FileList(Kind::kVideo, text, options) {}
};

/// As VideoList, with `audio`, `audio_start` and `audio_end`.
class AudioList final : public detail::FileList {
 public:
  explicit AudioList(const std::filesystem::path& file, const ImageListOptions& options = {})
      : FileList(Kind::kAudio, file, options) {}
  explicit AudioList(ListText text, const ImageListOptions& options = {})
      : FileList(Kind::kAudio, text, options) {}
};

}  // namespace feedline
