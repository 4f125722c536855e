// Every format but lossy JPEG is read in two steps. A Raster gives the numbers that the file
// stores; they then become either colours or a mask's classes, in one place for all formats.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "codecs/bytes.h"
#include "core/row_reader.h"
#include "core/scratch.h"
#include "feedline/dtype.h"
#include "feedline/ops/decode.h"

namespace feedline {

/// What Pillow's convert("RGB") makes of a raster, beside read_as_rgb().
enum class InPillow : std::uint8_t {
  kSame,
  kClipped,  ///< It takes deep greys as they are, and any above 255 as white.
  kOther,
};

struct RasterHeader {
  Size size;
  /// 1 for grey or a palette's indices, 3 for RGB. Alpha has been dropped.
  int channels = 1;
  /// kUInt8 or kUInt16, in this machine's byte order; kInt32 makes sense only as a mask.
  DType dtype = DType::kUInt8;
  /// The number that stands for full intensity.
  int white = 255;
  /// If not empty, the numbers index it.
  std::vector<Color> palette = {};
  InPillow in_pillow = InPillow::kSame;
};

/// Gives one region of itself, once, from top to bottom. Constructors read only the header, refuse
/// a truncated file, and allocate nothing large. Throws DataError.
class Raster {
 public:
  Raster() = default;
  Raster(const Raster&) = delete;
  Raster& operator=(const Raster&) = delete;
  virtual ~Raster() = default;

  const RasterHeader& header() const { return header_; }

  /// `region` is inside the image and not empty. `scratch` is the raster's until it is done.
  virtual void start(Rect region, Scratch<std::uint8_t>& scratch) = 0;
  /// The region's next row of packed numbers, aligned for their type. Valid until the next call.
  virtual const std::uint8_t* next_row() = 0;

 protected:
  std::size_t pixel_bytes() const { return header_.channels * size_of(header_.dtype); }

  RasterHeader header_;
};

/// These borrow `file`, which must be of their format.
std::unique_ptr<Raster> open_png(Bytes file);
std::unique_ptr<Raster> open_webp(Bytes file);
std::unique_ptr<Raster> open_bmp(Bytes file);
std::unique_ptr<Raster> open_tiff(Bytes file);
std::unique_ptr<Raster> open_gif(Bytes file);
std::unique_ptr<Raster> open_pnm(Bytes file);
/// Null for any other JPEG.
std::unique_ptr<Raster> open_if_lossless_jpeg(Bytes file);

/// The raster's colours. Borrows `scratch`. For Pillow's reading it throws DataError where it
/// cannot give those.
std::unique_ptr<RowReader> read_as_rgb(std::unique_ptr<Raster> raster,
                                       Scratch<std::uint8_t>& scratch, detail::Reading reading);

}  // namespace feedline
