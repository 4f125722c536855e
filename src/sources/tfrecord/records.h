// A TFRecord file is records one after another: 8 bytes of length, 4 of that length's CRC, the
// data, and 4 of its CRC.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/cache_folder.h"
#include "io/input.h"
#include "io/progress.h"

namespace feedline::tfrecord {

struct RecordIndex {
  /// Where each record starts, and then where the last ends.
  std::vector<std::int64_t> starts = {0};
  std::uint64_t checksum = 0;  ///< Of the records' CRCs.

  std::int64_t size() const { return std::ssize(starts) - 1; }

  /// As docs/file-formats.md has it.
  std::string to_bytes(const FileStamp& file) const;
  /// Nothing if they are damaged, or of another file. Any result is safe to use.
  static std::optional<RecordIndex> from_bytes(std::string_view bytes, const FileStamp& file);
};

/// Goes from each record's length to the next. Throws DataError.
RecordIndex index_records(const ByteSource& file, const ReadContext& context,
                          const ReportProgress& report = {});

/// The one in the cache folder, or else a new one, which is left there. If another process is
/// building it, this waits for that. A cache that cannot be used costs only time.
RecordIndex find_record_index(const Input& file, const CacheFolder& cache,
                              const ReadContext& context, const ReportProgress& report);

/// The data of a whole record. Throws DataError unless both its CRCs are right.
std::string_view data_of_record(std::string_view record);

/// TensorFlow's masked CRC-32C.
std::uint32_t masked_crc(std::string_view bytes);

}  // namespace feedline::tfrecord
