#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "feedline/byte_size.h"
#include "feedline/source.h"

namespace feedline {

/// A field of TFRecords, and the feature that it is read from.
struct TFRecordField {
  std::string name;
  /// By default that of the usual field of this name, else the name itself.
  std::string key = {};
  /// An image, a mask, text or bytes, of one string; or a label, an array or boxes, of numbers. By
  /// default, what its name and some of the records suggest.
  std::optional<Kind> kind = {};
  /// Of a label or an array, whose first extent may be kVarying. By default a single number if
  /// those records all have one, and otherwise a list of any length.
  std::optional<Shape> shape = {};
};

struct TFRecordsOptions {
  /// By default `image` and `label`, if the records have an image under a usual key, such as
  /// ImageNet's "image/encoded". Otherwise each feature, under its key.
  std::vector<TFRecordField> fields = {};
  /// As in RemoteOptions. The folder also keeps the indexes of local files.
  std::filesystem::path cache_dir = {};
  std::optional<ByteSize> cache_limit = {};
  std::optional<double> timeout = {};
};

/// The tf.train.Example records of TFRecord files. The files are indexed at construction, unless
/// the cache folder has their indexes, and are then read in any order. Copies share the indexes.
class TFRecords final : public NonBlockingSource {
 public:
  /// Each of `files` is a file, a folder of them, a glob or a brace range; or such an address.
  /// Throws ConfigError if one is missing, damaged or cut short, and StorageError if its server
  /// fails.
  explicit TFRecords(const std::vector<std::string>& files, const TFRecordsOptions& options = {});
  explicit TFRecords(std::initializer_list<std::string> files, const TFRecordsOptions& options = {})
      : TFRecords(std::vector(files), options) {}
  explicit TFRecords(const std::filesystem::path& files, const TFRecordsOptions& options = {})
      : TFRecords(std::vector{files.string()}, options) {}

  /// The files that the patterns stood for, and the addresses without their credentials.
  std::vector<std::string> files() const;

  std::int64_t size() const override;
  Schema schema() const override;
  /// A record that fails its CRC or lacks a field is bad, and so are those of a file that has
  /// changed.
  ReadStatus try_read(std::int64_t index, Sample& sample,
                      const ReadContext& context) const override;
  SourceTraits traits() const override;
  void discard(std::int64_t index) const override;
  /// "FILE:RECORD".
  std::string name(std::int64_t index) const override;
  /// Covers the records' CRCs.
  std::uint64_t fingerprint() const override;

 private:
  struct Catalog;
  std::shared_ptr<const Catalog> catalog_;
};

}  // namespace feedline
