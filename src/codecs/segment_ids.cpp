#include "feedline/detail/segment_ids.h"

#include <algorithm>

#include "codecs/codecs.h"
#include "core/memory_budget.h"
#include "core/text.h"
#include "feedline/error.h"

namespace feedline {

std::vector<std::uint32_t> detail::read_segment_ids(std::span<const std::byte> file, Size size) {
  Scratch<std::uint8_t> scratch;
  const std::unique_ptr<Raster> raster =
      open_any_raster({reinterpret_cast<const std::uint8_t*>(file.data()), file.size()}, scratch);
  const RasterHeader& header = raster->header();
  if (header.size != size) {
    throw DataError(concat("it is ", to_text(header.size), ", and its image is ", to_text(size)));
  }
  if (header.is_lossy || size_of(header.dtype) * header.channels > 3) {
    throw DataError("ids need a lossless file, with 8-bit colours or up to 16-bit greys");
  }
  const auto id_of = [](const std::uint8_t* color) -> std::uint32_t {
    return color[0] + 256 * color[1] + 65536 * color[2];
  };
  const MemoryClaim claim(size);
  std::vector<std::uint32_t> ids(std::size_t{1} * size.height * size.width);
  raster->start(View::whole(size).window, scratch);
  for (auto id = ids.begin(); id != ids.end(); id += size.width) {
    const std::uint8_t* row = raster->next_row();
    if (header.channels == 3) {
      for (int x = 0; x < size.width; ++x, row += 3) id[x] = id_of(row);
    } else if (header.dtype == DType::kUInt16) {
      std::copy_n(reinterpret_cast<const std::uint16_t*>(row), size.width, id);
    } else {
      std::copy_n(row, size.width, id);
    }
  }
  if (header.palette.empty()) return ids;
  for (std::uint32_t& id : ids) {
    if (id >= header.palette.size()) throw DataError("a pixel is past its palette");
    id = id_of(header.palette[id].data());
  }
  return ids;
}

}  // namespace feedline
