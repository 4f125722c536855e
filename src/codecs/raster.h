// Every format but lossy JPEG is read in two steps. A Raster gives the numbers that the file
// stores; they then become either colours or a mask's classes, in one place for all formats.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "codecs/bytes.h"
#include "core/index_store.h"
#include "core/row_reader.h"
#include "core/scratch.h"
#include "feedline/dtype.h"
#include "feedline/ops/decode.h"

namespace feedline {

/// Which of a file's numbers are black and white.
struct NumberRange {
  double black = 0;
  double white = 255;
  /// If it was, a number above white shows that the guess is wrong, and is a DataError.
  bool is_guessed = false;
};

/// The least and the greatest of some numbers.
struct Extremes {
  double least = std::numeric_limits<double>::infinity();
  double most = -std::numeric_limits<double>::infinity();

  void add(const Extremes& other) {
    least = std::min(least, other.least);
    most = std::max(most, other.most);
  }
};

/// How images of more than 8 bits become levels.
struct ImageReading {
  detail::Reading by = detail::Reading::kOurs;
  /// The user's, for every such image.
  std::optional<NumberRange> stated = {};
  /// Otherwise, for a 16-bit file, which seldom says how many of its bits are used. If this is
  /// empty, all are.
  std::function<NumberRange(Bytes file)> guess = {};
};

/// Throws the DataError for a number above a white that was guessed.
[[noreturn]] void refuse_above_white(double number, const NumberRange& range);

/// What Pillow's convert("RGB") makes of a raster, beside read_as_rgb().
enum class InPillow : std::uint8_t {
  kSame,
  kClipped,  ///< It takes deep greys as they are, and any above 255 as white.
  kOther,
};

struct RasterHeader {
  Size size;
  /// 1 for grey or a palette's indices, 3 for RGB. Alpha is left out.
  int channels = 1;
  /// kUInt8 or kUInt16, in this machine's byte order; or kInt32 or kFloat32, which have no white.
  DType dtype = DType::kUInt8;
  /// The number that stands for full intensity.
  int white = 255;
  /// If not empty, the numbers index it.
  std::vector<Color> palette = {};
  InPillow in_pillow = InPillow::kSame;
  bool has_alpha = false;  ///< As a channel, which select_alpha() can give.
  bool is_lossy = false;

  /// Whether its numbers take more than a level's 8 bits.
  bool is_deep() const { return dtype != DType::kUInt8 && palette.empty(); }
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

  /// Before start(), and only if it has one: gives the alpha channel in place of the colours.
  void select_alpha() {
    gives_alpha_ = true;
    header_.channels = 1;
  }

  /// `region` is inside the image and not empty. `scratch` is the raster's until it is done.
  virtual void start(Rect region, Scratch<std::uint8_t>& scratch) = 0;
  /// The region's next row of packed numbers, aligned for their type. Valid until the next call.
  virtual const std::uint8_t* next_row() = 0;
  /// In place of next_row(), for RGB of 8 bits. Each line needs kLineSlack to spare.
  virtual void read_planar_row(std::size_t width, Planes<std::uint8_t> row);

 protected:
  std::size_t pixel_bytes() const { return header_.channels * size_of(header_.dtype); }

  /// Packs, in place, the last number of each of a row's pixels of `stored_bytes`.
  void keep_alpha(std::uint8_t* row, std::size_t width, std::size_t stored_bytes) const {
    const std::size_t bytes = pixel_bytes();
    for (std::size_t x = 0; x < width; ++x) {
      std::copy_n(row + (x + 1) * stored_bytes - bytes, bytes, row + x * bytes);
    }
  }

  RasterHeader header_;
  bool gives_alpha_ = false;
};

/// Calls `visit` with a zero of the type that a raster's numbers have.
template <typename Visit>
auto visit_number_type(const RasterHeader& header, Visit visit) {
  if (header.dtype == DType::kUInt8) return visit(std::uint8_t{});
  if (header.dtype == DType::kUInt16) return visit(std::uint16_t{});
  if (header.dtype == DType::kInt32) return visit(std::int32_t{});
  return visit(float{});
}

/// These borrow `file`, which must be of their format.
std::unique_ptr<Raster> open_png(Bytes file);
std::unique_ptr<Raster> open_webp(Bytes file, IndexStore* indexes);
std::unique_ptr<Raster> open_bmp(Bytes file);
std::unique_ptr<Raster> open_tiff(Bytes file);
std::unique_ptr<Raster> open_gif(Bytes file);
std::unique_ptr<Raster> open_pnm(Bytes file);
/// Null for any other JPEG.
std::unique_ptr<Raster> open_if_lossless_jpeg(Bytes file);

/// By the file's content. Null for a lossy JPEG, which has readers of its own.
std::unique_ptr<Raster> open_raster(Bytes file, IndexStore* indexes = nullptr);
/// As open_raster(), and with a lossy JPEG's RGB too. Borrows `scratch`.
std::unique_ptr<Raster> open_any_raster(Bytes file, Scratch<std::uint8_t>& scratch);

/// The raster's colours, with its numbers spread over the levels by `range`. Borrows `scratch`.
std::unique_ptr<RowReader> read_as_rgb(std::unique_ptr<Raster> raster,
                                       Scratch<std::uint8_t>& scratch, const NumberRange& range);

}  // namespace feedline
