#include "codecs/tiff/layout.h"

#include <algorithm>
#include <optional>

#include "codecs/format.h"

namespace feedline::tiff {
namespace {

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

}  // namespace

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

}  // namespace feedline::tiff
