#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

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
};

/// Pairs each image under one folder with the mask of the same relative path, extension aside,
/// under another. Its fields are `image` and `mask`, in the order of folders and then of stems.
/// The folders are listed once, at construction. Copies share the listing.
class SegmentationFolder final : public Source {
 public:
  /// Throws ConfigError if a file has no partner, or more than one.
  SegmentationFolder(const std::filesystem::path& images, const std::filesystem::path& masks,
                     const SegmentationFolderOptions& options = {});

  std::int64_t size() const override;
  Schema schema() const override;
  void read(std::int64_t index, Sample& sample) const override;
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
