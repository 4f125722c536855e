#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "feedline/sample.h"
#include "feedline/sources/tar_shards.h"
#include "sources/tar/shard.h"

namespace feedline {

/// Reads the fields of one sample. It opens the shard at most once. Faults are DataErrors.
class TarSampleReader {
 public:
  TarSampleReader(const Shard& shard, std::int64_t sample) : shard_(&shard), sample_(sample) {}

  /// Null if the sample lacks it.
  const TarMember* find(const TarField& field) const;

  /// Gets the members of these fields in one read, if they lie close together.
  void read_together(std::span<const TarField> fields);

  void read(const TarField& field, Value& value);

 private:
  void read_member(const TarMember& member, Value& value);

  const Shard* shard_;
  std::int64_t sample_;
  std::shared_ptr<const ByteSource> tar_;
  std::string together_;
  std::int64_t together_start_ = 0;
};

}  // namespace feedline
