#include "codecs/png/chunks.h"

#include <libdeflate.h>

#include <memory>
#include <new>

namespace feedline::png {

bool has_right_crc(Bytes content) {
  // It covers the type, which lies before the content, and is stored after it.
  constexpr std::size_t kWord = 4;
  const ByteReader stored = {Bytes(content.data() + content.size(), kWord), std::endian::big};
  return libdeflate_crc32(0, content.data() - kWord, kWord + content.size()) == stored.u32(0);
}

Inflated inflate(Bytes stream, std::span<std::uint8_t>& into) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  std::size_t read = 0;
  std::size_t written = 0;
  const libdeflate_result result = libdeflate_zlib_decompress_ex(
      inflater.get(), stream.data(), stream.size(), into.data(), into.size(), &read, &written);
  if (result == LIBDEFLATE_INSUFFICIENT_SPACE) return Inflated::kTooLong;
  if (result != LIBDEFLATE_SUCCESS) return Inflated::kDamaged;
  into = into.first(written);
  return Inflated::kWhole;
}

}  // namespace feedline::png
