#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "feedline/byte_size.h"
#include "feedline/source.h"

namespace feedline {

struct SegmentationFolderOptions {
  Choice<DType> mask_dtype = DType::kInt64;
  /// An ending that is no part of the stem, with or without the extension: "_leftImg8bit" and
  /// "_gtFine_labelIds.png", say. Files that lack it are left out.
  std::string image_suffix = {};
  std::string mask_suffix = {};
  /// Leave out the images and masks that have no partner, instead of refusing them.
  bool skip_unpaired = false;
  /// For addresses, as in RemoteOptions.
  std::filesystem::path cache_dir = {};
  std::optional<ByteSize> cache_limit = {};
  std::optional<double> timeout = {};
};

/// Pairs each image under one folder with the mask of the same relative path, extension aside,
/// under another. Its fields are `image` and `mask`, in the order of folders and then of stems.
/// The folders, which may be s3:// addresses, are listed once, at construction. Copies share the
/// listing.
class SegmentationFolder final : public NonBlockingSource {
 public:
  /// Throws ConfigError if a file has no partner, or more than one.
  SegmentationFolder(const std::filesystem::path& images, const std::filesystem::path& masks,
                     const SegmentationFolderOptions& options = {});

  std::int64_t size() const override;
  Schema schema() const override;
  ReadStatus try_read(std::int64_t index, Sample& sample,
                      const ReadContext& context) const override;
  SourceTraits traits() const override;
  void discard(std::int64_t index) const override;
  /// The image's path.
  std::string name(std::int64_t index) const override;
  /// The mask's path.
  std::string mask_name(std::int64_t index) const;
  /// Covers the relative paths.
  std::uint64_t fingerprint() const override;

 private:
  struct Pairs;
  std::shared_ptr<const Pairs> pairs_;
};

}  // namespace feedline
