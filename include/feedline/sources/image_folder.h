#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "feedline/remote.h"
#include "feedline/source.h"

namespace feedline {

/// The images under `root/<class>/`, at any depth, with torchvision's order and labels. Its fields
/// are `image` and `label`; a root that holds images but no class folders gives `image` alone.
/// The folder, which may be an s3:// address, is listed once, at construction. Copies share the
/// listing.
class ImageFolder final : public Source {
 public:
  explicit ImageFolder(const std::filesystem::path& root) : ImageFolder(root, std::nullopt, {}) {}
  ImageFolder(const std::filesystem::path& root, std::vector<std::string> classes)
      : ImageFolder(root, std::optional(std::move(classes)), {}) {}

  /// Labels are positions in `classes`, so a validation set that lacks a class can keep the
  /// training set's labels. A class folder that is not among them is a ConfigError.
  ///
  /// `extensions` are those of the files to take, in any case; "" takes all. By default they are
  /// those of every format that is decoded: torchvision's, and a few more, such as .gif.
  ImageFolder(const std::filesystem::path& root,
              const std::optional<std::vector<std::string>>& classes,
              const std::vector<std::string>& extensions, const RemoteOptions& remote = {});

  std::vector<std::string> classes() const override;

  std::int64_t size() const override;
  Schema schema() const override;
  void read(std::int64_t index, Sample& sample) const override;
  /// The file's path.
  std::string name(std::int64_t index) const override;
  /// Covers the relative paths and the labels.
  std::uint64_t fingerprint() const override;

 private:
  struct Listing;
  std::shared_ptr<const Listing> listing_;
};

}  // namespace feedline
