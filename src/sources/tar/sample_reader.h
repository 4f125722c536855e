#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "feedline/sample.h"
#include "feedline/sources/tar_shards.h"
#include "sources/tar/shard.h"

namespace feedline {

/// Reads the fields of one sample. It opens the shard at most once. Faults are DataErrors. A
/// read returns false if it would wait and the context may not.
class TarSampleReader {
 public:
  TarSampleReader(const Shard& shard, std::int64_t sample, const ReadContext& context = {})
      : shard_(&shard), sample_(sample), context_(context), tar_(shard) {}

  /// Null if the sample lacks it.
  const TarMember* find(const TarField& field) const;

  /// Gets these fields of a remote shard in one read, if they lie close together.
  bool read_together(std::span<const TarField> fields);

  bool read(const TarField& field, Value& value);

  /// Drops from the cache what reading these fields of a remote shard has left there.
  void discard(std::span<const TarField> fields) const;

 private:
  struct Range {
    std::int64_t start;
    std::int64_t length;
  };

  /// What holds the members of these fields, if they are worth reading together.
  std::optional<Range> range_of(std::span<const TarField> fields) const;
  bool read_member(const TarMember& member, Value& value);

  const Shard* shard_;
  std::int64_t sample_;
  ReadContext context_;
  Shard::Reader tar_;
  std::string together_;
  std::int64_t together_start_ = 0;
};

}  // namespace feedline
