#include "feedline/sources/guess.h"

#include "core/text.h"
#include "feedline/error.h"
#include "io/file.h"
#include "io/gzip.h"
#include "io/patterns.h"
#include "sources/image_scan.h"
#include "sources/tar/archive.h"
#include "sources/tar/shard_paths.h"

namespace feedline {

SourceType guess_source_type(const std::filesystem::path& path) try {
  std::error_code error;
  if (std::filesystem::is_directory(path, error)) {
    const bool has_shards_alone =
        !shards_in_folder(path).empty() && ImageScan(path / "").take_all().size() == 0;
    return has_shards_alone ? SourceType::kTarShards : SourceType::kImageFolder;
  }
  const bool is_missing = !std::filesystem::exists(path, error);
  if (is_shard(path.native()) || (is_missing && is_pattern(path.native()))) {
    return SourceType::kTarShards;
  }
  const File file(path);
  return is_tar(file) || is_gzip(file) ? SourceType::kTarShards : SourceType::kImageList;
} catch (const DataError& error) {
  throw ConfigError(concat(path.string(), ": ", error.cause()));
}

}  // namespace feedline
