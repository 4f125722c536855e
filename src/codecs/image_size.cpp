#include "feedline/detail/image_size.h"

#include "codecs/codecs.h"

namespace feedline {

Size detail::upright_size(std::span<const std::byte> file) {
  constexpr int kFirstTransposed = 5;
  const Bytes bytes(reinterpret_cast<const std::uint8_t*>(file.data()), file.size());
  DecodeMemory memory;
  const Size stored = open_image(bytes, memory)->size();
  return exif_orientation(bytes) >= kFirstTransposed ? Size{stored.width, stored.height} : stored;
}

}  // namespace feedline
