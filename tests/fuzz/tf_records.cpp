// Any bytes as a TFRecord file, as one record's data, and as a stored index.
#include "feedline/error.h"
#include "fuzz/memory_bytes.h"
#include "sources/tfrecord/feature_fields.h"
#include "sources/tfrecord/records.h"

namespace feedline::test {
namespace {

template <typename T>
std::string bytes_of_number(T number) {
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

std::string record_of(std::string_view data) {
  const std::string length = bytes_of_number<std::uint64_t>(data.size());
  return length + bytes_of_number(tfrecord::masked_crc(length)) + std::string(data) +
         bytes_of_number(tfrecord::masked_crc(data));
}

/// Of fewer than 128 bytes.
std::string message_field(int number, const std::string& bytes) {
  return std::string{static_cast<char>(8 * number + 2), static_cast<char>(bytes.size())} + bytes;
}

std::string feature_entry(const std::string& key, int type, const std::string& list) {
  return message_field(1, message_field(1, key) + message_field(2, message_field(type, list)));
}

void read_as_example(const std::string& data) try {
  Value value;
  for (const auto& field : tfrecord::choose_feature_fields({}, std::span(&data, 1))) {
    field.read(tfrecord::parse_example(data), value);
  }
} catch (const Error&) {
  return;
}

void read_as_file(std::string_view file) try {
  const FileStamp stamp = {std::ssize(file)};
  tfrecord::RecordIndex::from_bytes(file, stamp);
  const tfrecord::RecordIndex index = tfrecord::index_records(MemoryBytes(file), {});
  const auto loaded = tfrecord::RecordIndex::from_bytes(index.to_bytes(stamp), stamp);
  require(loaded && loaded->starts == index.starts,
          "an index covers its file, and is stored whole");
  for (std::int64_t at = 0; at < index.size(); ++at) {
    tfrecord::data_of_record(
        file.substr(index.starts[at], index.starts[at + 1] - index.starts[at]));
  }
} catch (const DataError&) {
  return;
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  const std::string numbers =
      message_field(1, feature_entry("n", 3, message_field(1, "\x01\x81\x02")) +
                           feature_entry("m", 3, "\x08\x05") +
                           feature_entry("x", 2, message_field(1, "12345678")) +
                           feature_entry("t", 1, message_field(1, "text")));
  const std::string image =
      message_field(1, feature_entry("image", 1, message_field(1, "\xff\xd8\xff\xe0")) +
                           feature_entry("label", 3, "\x08\x05"));
  return {numbers, image, record_of(numbers) + record_of("") + record_of(image)};
}

}  // namespace feedline::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  feedline::set_warning_handler([](std::string_view /*message*/) {});
  const std::string input(reinterpret_cast<const char*>(data), size);
  feedline::test::read_as_example(input);
  feedline::test::read_as_file(input);
  return 0;
}
