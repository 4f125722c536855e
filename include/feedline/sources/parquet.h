#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "feedline/byte_size.h"
#include "feedline/source.h"

namespace feedline {

struct ParquetOptions {
  /// Those to serve; by default, all that can be. A struct's members are named as "objects.bbox",
  /// and its own name stands for them all.
  std::vector<std::string> columns = {};
  /// In place of what the files say, as in {{"objects.bbox", Kind::kBoxes}}.
  std::map<std::string, Kind> kinds = {};
  /// As in RemoteOptions.
  std::filesystem::path cache_dir = {};
  std::optional<ByteSize> cache_limit = {};
  std::optional<double> timeout = {};
  /// For hf://datasets/owner/name, as in TarShardsOptions.
  std::string config = {};
  std::string split = {};
};

/// The rows of Parquet files, in any order, with a field for each column. Only the footers are read
/// at construction: each page is indexed when one of its rows is first wanted. Copies share that.
class Parquet final : public NonBlockingSource {
 public:
  /// Each of `files` is a file, a folder of them, a glob or a brace range; or such an address.
  /// Throws ConfigError if one is missing or damaged, or if their columns differ; and StorageError
  /// if a server fails.
  explicit Parquet(const std::vector<std::string>& files, const ParquetOptions& options = {});
  explicit Parquet(std::initializer_list<std::string> files, const ParquetOptions& options = {})
      : Parquet(std::vector(files), options) {}
  explicit Parquet(const std::filesystem::path& files, const ParquetOptions& options = {})
      : Parquet(std::vector{files.string()}, options) {}

  /// The files that the patterns stood for, and the addresses without their credentials.
  std::vector<std::string> files() const;

  std::int64_t size() const override;
  Schema schema() const override;
  /// A row with a null in it is bad, and so are those of a file that has changed.
  ReadStatus try_read(std::int64_t index, Sample& sample,
                      const ReadContext& context) const override;
  SourceTraits traits() const override;
  void discard(std::int64_t index) const override;
  /// "FILE:ROW".
  std::string name(std::int64_t index) const override;
  /// From the features of Hugging Face's files: those of `label`, or else of the first that has
  /// any.
  std::vector<std::string> classes() const override;
  /// That column's, or else those of `label`, with -1 where it is null or bad.
  std::vector<std::int64_t> labels() const override;
  /// Covers the footers.
  std::uint64_t fingerprint() const override;

 private:
  class Table;
  std::shared_ptr<const Table> table_;
};

}  // namespace feedline
