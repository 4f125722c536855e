// tf.train.Example, in Protocol Buffers' wire format. All throw DataError.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace feedline::tfrecord {

/// It borrows from the record.
struct Feature {
  enum Type : std::uint8_t { kNone, kStrings, kFloats, kIntegers };

  std::string_view key;
  Type type = kNone;
  std::string_view list;

  std::vector<std::string_view> strings() const;
  std::vector<float> floats() const;
  std::vector<std::int64_t> integers() const;
  std::size_t count() const;
};

/// In the record's order. Of two with one key, the last counts.
std::vector<Feature> parse_example(std::string_view record);

}  // namespace feedline::tfrecord
