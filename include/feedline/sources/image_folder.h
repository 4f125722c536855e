#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "feedline/source.h"

namespace feedline {

/// The images under `root/<class>/`, at any depth, with torchvision's order and labels. Its fields
/// are `image` and `label`; a root that holds images but no class folders gives `image` alone.
/// The folder is listed once, at construction. Copies share the listing.
class ImageFolder final : public Source {
 public:
  explicit ImageFolder(const std::filesystem::path& root);

  /// Labels are positions in `classes`, so a validation set that lacks a class can keep the
  /// training set's labels. A class folder that is not among them is a ConfigError.
  ImageFolder(const std::filesystem::path& root, std::vector<std::string> classes);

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
