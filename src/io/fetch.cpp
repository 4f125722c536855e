#include "io/fetch.h"

#include <string_view>

#include "core/text.h"
#include "feedline/error.h"
#include "io/changes.h"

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

bool fetch(Value& value, const ReadContext& context) {
  const Location& location = value.location();
  const File file(location.path);
  const std::int64_t size = file.size();
  if (location.offset < 0 || location.offset > size || location.length.value_or(0) < 0 ||
      location.length.value_or(0) > size - location.offset) {
    throw DataError(concat("the file has ", size, " bytes, too few for ",
                           location.length.value_or(0), " at offset ", location.offset));
  }
  const std::span<std::byte> bytes =
      value.allocate_bytes(location.length.value_or(size - location.offset));
  if (!file.try_read(location.offset, bytes, context)) {
    value.locate(location);
    return false;
  }
  if (location.record) check_content(file, location, bytes);
  return true;
}

ReadStatus fetch_located(Sample& sample, const ReadContext& context) {
  for (std::size_t position = 0; position < sample.schema().size(); ++position) {
    if (sample[position].form() != Value::Form::kLocated) continue;
    const auto read = [&] { return fetch(sample[position], context); };
    // The sample's own name says which file the first field's is.
    const bool is_done = position == 0 ? read() : in_field(sample.schema()[position].name, read);
    if (!is_done) return ReadStatus::kWouldWait;
  }
  return ReadStatus::kDone;
}

void check_is_done(ReadStatus status) {
  if (status == ReadStatus::kDone) return;
  throw ConfigError("the source's try_read returned kWouldWait, though its context may wait");
}

}  // namespace feedline
