#include "codecs/codecs.h"

#include <cerrno>
#include <cstring>
#include <utility>

#include "codecs/format.h"
#include "codecs/jpeg/libjpeg_reader.h"
#include "codecs/raster.h"
#include "core/memory_budget.h"

namespace feedline {
namespace {

/// For a JPEG that serves as a mask.
class JpegRaster final : public Raster {
 public:
  JpegRaster(Bytes file, Scratch<std::uint8_t>& scratch) : reader_(file, scratch) {
    header_ = {.size = reader_.size(), .channels = 3};
  }

  void start(Rect region, Scratch<std::uint8_t>& /*scratch*/) override {
    reader_.start_packed(region);
  }
  const std::uint8_t* next_row() override { return reader_.next_packed_row(); }

 private:
  jpeg::LibjpegReader reader_;
};

/// Null for a lossy JPEG, which has readers of its own.
std::unique_ptr<Raster> open_raster(Bytes file) {
  errno = 0;  // For refuse_damaged().
  switch (detect_format(file)) {
    case ImageFormat::kJpeg: return open_if_lossless_jpeg(file);
    case ImageFormat::kPng: return open_png(file);
    case ImageFormat::kWebp: return open_webp(file);
    case ImageFormat::kBmp: return open_bmp(file);
    case ImageFormat::kTiff: return open_tiff(file);
    case ImageFormat::kGif: return open_gif(file);
    case ImageFormat::kPnm: return open_pnm(file);
    default: refuse_unknown_format(file);
  }
}

template <typename Number>
void copy_classes(Raster& raster, Value& into) {
  const auto [height, width] = raster.header().size;
  Number* classes = into.allocate<Number>({height, width}).data();
  for (int y = 0; y < height; ++y, classes += width) {
    const auto* pixel = reinterpret_cast<const Number*>(raster.next_row());
    if (raster.header().channels == 1) {
      std::memcpy(classes, pixel, width * sizeof(Number));
      continue;
    }
    for (int x = 0; x < width; ++x, pixel += 3) {
      if (pixel[0] != pixel[1] || pixel[0] != pixel[2]) {
        throw DataError(concat("the mask holds colours, not class numbers: row ", y, ", column ", x,
                               " is (", +pixel[0], ", ", +pixel[1], ", ", +pixel[2],
                               "). Save it as a palette or grey PNG"));
      }
      classes[x] = pixel[0];
    }
  }
}

}  // namespace

std::unique_ptr<RowReader> open_image(Bytes file, DecodeMemory& memory, IndexStore* indexes,
                                      detail::Reading reading) {
  std::unique_ptr<Raster> raster = open_raster(file);
  return raster ? read_as_rgb(std::move(raster), memory.rows, reading)
                : open_jpeg(file, memory, indexes);
}

void decode_mask(Bytes file, DecodeMemory& memory, Value& into) {
  std::unique_ptr<Raster> raster = open_raster(file);
  if (!raster) raster = std::make_unique<JpegRaster>(file, memory.rows);
  const RasterHeader& header = raster->header();
  check_byte_limit(size_of(header.dtype) * header.size.height * header.size.width);
  const MemoryClaim claim(header.size);
  raster->start(View::whole(header.size).window, memory.rows);
  switch (header.dtype) {
    case DType::kUInt8: return copy_classes<std::uint8_t>(*raster, into);
    case DType::kUInt16: return copy_classes<std::uint16_t>(*raster, into);
    default: return copy_classes<std::int32_t>(*raster, into);
  }
}

}  // namespace feedline
