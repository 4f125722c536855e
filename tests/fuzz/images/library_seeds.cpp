#include <gif_lib.h>
#include <png.h>
#include <tiffio.h>
#include <webp/encode.h>

#include "fuzz/images/seeds.h"
#include "support/files.h"
#include "synthetic/photo.h"

namespace feedline::test {
namespace {

constexpr int kSide = 20;

/// Enough for any form's pixels, or for its palette.
std::vector<std::uint8_t> samples() {
  return synthetic::make_photo(2 * kSide, 0).pixels;
}

std::string write_png(const std::string& path, png_uint_32 format) {
  png_image image = {};
  image.version = PNG_IMAGE_VERSION;
  image.width = image.height = kSide;
  image.format = format;
  image.colormap_entries = 256;
  png_image_write_to_file(&image, path.c_str(), 0, samples().data(), 0, samples().data());
  return read_file(path);
}

std::string write_webp(bool lossless) {
  std::uint8_t* bytes = nullptr;
  const std::size_t count =
      lossless ? WebPEncodeLosslessRGB(samples().data(), kSide, kSide, 3 * kSide, &bytes)
               : WebPEncodeRGBA(samples().data(), kSide, kSide, 4 * kSide, 50, &bytes);
  std::string file(bytes, bytes + count);
  WebPFree(bytes);
  return file;
}

std::string write_gif(const std::string& path, bool interlaced) {
  std::vector<std::uint8_t> pixels = samples();
  ColorMapObject* colors = GifMakeMapObject(8, reinterpret_cast<GifColorType*>(pixels.data()));
  GifFileType* gif = EGifOpenFileName(path.c_str(), false, nullptr);
  EGifPutScreenDesc(gif, kSide + 5, kSide, 8, 0, interlaced ? nullptr : colors);
  EGifPutExtension(gif, GRAPHICS_EXT_FUNC_CODE, 4, "\1\0\0\11");
  EGifPutImageDesc(gif, 3, 2, kSide, kSide, interlaced, interlaced ? colors : nullptr);
  EGifPutLine(gif, pixels.data(), kSide * kSide);
  EGifCloseFile(gif, nullptr);
  GifFreeMapObject(colors);
  return read_file(path);
}

struct TiffForm {
  int photometric;
  int samples;
  int bits;
  int compression;
  int planes = PLANARCONFIG_CONTIG;
  int numbers = SAMPLEFORMAT_UINT;
};

std::string write_tiff(const std::string& path, TiffForm form, bool tiled) {
  TIFF* tiff = TIFFOpen(path.c_str(), tiled ? "wb8" : "wl");
  std::vector<std::uint8_t> pixels = samples();
  const std::vector<std::pair<int, int>> fields = {
      {TIFFTAG_IMAGEWIDTH, kSide},
      {TIFFTAG_IMAGELENGTH, kSide},
      {TIFFTAG_BITSPERSAMPLE, form.bits},
      {TIFFTAG_SAMPLESPERPIXEL, form.samples},
      {TIFFTAG_SAMPLEFORMAT, form.numbers},
      {TIFFTAG_PLANARCONFIG, form.planes},
      {TIFFTAG_PHOTOMETRIC, form.photometric},
      {TIFFTAG_COMPRESSION, form.compression},
      {tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, 16}};
  for (const auto& [tag, value] : fields) TIFFSetField(tiff, tag, value);
  if (tiled) TIFFSetField(tiff, TIFFTAG_TILEWIDTH, 16);
  if (form.photometric == PHOTOMETRIC_PALETTE) {
    TIFFSetField(tiff, TIFFTAG_COLORMAP, &pixels[0], &pixels[512], &pixels[1024]);
  } else if (form.photometric == PHOTOMETRIC_RGB && form.samples == 4) {
    const std::uint16_t premultiplied = EXTRASAMPLE_ASSOCALPHA;
    TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &premultiplied);
  }
  for (std::uint32_t n = 0; n < (tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff)); ++n) {
    if (tiled) {
      TIFFWriteEncodedTile(tiff, n, pixels.data(), TIFFTileSize(tiff));
    } else {
      TIFFWriteEncodedStrip(tiff, n, pixels.data(), TIFFVStripSize(tiff, n % 2 == 0 ? 16 : 4));
    }
  }
  TIFFClose(tiff);
  return read_file(path);
}

}  // namespace

Files library_files() {
  const TempDir folder;
  const std::string path = folder.path() / "image";
  const std::vector<TiffForm> forms = {
      {PHOTOMETRIC_MINISWHITE, 1, 1, COMPRESSION_CCITTFAX4},
      {PHOTOMETRIC_MINISBLACK, 1, 12, COMPRESSION_PACKBITS},
      {PHOTOMETRIC_MINISBLACK, 1, 32, COMPRESSION_ADOBE_DEFLATE, 1, SAMPLEFORMAT_INT},
      {PHOTOMETRIC_PALETTE, 1, 4, COMPRESSION_NONE},
      {PHOTOMETRIC_RGB, 3, 16, COMPRESSION_NONE, PLANARCONFIG_SEPARATE},
      {PHOTOMETRIC_RGB, 4, 8, COMPRESSION_LZW},
      {PHOTOMETRIC_SEPARATED, 4, 8, COMPRESSION_JPEG},
      {PHOTOMETRIC_YCBCR, 3, 8, COMPRESSION_NONE}};
  Files files;
  for (const bool variant : {false, true}) {
    files.push_back(write_webp(variant));
    files.push_back(write_gif(path, variant));
    for (const TiffForm& form : forms) files.push_back(write_tiff(path, form, variant));
  }
  for (const png_uint_32 format : {PNG_FORMAT_GA, PNG_FORMAT_RGB_COLORMAP, PNG_FORMAT_LINEAR_RGB}) {
    files.push_back(write_png(path, format));
  }
  return files;
}

}  // namespace feedline::test
