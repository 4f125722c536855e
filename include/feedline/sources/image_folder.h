#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "feedline/byte_size.h"
#include "feedline/source.h"

namespace feedline {

/// Also those of VideoFolder and AudioFolder, for which an image here is a video or a sound.
struct ImageFolderOptions {
  /// The names of the labels, in order; any other folder is refused. By default the class folders,
  /// sorted: for a folder such as `val`, those of the `train` beside it.
  std::vector<std::string> classes = {};
  /// Of the files to take, in any case; "" takes all. By default every image is taken, by its
  /// extension or else by its content, and one in a format that is not decoded is refused.
  std::vector<std::string> extensions = {};
  /// For addresses, as in RemoteOptions.
  std::filesystem::path cache_dir = {};
  std::optional<ByteSize> cache_limit = {};
  std::optional<double> timeout = {};
  /// Leave out the images that lie beside the class folders or in hidden folders, instead of
  /// refusing them.
  bool skip_strays = false;
};

namespace detail {

/// What ImageFolder, VideoFolder and AudioFolder are.
class FileFolder : public NonBlockingSource {
 public:
  std::int64_t size() const override;
  Schema schema() const override;
  ReadStatus try_read(std::int64_t index, Sample& sample,
                      const ReadContext& context) const override;
  SourceTraits traits() const override;
  void discard(std::int64_t index) const override;
  /// The file's path.
  std::string name(std::int64_t index) const override;
  std::vector<std::string> classes() const override;
  std::vector<std::int64_t> labels() const override;
  /// Covers the relative paths and the labels.
  std::uint64_t fingerprint() const override;

 protected:
  FileFolder(Kind kind, const std::filesystem::path& root, const ImageFolderOptions& options);

 private:
  struct Listing;
  std::shared_ptr<const Listing> listing_;
};

}  // namespace detail

/// The images under `root/<class>/`, at any depth, with torchvision's order and labels. Its fields
/// are `image` and `label`; a root that holds images but no class folders gives `image` alone.
/// The folder is listed once, at construction. It may be an s3:// address; or a zip archive, or a
/// folder in one such as "photos.zip/train", on a disk or at any address. Copies share the listing.
class ImageFolder final : public detail::FileFolder {
 public:
  explicit ImageFolder(const std::filesystem::path& root, const ImageFolderOptions& options = {})
      : FileFolder(Kind::kImage, root, options) {}
};

}  // namespace feedline
