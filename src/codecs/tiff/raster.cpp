// A TIFF's first page. libtiff decodes only the strips or tiles that the region touches, one band
// of them at a time. Its RGBA interface would lose a mask's numbers and multiply colours by alpha,
// so the samples are gathered here.
#include "codecs/raster.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "codecs/format.h"
#include "codecs/tiff/file.h"

namespace feedline {
namespace tiff {
namespace {

/// How a page's samples lie, and what they mean.
struct Layout {
  enum class Colors : std::uint8_t {
    kAsStored,
    kInverted,       ///< Grey in which zero is white.
    kPremultiplied,  ///< By the alpha that follows them.
    kCmyk,
    kYCbCr,  ///< Perhaps subsampled. Only libtiff's RGBA interface converts it.
  };

  RasterHeader header;
  Colors colors = Colors::kAsStored;
  int bits = 8;  ///< Of a sample.
  bool is_signed = false;
  int samples = 1;       ///< Of a pixel.
  int used_samples = 1;  ///< The first so many decide its colour.
  bool planar = false;   ///< Whether each of a pixel's samples is in a block of its own.
  bool tiled = false;
  Size block;  ///< Of a tile or a strip.
};

constexpr ImageFormat kFormat = ImageFormat::kTiff;
using Colors = Layout::Colors;

void read_numbers(const File& file, Layout& layout) {
  const int format = file.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
  const int bits = file.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
  layout.bits = bits;
  if (format == SAMPLEFORMAT_IEEEFP && bits == 32) {
    layout.header.dtype = DType::kFloat32;
    return;
  }
  if (format == SAMPLEFORMAT_IEEEFP || format > SAMPLEFORMAT_VOID) {
    refuse_form("a TIFF of complex numbers, or of floating-point ones other than 32-bit");
  }
  layout.is_signed = format == SAMPLEFORMAT_INT;
  const bool is_word = bits == 8 || bits == 16 || bits == 32;
  if (!is_word && (layout.is_signed || bits < 1 || bits > 16)) {
    refuse_form(concat("a TIFF of ", bits, "-bit integers"));
  }
  if (layout.is_signed || bits == 32) {
    layout.header.dtype = DType::kInt32;
    return;
  }
  layout.header.dtype = bits > 8 ? DType::kUInt16 : DType::kUInt8;
  layout.header.white = (1 << bits) - 1;
}

void read_palette(const File& file, Layout& layout) {
  const int bits = layout.bits;
  std::array<std::uint16_t*, 3> maps = {};
  if (bits > 16 || TIFFGetField(file.get(), TIFFTAG_COLORMAP, &maps[0], &maps[1], &maps[2]) == 0) {
    refuse_damaged(kFormat, "its palette is missing");
  }
  std::vector<Color>& palette = layout.header.palette;
  palette.resize(std::size_t{1} << bits);
  // Some old writers put 8-bit levels in the 16-bit entries.
  const bool is_wide = std::any_of(maps.begin(), maps.end(), [&](const std::uint16_t* map) {
    return *std::max_element(map, map + palette.size()) > 255;
  });
  for (std::size_t index = 0; index < palette.size(); ++index) {
    for (int channel = 0; channel < 3; ++channel) {
      palette[index][channel] = maps[channel][index] >> (is_wide ? 8U : 0U);
    }
  }
  if (!is_wide) layout.header.in_pillow = InPillow::kOther;
}

/// What the sample after the colours is. Nothing if the file does not say.
std::optional<int> extra_sample(const File& file, const Layout& layout) {
  std::uint16_t count = 0;
  std::uint16_t* kinds = nullptr;
  TIFFGetField(file.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
  const int colours = layout.colors == Colors::kCmyk ? 4 : layout.header.channels;
  if (count == 0 || layout.samples != colours + count) return std::nullopt;
  return kinds[0];
}

int read_photometric(File& file, const Layout& layout) {
  const bool is_jpeg = file.field<std::uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG;
  const int photometric = file.field<std::uint16_t>(
      TIFFTAG_PHOTOMETRIC, layout.samples < 3 ? PHOTOMETRIC_MINISWHITE : PHOTOMETRIC_RGB);
  if (photometric != PHOTOMETRIC_YCBCR) return photometric;
  if (layout.samples == 1) return PHOTOMETRIC_MINISBLACK;
  if (!is_jpeg || layout.planar) return photometric;
  TIFFSetField(file.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  return PHOTOMETRIC_RGB;
}

void read_colors(File& file, Layout& layout) {
  int& channels = layout.header.channels;
  switch (const int photometric = read_photometric(file, layout)) {
    case PHOTOMETRIC_MINISWHITE: layout.colors = Colors::kInverted; break;
    case PHOTOMETRIC_MINISBLACK: break;
    case PHOTOMETRIC_PALETTE: read_palette(file, layout); break;
    case PHOTOMETRIC_RGB: channels = 3; break;
    case PHOTOMETRIC_YCBCR:
      if (layout.bits != 8) refuse_form(concat("a TIFF in ", layout.bits, "-bit YCbCr"));
      channels = 3;
      layout.colors = Colors::kYCbCr;
      break;
    case PHOTOMETRIC_SEPARATED:
      if (file.field<std::uint16_t>(TIFFTAG_INKSET, INKSET_CMYK) != INKSET_CMYK) {
        refuse_form("a TIFF of other inks than CMYK");
      }
      channels = 3;
      layout.colors = Colors::kCmyk;
      break;
    case PHOTOMETRIC_CIELAB:
    case PHOTOMETRIC_ICCLAB:
    case PHOTOMETRIC_ITULAB: refuse_form("a TIFF in Lab colours");
    default: refuse_form(concat("a TIFF with photometric interpretation ", photometric));
  }
  // To show only the first bands of many would be a silent misreading.
  const int extras = layout.samples - (layout.colors == Colors::kCmyk ? 4 : channels);
  const std::optional<int> extra = extra_sample(file, layout);
  if (channels == 1 && extras > 1) {
    refuse_form(concat("a TIFF of ", layout.samples, " bands that are not marked as RGB"));
  }
  if (extras > 1 || (extras == 1 && extra == EXTRASAMPLE_UNSPECIFIED)) {
    refuse_form(
        concat("a TIFF of ", layout.samples, " bands, which are more than colours and alpha"));
  }
  const bool has_plain_colors = layout.colors == Colors::kAsStored && layout.header.palette.empty();
  layout.header.has_alpha = has_plain_colors && extras == 1;
  layout.header.is_lossy = file.field<std::uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG;
  if (has_plain_colors && extra == EXTRASAMPLE_ASSOCALPHA) layout.colors = Colors::kPremultiplied;
  if (channels == 1 && layout.bits > 8 && layout.header.palette.empty()) {
    const bool is_plain_grey = layout.colors == Colors::kAsStored && layout.samples == 1;
    layout.header.in_pillow = is_plain_grey ? InPillow::kClipped : InPillow::kOther;
  }
  const bool needs_one_more =
      layout.colors == Colors::kPremultiplied || layout.colors == Colors::kCmyk;
  layout.used_samples = channels + (needs_one_more ? 1 : 0);
  if (layout.samples < layout.used_samples) {
    refuse_damaged(kFormat, "its pixels have too few samples for their colours");
  }
  if (size_of(layout.header.dtype) == 4 &&
      (layout.colors != Colors::kAsStored || !layout.header.palette.empty())) {
    refuse_form("a TIFF whose colours are floats, or signed or 32-bit integers");
  }
}

/// Throws DataError for a form that is not decoded. Sets up the decoder to match.
Layout read_layout(File& file) {
  const auto compression = file.field<std::uint16_t>(TIFFTAG_COMPRESSION);
  if (TIFFIsCODECConfigured(compression) == 0) {
    const TIFFCodec* codec = TIFFFindCODEC(compression);
    refuse_form(codec != nullptr ? concat("a TIFF with ", codec->name, " compression")
                                 : concat("a TIFF with compression ", compression));
  }
  const auto length = [&](std::uint32_t tag) { return file.field<std::uint32_t>(tag); };
  const Size size = checked_image_size(length(TIFFTAG_IMAGELENGTH), length(TIFFTAG_IMAGEWIDTH));
  Layout layout;
  layout.header.size = size;
  layout.samples = file.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
  layout.planar = file.field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  layout.tiled = TIFFIsTiled(file.get()) != 0;
  const std::uint32_t strip_rows =
      std::min<std::uint32_t>(length(TIFFTAG_ROWSPERSTRIP), size.height);
  layout.block = layout.tiled
                     ? checked_image_size(length(TIFFTAG_TILELENGTH), length(TIFFTAG_TILEWIDTH))
                     : checked_image_size(strip_rows, size.width);
  read_numbers(file, layout);
  read_colors(file, layout);
  return layout;
}

/// In place, from `used_samples` numbers a pixel to the header's channels.
template <typename Number>
void convert_colors(const Layout& layout, Number* row, std::size_t width) {
  const std::uint32_t white = layout.header.white;
  const int channels = layout.header.channels;
  const Number* pixel = row;
  for (std::size_t x = 0; x < width; ++x, pixel += layout.used_samples) {
    const std::uint32_t last = pixel[layout.used_samples - 1];
    for (int channel = 0; channel < channels; ++channel) {
      const std::uint32_t number = pixel[channel];
      if (layout.colors == Colors::kInverted) {
        *row++ = white - number;
      } else if (layout.colors == Colors::kCmyk) {
        *row++ = ((white - number) * (white - last) + white / 2) / white;
      } else {
        *row++ = last == 0 ? 0 : std::min(white, number * white / last);
      }
    }
  }
}

class BlockRaster final : public Raster {
 public:
  BlockRaster(std::unique_ptr<File> file, Layout layout)
      : file_(std::move(file)), layout_(std::move(layout)) {
    header_ = layout_.header;
    step_ = layout_.planar ? 1 : layout_.samples;
    planes_ = layout_.planar ? layout_.used_samples : 1;
    line_bytes_ = divide_up<std::size_t>(step_ * layout_.block.width * layout_.bits, 8);
    check_byte_limit(line_bytes_);  // First, so that the product cannot overflow.
    block_bytes_ = line_bytes_ * layout_.block.height;
    check_byte_limit(block_bytes_);
    check_byte_limit(block_bytes_ * planes_ * divide_up(header_.size.width, layout_.block.width));
  }

  void start(Rect region, Scratch<std::uint8_t>& scratch) override {
    if (gives_alpha_) {  // It is gathered with the colours, as the last sample.
      layout_.used_samples = layout_.samples;
      layout_.colors = Colors::kAsStored;
      planes_ = layout_.planar ? layout_.samples : 1;
    }
    region_ = region;
    first_column_ = region.left / layout_.block.width;
    columns_ = divide_up(region.left + region.width, layout_.block.width) - first_column_;
    const auto row_bytes =
        round_up<std::size_t>(size_of(header_.dtype) * layout_.used_samples * region.width, 64);
    row_ = scratch.take(row_bytes + block_bytes_ * planes_ * columns_);
    band_ = row_ + row_bytes;
  }

  const std::uint8_t* next_row() override {
    const int y = region_.top++;
    if (y >= band_end_) decode_band(y);
    const std::size_t line = y % layout_.block.height * line_bytes_;
    const bool is_ready = header_.dtype == DType::kUInt8 && layout_.bits == 8 && columns_ == 1 &&
                          layout_.colors == Colors::kAsStored &&
                          std::cmp_equal(step_, header_.channels) && !gives_alpha_;
    if (is_ready) return band_ + line + region_.left % layout_.block.width * step_;
    visit_number_type(header_, [&](auto zero) { assemble<decltype(zero)>(line); });
    if (gives_alpha_) keep_alpha(row_, region_.width, layout_.samples * size_of(header_.dtype));
    return row_;
  }

 private:
  std::uint8_t* block(int plane, int column) const {
    return band_ + (static_cast<std::size_t>(plane) * columns_ + column) * block_bytes_;
  }

  void decode_band(int y) {
    TIFF* tiff = file_->get();
    const Size shape = layout_.block;
    const int top = y - y % shape.height;
    band_end_ = top + shape.height;
    const int lines = layout_.tiled ? shape.height : std::min(band_end_, header_.size.height) - top;
    const auto bytes = static_cast<tmsize_t>(lines * line_bytes_);
    for (int plane = 0; plane < planes_; ++plane) {
      for (int column = 0; column < columns_; ++column) {
        std::uint8_t* into = block(plane, column);
        std::memset(into, 0, bytes);  // Whatever a decoder skips, no earlier image shows through.
        const int x = (first_column_ + column) * shape.width;
        const tmsize_t decoded =
            layout_.tiled
                ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, x, y, 0, plane), into, bytes)
                : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, y, plane), into, bytes);
        file_->check(decoded == bytes);
      }
    }
  }

  template <typename Number>
  void assemble(std::size_t line) {
    auto* row = reinterpret_cast<Number*>(row_);
    const int bits = layout_.bits;
    if (layout_.is_signed && bits == 8) {
      gather(line, row, word_at<std::int8_t>);
    } else if (layout_.is_signed && bits == 16) {
      gather(line, row, word_at<std::int16_t>);
    } else if (bits == 8 * sizeof(Number)) {
      gather(line, row, word_at<Number>);
    } else {
      gather(line, row,
             [bits](const std::uint8_t* from, std::size_t at) { return bits_at(from, at, bits); });
    }
    if constexpr (std::is_unsigned_v<Number>) {
      if (layout_.colors != Colors::kAsStored) convert_colors(layout_, row, region_.width);
    } else if constexpr (std::is_integral_v<Number>) {
      const Number* end = row + static_cast<std::size_t>(region_.width) * header_.channels;
      if (!layout_.is_signed && *std::min_element(&std::as_const(*row), end) < 0) {
        refuse_form("a TIFF with numbers above 2147483647");
      }
    }
  }

  template <typename Word>
  static constexpr auto word_at = [](const std::uint8_t* from, std::size_t at) {
    Word word = 0;
    std::memcpy(&word, from + at * sizeof(Word), sizeof(Word));
    return word;
  };

  template <typename Number, typename NumberAt>
  void gather(std::size_t line, Number* row, NumberAt number_at) const {
    const int used = layout_.used_samples;
    for (int column = 0; column < columns_; ++column) {
      const int origin = (first_column_ + column) * layout_.block.width;
      const std::size_t begin = std::max(region_.left - origin, 0);
      const std::size_t end = std::min(region_.left + region_.width - origin, layout_.block.width);
      for (int sample = 0; sample < used; ++sample) {
        const std::uint8_t* from = block(layout_.planar ? sample : 0, column) + line;
        const std::size_t step = step_;
        const std::size_t offset = layout_.planar ? 0 : sample;
        for (std::size_t x = begin; x < end; ++x) {
          row[(x - begin) * used + sample] = +number_at(from, x * step + offset);
        }
      }
      row += (end - begin) * used;
    }
  }

  std::unique_ptr<File> file_;
  Layout layout_;
  std::size_t step_ = 1;  // From pixel to pixel in a block, in samples.
  int planes_ = 1;
  std::size_t line_bytes_ = 0;
  std::size_t block_bytes_ = 0;

  Rect region_;
  int first_column_ = 0;
  int columns_ = 0;
  int band_end_ = 0;
  std::uint8_t* band_ = nullptr;
  std::uint8_t* row_ = nullptr;
};

/// Decodes the whole page, through libtiff's RGBA interface.
class YCbCrRaster final : public Raster {
 public:
  YCbCrRaster(std::unique_ptr<File> file, const Layout& layout) : file_(std::move(file)) {
    header_ = layout.header;
  }

  void start(Rect region, Scratch<std::uint8_t>& scratch) override {
    const auto [height, width] = header_.size;
    const std::size_t count = static_cast<std::size_t>(height) * width;
    auto* pixels = reinterpret_cast<std::uint32_t*>(scratch.take(count * sizeof(std::uint32_t)));
    std::fill_n(pixels, count, 0);
    // Asking for the file's own orientation leaves the pixels as they are stored.
    const int stored = file_->field<std::uint16_t>(TIFFTAG_ORIENTATION);
    file_->check(TIFFReadRGBAImageOriented(file_->get(), width, height, pixels, stored, 1) != 0);
    row_ = pixels + static_cast<std::size_t>(region.top) * width + region.left;
    width_ = region.width;
  }

  const std::uint8_t* next_row() override {
    const std::span pixels(std::exchange(row_, row_ + header_.size.width), width_);
    auto* const packed = reinterpret_cast<std::uint8_t*>(pixels.data());
    std::uint8_t* rgb = packed;
    for (const std::uint32_t pixel : pixels) {
      *rgb++ = TIFFGetR(pixel);
      *rgb++ = TIFFGetG(pixel);
      *rgb++ = TIFFGetB(pixel);
    }
    return packed;
  }

 private:
  std::unique_ptr<File> file_;
  std::uint32_t* row_ = nullptr;
  std::size_t width_ = 0;
};

}  // namespace
}  // namespace tiff

std::unique_ptr<Raster> open_tiff(Bytes file) {
  auto opened = std::make_unique<tiff::File>(file);
  tiff::Layout layout = tiff::read_layout(*opened);
  if (layout.colors == tiff::Colors::kYCbCr) {
    return std::make_unique<tiff::YCbCrRaster>(std::move(opened), layout);
  }
  return std::make_unique<tiff::BlockRaster>(std::move(opened), std::move(layout));
}

}  // namespace feedline
