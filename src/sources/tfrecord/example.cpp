#include "sources/tfrecord/example.h"

#include "sources/byte_cursor.h"

namespace feedline::tfrecord {
namespace {

constexpr const char* kNoExample = "its record is not a tf.train.Example";

enum WireType : std::uint8_t { kVarint = 0, kFixed64 = 1, kSized = 2, kFixed32 = 5 };

/// Calls `visit` with the number and the bytes of each of a message's fields.
template <typename Visit>
void visit_message(std::string_view message, Visit visit) {
  for (ByteCursor in(message, kNoExample); !in.empty();) {
    const std::uint64_t tag = in.varint();
    const std::string_view rest = in.rest();
    switch (tag % 8) {
      case kVarint:
        in.varint();
        visit(tag / 8, rest.substr(0, rest.size() - in.rest().size()));
        break;
      case kFixed64: visit(tag / 8, in.take(8)); break;
      case kSized: visit(tag / 8, in.take(in.varint())); break;
      case kFixed32: visit(tag / 8, in.take(4)); break;
      default: in.fail();
    }
  }
}

/// Calls `visit` with the bytes of each field whose number is 1.
template <typename Visit>
void visit_firsts(std::string_view message, Visit visit) {
  visit_message(message, [&](std::uint64_t number, std::string_view bytes) {
    if (number == 1) visit(bytes);
  });
}

/// A field holds one number, or any count of them packed.
template <typename T, typename Read>
std::vector<T> read_number_list(std::string_view list, Read read) {
  std::vector<T> numbers;
  visit_firsts(list, [&](std::string_view bytes) {
    for (ByteCursor in(bytes, kNoExample); !in.empty();)
      numbers.push_back(static_cast<T>(read(in)));
  });
  return numbers;
}

Feature parse_entry(std::string_view entry) {
  Feature feature;
  visit_message(entry, [&](std::uint64_t number, std::string_view bytes) {
    if (number == 1) feature.key = bytes;
    if (number != 2) return;
    visit_message(bytes, [&](std::uint64_t type, std::string_view list) {
      if (type < Feature::kStrings || type > Feature::kIntegers) return;
      feature.type = static_cast<Feature::Type>(type);
      feature.list = list;
    });
  });
  return feature;
}

}  // namespace

std::vector<std::string_view> Feature::strings() const {
  std::vector<std::string_view> found;
  visit_firsts(list, [&](std::string_view bytes) { found.push_back(bytes); });
  return found;
}

std::vector<float> Feature::floats() const {
  return read_number_list<float>(list, [](ByteCursor& in) { return in.fixed<float>(); });
}

std::vector<std::int64_t> Feature::integers() const {
  return read_number_list<std::int64_t>(list, [](ByteCursor& in) { return in.varint(); });
}

std::size_t Feature::count() const {
  if (type == kFloats) return floats().size();
  return type == kIntegers ? integers().size() : strings().size();
}

std::vector<Feature> parse_example(std::string_view record) {
  std::vector<Feature> features;
  visit_firsts(record, [&](std::string_view entries) {
    visit_firsts(entries, [&](std::string_view entry) { features.push_back(parse_entry(entry)); });
  });
  return features;
}

}  // namespace feedline::tfrecord
