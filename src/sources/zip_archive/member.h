// One file of a zip archive: where it lies, and how its bytes are unpacked.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "io/byte_source.h"

namespace feedline {

/// A file as the central directory describes it.
struct ZipMember {
  enum class Type : std::uint8_t { kFile, kEncrypted, kLink, kTooLarge };

  static constexpr std::uint16_t kStored = 0;
  static constexpr std::uint16_t kDeflated = 8;
  /// A local header takes from kHeaderBytes to kLongestHeader. The directory does not say how many.
  static constexpr std::int64_t kHeaderBytes = 30;
  static constexpr std::int64_t kLongestHeader = kHeaderBytes + 2 * 0xffff;

  bool is_readable() const {
    return type == Type::kFile && (method == kStored || method == kDeflated);
  }
  /// Throws a DataError that says why, if it is not.
  void check_readable() const;

  std::int64_t offset = 0;   ///< Of its local header.
  std::uint32_t length = 0;  ///< From there on: enough for that header and the packed bytes.
  std::uint32_t size = 0;    ///< Once it is unpacked.
  std::uint32_t crc = 0;
  std::uint16_t method = kStored;
  Type type = Type::kFile;
};

/// The little-endian number of type T at `offset`, which must lie within `bytes`.
template <typename T>
T zip_number(std::string_view bytes, std::size_t offset) {
  std::uint64_t number = 0;
  for (std::size_t at = sizeof(T); at-- > 0;) {
    number = number << 8U | static_cast<unsigned char>(bytes[offset + at]);
  }
  return static_cast<T>(number);
}

/// `start` has the member's first bytes. Throws DataError if they are no header.
std::int64_t header_length(const ZipMember& member, std::string_view start);

std::uint32_t zip_crc(std::string_view bytes, std::uint32_t of_earlier_bytes = 0);

/// Fills `into`, which has the member's size, from the `length` bytes at its offset. Throws
/// DataError unless the result has the member's size and CRC.
void unpack_member(const ZipMember& member, std::string_view stored, std::span<std::byte> into);

/// As unpack_member(), in little memory: it hands `take` one piece after another, until that
/// returns false. The first read is small. The size and the CRC are checked after the last piece.
void stream_member(const ZipMember& member, const ByteSource& archive, const ReadContext& context,
                   const std::function<bool(std::string_view)>& take);

}  // namespace feedline
