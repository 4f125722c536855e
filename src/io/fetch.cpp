#include "io/fetch.h"

#include <string_view>

#include "core/media_file.h"
#include "core/text.h"
#include "feedline/detail/waiting.h"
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

class PartOfInput final : public detail::LargeFile {
 public:
  PartOfInput(std::shared_ptr<const Input> input, std::int64_t offset, std::int64_t length)
      : input_(std::move(input)), offset_(offset), length_(length) {}

  std::int64_t size() const override { return length_; }

  void read(std::int64_t offset, std::span<std::byte> into) const override {
    const ReadContext context = detail::ContextScope::current().waiting();
    static_cast<void>(input_->try_read(offset_ + offset, into, context));
    input_->check(context);
  }

  std::optional<std::string> identity() const override {
    const FileStamp stamp = input_->stamp();
    const bool is_fresh =
        input_->local() != nullptr && file_version(stamp) == ContentRecord::kNoVersion;
    if (is_fresh || !input_->has_stamp()) return std::nullopt;
    return concat(input_->identity(), '\n', stamp.size, ' ', stamp.modified_ns, ' ',
                  stamp.changed_ns, ' ', offset_, ' ', length_);
  }

 private:
  std::shared_ptr<const Input> input_;
  std::int64_t offset_;
  std::int64_t length_;
};

}  // namespace

void set_large_file(Value& value, std::shared_ptr<const Input> input, std::int64_t offset,
                    std::int64_t length) {
  value.set_large_file(std::make_shared<PartOfInput>(std::move(input), offset, length));
}

bool fetch(Value& value, const ReadContext& context, std::int64_t most_bytes) {
  const Location& location = value.location();
  const File file(location.path);
  const std::int64_t size = file.size();
  if (location.offset < 0 || location.offset > size || location.length.value_or(0) < 0 ||
      location.length.value_or(0) > size - location.offset) {
    throw DataError(concat("the file has ", size, " bytes, too few for ",
                           location.length.value_or(0), " at offset ", location.offset));
  }
  const std::int64_t length = location.length.value_or(size - location.offset);
  if (length > most_bytes) {
    auto input = std::make_shared<const LocalInput>(location.path, InputUse::kScan);
    if (location.record) {
      const std::uint64_t content = input->watch().content();
      location.record->check(ContentRecord::kNoVersion, std::as_bytes(std::span(&content, 1)));
    }
    set_large_file(value, std::move(input), location.offset, length);
    return true;
  }
  const std::span<std::byte> bytes = value.allocate_bytes(length);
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
    const bool may_stay = is_media(sample.schema()[position].kind);
    const auto read = [&] {
      return fetch(sample[position], context, may_stay ? kLargestWholeMedia : INT64_MAX);
    };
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
