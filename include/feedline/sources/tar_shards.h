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

/// A field of TarShards, and the members that it is read from.
struct TarField {
  std::string name;
  /// The first that a sample has is read: {"jpg", "png"}. "__key__" gives the sample's key. By
  /// default, those of the usual field of this name, else the name itself. "video" and "audio" find
  /// the members that hold those, and then have that kind.
  std::vector<std::string> extensions = {};
  /// By default the kind that the name spells, if that is "image", "mask" or "label"; else text or
  /// bytes, by the extension. A label is an integer as text, and an array a .npy file.
  std::optional<Kind> kind = {};
};

struct TarShardsOptions {
  /// By default: `image`; `label`, from .cls; and each other extension that at least half of the
  /// samples have, under its own name, as text or bytes. Rarer members are then refused.
  std::vector<TarField> fields = {};
  /// As in RemoteOptions. The folder also keeps the indexes and unpacked copies of local shards.
  std::filesystem::path cache_dir = {};
  std::optional<ByteSize> cache_limit = {};
  std::optional<double> timeout = {};
  /// Leave out the members that the default fields do not read, instead of refusing them.
  bool skip_strays = false;
  /// For hf://datasets/owner/name: the configuration, by default its own default; and the split, by
  /// default "train".
  std::string config = {};
  std::string split = {};
};

/// The samples of WebDataset shards: tars, perhaps gzipped, in which the files `KEY.EXTENSION` of
/// one key are a sample. The shards are indexed at construction, unless the cache folder has their
/// indexes, and are then read in any order. Copies share the indexes.
class TarShards final : public NonBlockingSource {
 public:
  /// Each of `shards` is a file, a folder of shards, a glob or a brace range, such as
  /// "train-{0000..0146}.tar"; or such an address. Throws ConfigError if a shard is missing,
  /// damaged or cut short, or if a folder holds shards that it does not stand for; and StorageError
  /// if its server fails.
  explicit TarShards(const std::vector<std::string>& shards, const TarShardsOptions& options = {});
  explicit TarShards(std::initializer_list<std::string> shards,
                     const TarShardsOptions& options = {})
      : TarShards(std::vector(shards), options) {}
  explicit TarShards(const std::filesystem::path& shards, const TarShardsOptions& options = {})
      : TarShards(std::vector{shards.string()}, options) {}

  /// The files that the patterns stood for, and the addresses without their credentials.
  std::vector<std::string> shards() const;

  std::int64_t size() const override;
  Schema schema() const override;
  /// A sample that lacks a field is bad, and so are those of a shard that has changed.
  ReadStatus try_read(std::int64_t index, Sample& sample,
                      const ReadContext& context) const override;
  SourceTraits traits() const override;
  void discard(std::int64_t index) const override;
  /// "SHARD:KEY".
  std::string name(std::int64_t index) const override;
  /// Those of the field `label`, with -1 where it is missing or bad.
  std::vector<std::int64_t> labels() const override;
  /// Covers the keys, the members' sizes, and the labels.
  std::uint64_t fingerprint() const override;

 private:
  struct Catalog;
  std::shared_ptr<const Catalog> catalog_;
};

}  // namespace feedline
