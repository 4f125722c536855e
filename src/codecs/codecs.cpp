#include "codecs/codecs.h"

#include <algorithm>
#include <cerrno>
#include <span>
#include <utility>

#include "codecs/format.h"
#include "codecs/heif/decoders.h"
#include "codecs/jpeg/seeking_reader.h"
#include "codecs/jxl.h"
#include "codecs/png/pillow.h"
#include "core/memory_budget.h"
#include "feedline/detail/image_size.h"

namespace feedline {
namespace {

/// For a JPEG whose numbers are wanted, as a mask's are.
class JpegRaster final : public Raster {
 public:
  JpegRaster(Bytes file, Scratch<std::uint8_t>& scratch) : reader_(file, scratch) {
    header_ = {.size = reader_.size(), .channels = 3, .is_lossy = true};
  }

  void start(Rect region, Scratch<std::uint8_t>& /*scratch*/) override {
    reader_.start_packed(region);
  }
  const std::uint8_t* next_row() override { return reader_.next_packed_row(); }

 private:
  jpeg::LibjpegReader reader_;
};

std::unique_ptr<Raster> open_heif(Bytes file) {
  const heif::Picture picture = heif::read_picture(file);
  return picture.format == ImageFormat::kAvif ? heif::open_avif(file, picture)
                                              : heif::open_heic(file, picture);
}

/// Pillow and its plug-ins bring their own libraries for these, whose pixels may not be the host's.
void refuse_if_pillow_bundles(ImageFormat format) {
  if (format == ImageFormat::kAvif || format == ImageFormat::kHeic || format == ImageFormat::kJxl) {
    throw DataError(concat("Pillow has its own way with ", format_name(format)));
  }
}

NumberRange range_of(const RasterHeader& header, Bytes file, const ImageReading& reading) {
  const NumberRange whole = {0, static_cast<double>(header.white)};
  const bool is_pillows = reading.by == detail::Reading::kPillows;
  if (is_pillows && header.in_pillow == InPillow::kOther) {
    throw DataError("Pillow has its own way with this form of file");
  }
  if (is_pillows && detect_format(file) == ImageFormat::kPng) png::check_as_pillow(file);
  if (!header.is_deep()) return whole;
  if (reading.stated) return *reading.stated;
  if (header.dtype != DType::kUInt16) {
    throw DataError(concat(
        "its pixels are ",
        header.dtype == DType::kInt32 ? "signed or 32-bit integers" : "floating-point numbers",
        ", which have no agreed white. Say which is, with Decode(white=..., black=...)"));
  }
  if (is_pillows) return header.in_pillow == InPillow::kClipped ? NumberRange() : whole;
  return header.white == 65535 && reading.guess ? reading.guess(file) : whole;
}

/// Calls `visit` with each row of the whole raster, as a span of its numbers.
template <typename Visit>
void for_each_row(Raster& raster, Scratch<std::uint8_t>& scratch, Visit visit) {
  const RasterHeader& header = raster.header();
  const MemoryClaim claim(header.size);
  raster.start(View::whole(header.size).window, scratch);
  visit_number_type(header, [&](auto zero) {
    for (int y = 0; y < header.size.height; ++y) {
      visit(std::span(reinterpret_cast<const decltype(zero)*>(raster.next_row()),
                      static_cast<std::size_t>(header.size.width) * header.channels));
    }
  });
}

}  // namespace

std::unique_ptr<Raster> open_raster(Bytes file, IndexStore* indexes) {
  errno = 0;  // For refuse_damaged().
  switch (detect_format(file)) {
    case ImageFormat::kJpeg: return open_if_lossless_jpeg(file);
    case ImageFormat::kPng: return open_png(file);
    case ImageFormat::kWebp: return open_webp(file, indexes);
    case ImageFormat::kBmp: return open_bmp(file);
    case ImageFormat::kTiff: return open_tiff(file);
    case ImageFormat::kGif: return open_gif(file);
    case ImageFormat::kPnm: return open_pnm(file);
    case ImageFormat::kAvif:
    case ImageFormat::kHeic: return open_heif(file);
    case ImageFormat::kJxl: return open_jxl(file);
    default: refuse_unknown_image(as_text(file));
  }
}

std::unique_ptr<Raster> open_any_raster(Bytes file, Scratch<std::uint8_t>& scratch) {
  std::unique_ptr<Raster> raster = open_raster(file);
  return raster ? std::move(raster) : std::make_unique<JpegRaster>(file, scratch);
}

std::unique_ptr<RowReader> open_image(Bytes file, DecodeMemory& memory, IndexStore* indexes,
                                      const ImageReading& reading) {
  if (reading.by == detail::Reading::kPillows) refuse_if_pillow_bundles(detect_format(file));
  std::unique_ptr<Raster> raster = open_raster(file, indexes);
  if (!raster) return jpeg::open_reader(file, memory.rows, memory.seek, indexes);
  const NumberRange range = range_of(raster->header(), file, reading);
  return read_as_rgb(std::move(raster), memory.rows, range);
}

NumberRange read_numbers(Bytes file, DecodeMemory& memory, const ImageReading& reading,
                         bool needs_range, Numbers& into) {
  const std::unique_ptr<Raster> raster = open_any_raster(file, memory.rows);
  const RasterHeader& header = raster->header();
  const std::vector<Color>& palette = header.palette;
  const bool has_range = needs_range && palette.empty();
  if (!needs_range && size_of(header.dtype) > 2) {
    throw DataError(R"(its numbers may not fit uint16. Pass Decode(dtype="float32", white=...))");
  }
  const NumberRange range = has_range ? range_of(header, file, reading) : NumberRange();
  into.size = header.size;
  into.channels = palette.empty() ? header.channels : 3;
  const std::size_t count = std::size_t{1} * header.size.height * header.size.width * into.channels;
  check_byte_limit(count * sizeof(float));
  into.values.clear();
  into.values.reserve(count);
  for_each_row(*raster, memory.rows, [&](auto row) {
    for (const auto number : row) {
      if (range.is_guessed && number > range.white) refuse_above_white(number, range);
      if (palette.empty()) {
        into.values.push_back(static_cast<float>(number));
        continue;
      }
      const auto index = static_cast<std::size_t>(number);
      if (index >= palette.size())
        throw DataError("the image is damaged: a pixel is past its palette");
      into.values.insert(into.values.end(), palette[index].begin(), palette[index].end());
    }
  });
  return range;
}

std::optional<Extremes> measure_16_bit_image(Bytes file, DecodeMemory& memory) {
  const std::unique_ptr<Raster> raster = open_raster(file);
  if (!raster || !raster->header().is_deep() || raster->header().white != 65535)
    return std::nullopt;
  Extremes extremes;
  for_each_row(*raster, memory.rows, [&](auto row) {
    const auto [least, most] = std::minmax_element(row.begin(), row.end());
    extremes.add({static_cast<double>(*least), static_cast<double>(*most)});
  });
  return extremes;
}

Size detail::stored_size(std::span<const std::byte> file) {
  const Bytes bytes(reinterpret_cast<const std::uint8_t*>(file.data()), file.size());
  DecodeMemory memory;
  return open_image(bytes, memory, nullptr, {.stated = NumberRange()})->size();
}

Size detail::upright_size(std::span<const std::byte> file) {
  constexpr int kFirstTransposed = 5;
  const Bytes bytes(reinterpret_cast<const std::uint8_t*>(file.data()), file.size());
  const Size stored = stored_size(file);
  return exif_orientation(bytes) >= kFirstTransposed ? Size{stored.width, stored.height} : stored;
}

}  // namespace feedline
