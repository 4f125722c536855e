#pragma once

#include <algorithm>
#include <limits>
#include <utility>

#include "sources/byte_cursor.h"

namespace feedline::parquet {

// NOLINTBEGIN(misc-no-recursion): enter() bounds it.

/// Reads Thrift's compact protocol, in which Parquet describes itself. It always stands at one
/// value, and any that the caller does not read is skipped. Throws DataError.
class ThriftReader {
 public:
  /// At a struct.
  ThriftReader(std::string_view bytes, const char* fault) : in_(bytes, fault) {}

  std::string_view rest() const { return in_.rest(); }

  /// Calls `visit` with the number of each of a struct's fields, standing at its value.
  template <typename Visit>
  void fields(Visit visit) {
    enter(take_type() == kStruct);
    std::int16_t id = 0;
    while (const unsigned header = in_.fixed<std::uint8_t>()) {
      id = static_cast<std::int16_t>(header < 16 ? in_.zigzag() : id + header / 16);
      type_ = header % 16;
      visit(id);
      skip();
    }
    --depth_;
  }

  /// Calls `visit` at each of a list's items.
  template <typename Visit>
  void items(Visit visit) {
    const unsigned type = take_type();
    enter(type == kList || type == kSet);
    const unsigned header = in_.fixed<std::uint8_t>();
    for (std::uint64_t left = header < 0xf0 ? header / 16 : in_.varint(); left > 0; --left) {
      stand_at_item(header % 16);
      visit();
      skip();
    }
    --depth_;
  }

  bool boolean() { return take_type() == kTrue; }

  /// One from zero to `most`.
  std::int64_t count(std::int64_t most = std::numeric_limits<std::int32_t>::max()) {
    const unsigned type = take_type();
    if (type < kByte || type > kInt64) in_.fail();
    const std::int64_t number = type == kByte ? in_.fixed<std::uint8_t>() : in_.zigzag();
    if (number < 0 || number > most) in_.fail();
    return number;
  }

  std::uint32_t bits() {
    if (take_type() != kInt32) in_.fail();
    return static_cast<std::uint32_t>(in_.zigzag());
  }

  std::string_view string() {
    if (take_type() != kString) in_.fail();
    return in_.take(in_.varint());
  }

 private:
  enum Type : std::uint8_t {
    kNone,
    kTrue,
    kFalse,
    kByte,
    kInt16,
    kInt32,
    kInt64,
    kDouble,
    kString,
    kList,
    kSet,
    kMap,
    kStruct,
  };

  unsigned take_type() { return std::exchange(type_, kNone); }

  void enter(bool is_expected) {
    constexpr int kDeepest = 32;
    if (!is_expected || ++depth_ > kDeepest) in_.fail();
  }

  /// Unlike a field, a boolean item takes a byte. So each item takes one, which bounds their
  /// number.
  void stand_at_item(unsigned type) {
    if (type == kNone) in_.fail();
    type_ = std::max<unsigned>(type, kByte);
  }

  void skip() {
    if (type_ == kStruct) return fields(ignore_field);
    if (type_ == kList || type_ == kSet) return items(ignore_item);
    switch (take_type()) {
      case kNone:
      case kTrue:
      case kFalse: break;
      case kByte: in_.take(1); break;
      case kInt16:
      case kInt32:
      case kInt64: in_.varint(); break;
      case kDouble: in_.take(sizeof(double)); break;
      case kString: in_.take(in_.varint()); break;
      default: in_.fail();  // Parquet has no maps.
    }
  }

  static void ignore_field(int /*id*/) {}
  static void ignore_item() {}

  ByteCursor in_;
  unsigned type_ = kStruct;
  int depth_ = 0;
};

// NOLINTEND(misc-no-recursion)

}  // namespace feedline::parquet
