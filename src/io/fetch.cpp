#include "io/fetch.h"

#include <string_view>

#include "core/text.h"
#include "feedline/error.h"
#include "io/content_log.h"
#include "io/file_watch.h"

namespace feedline {
namespace {

/// A write moves the file's times before its bytes, so a check after the read misses none.
void check_content(const File& file, const Location& location, std::span<const std::byte> bytes) {
  const FileStamp stamp = file.stamp_now();
  if (stamp == file.stamp_at_opening()) return location.record->check(file_version(stamp), bytes);
  const std::string_view first(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (stamp.size != file.size() || file.read_text(location.offset, std::ssize(first)) != first) {
    throw DataError("it changed while it was read");
  }
  location.record->check(ContentRecord::kNoVersion, bytes);
}

}  // namespace

void fetch(Value& value) {
  const Location& location = value.location();
  const File file(location.path);
  const std::int64_t size = file.size();
  if (location.offset < 0 || location.offset > size || location.length.value_or(0) < 0 ||
      location.length.value_or(0) > size - location.offset) {
    throw DataError(concat("the file has ", size, " bytes, too few for ",
                           location.length.value_or(0), " at offset ", location.offset));
  }
  file.read(location.offset,
            value.allocate_bytes(location.length.value_or(size - location.offset)));
  if (location.record) check_content(file, location, value.bytes());
}

void fetch_located(Sample& sample) {
  for (std::size_t position = 0; position < sample.schema().size(); ++position) {
    try {
      if (sample[position].form() == Value::Form::kLocated) fetch(sample[position]);
    } catch (const StorageError&) {
      throw;
    } catch (const DataError& error) {
      if (position == 0) throw;  // The sample's own name says which file that is.
      throw DataError(concat("in its \"", sample.schema()[position].name, "\", ", error.cause()));
    }
  }
}

}  // namespace feedline
