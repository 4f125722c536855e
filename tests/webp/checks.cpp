#include "webp/checks.h"

#include <webp/decode.h>
#include <webp/encode.h>

#include <algorithm>
#include <stdexcept>

#include "codecs/webp/lossy_rows.h"
#include "core/text.h"
#include "feedline/error.h"
#include "synthetic/photo.h"

namespace feedline::test {
namespace {

constexpr std::size_t kFrameOffset = 20;

std::string little_endian(std::uint32_t number) {
  return {static_cast<char>(number), static_cast<char>(number >> 8U),
          static_cast<char>(number >> 16U), static_cast<char>(number >> 24U)};
}

int between(Rng& rng, int least, int most) {
  return static_cast<int>(rng.integer(least, most));
}

Image random_picture(Rng& rng, int longest_side) {
  const int height = between(rng, 1, longest_side);
  Image image = synthetic::make_photo({height, between(rng, 1, longest_side)}, rng.bits());
  const int style = between(rng, 0, 4);
  for (std::uint8_t& level : image.pixels) {
    if (style == 0) level = static_cast<std::uint8_t>(rng.bits());
    if (style == 1) level = level < 128 ? 0 : 255;
  }
  // A flat part makes skipped macroblocks.
  if (style == 2) std::fill_n(image.pixels.begin(), image.pixels.size() * 3 / 4, 90);
  return image;
}

WebPConfig random_settings(Rng& rng, WebpKind kind) {
  WebPConfig config;
  if (WebPConfigInit(&config) == 0) throw std::logic_error("libwebp is of another version");
  config.lossless = kind == WebpKind::kLossless ? 1 : 0;
  config.filter_type = kind == WebpKind::kSimpleFilter ? 0 : 1;
  config.quality = rng.chance(0.1) ? 100.F : static_cast<float>(between(rng, 0, 100));
  config.method = between(rng, 0, 4);
  config.segments = between(rng, 1, 4);
  config.partitions = between(rng, 0, 3);
  config.sns_strength = between(rng, 0, 100);
  config.filter_strength = rng.chance(0.1) ? 0 : between(rng, 1, 100);
  config.filter_sharpness = between(rng, 0, 7);
  return config;
}

std::optional<Image> decode_with_libwebp(Bytes file) {
  Image image;
  std::uint8_t* pixels =
      WebPDecodeRGB(file.data(), file.size(), &image.size.width, &image.size.height);
  if (pixels == nullptr) return std::nullopt;
  image.pixels.assign(pixels, pixels + std::size_t{3} * image.size.height * image.size.width);
  WebPFree(pixels);
  return image;
}

/// As planes, the way images are read, or packed, the way masks are.
Image read_either_way(std::unique_ptr<Raster> raster, Rect region, bool is_packed,
                      Scratch<std::uint8_t>& scratch) {
  if (!is_packed) return read_region(*read_as_rgb(std::move(raster), scratch, {}), region);
  Image image = {region.size(), 3, {}};
  raster->start(region, scratch);
  for (int y = 0; y < region.height; ++y) {
    const std::span row(raster->next_row(), std::size_t{3} * region.width);
    image.pixels.insert(image.pixels.end(), row.begin(), row.end());
  }
  return image;
}

}  // namespace

std::string random_webp(Rng& rng, int longest_side, WebpKind kind) {
  const Image image = random_picture(rng, longest_side);
  std::vector<std::uint32_t> argb;
  for (std::size_t at = 0; at < image.pixels.size(); at += 3) {
    const std::uint8_t* rgb = &image.pixels[at];
    const std::uint32_t alpha = kind == WebpKind::kWithAlpha ? rgb[1] / 2 + 1 : 255;
    argb.push_back(alpha << 24U | rgb[0] << 16U | rgb[1] << 8U | rgb[2]);
  }
  std::string file;
  WebPPicture picture = {};
  picture.use_argb = 1;
  picture.height = image.size.height;
  picture.width = picture.argb_stride = image.size.width;
  picture.argb = argb.data();
  picture.custom_ptr = &file;
  picture.writer = [](const std::uint8_t* bytes, std::size_t count, const WebPPicture* from) {
    static_cast<std::string*>(from->custom_ptr)->append(as_text({bytes, count}));
    return 1;
  };
  const WebPConfig config = random_settings(rng, kind);
  const bool is_written = WebPEncode(&config, &picture) != 0;
  WebPPictureFree(&picture);
  if (!is_written) throw std::logic_error("libwebp could not encode the picture");
  return file;
}

std::string_view frame_of(std::string_view file) {
  return file.substr(kFrameOffset);
}

std::string file_around(std::string_view frame) {
  const std::string chunks =
      concat("WEBPVP8 ", little_endian(frame.size()), frame, std::string(frame.size() % 2, '\0'));
  return "RIFF" + little_endian(chunks.size()) + chunks;
}

WebpComparison compare_with_libwebp(std::string_view file, std::uint64_t seed) {
  // A copy with no spare room, so that a sanitizer sees any read past the end.
  const std::vector<std::uint8_t> bytes(file.begin(), file.end());
  // It is kept, so that it holds the pixels of earlier files.
  static Scratch<std::uint8_t> scratch;
  Rng rng(seed);
  WebpComparison result;
  const std::optional<Image> whole = decode_with_libwebp(bytes);
  MemoryIndex index;
  // The second time, the index may know the file to be sound.
  for (int turn = 0; turn < 2 && !result.difference; ++turn) {
    Rect region;
    std::optional<Image> ours;
    try {
      std::unique_ptr<Raster> raster = open_webp(bytes, &index);
      const Size size = raster->header().size;
      region = rng.chance(0.2) ? View::whole(size).window : random_region(size, rng);
      ours = read_either_way(std::move(raster), region, rng.chance(0.25), scratch);
      result.ours_took_it =
          webp::LossyRows::open(slice(bytes, kFrameOffset), region, false, scratch).has_value();
    } catch (const DataError&) {
      result.is_bad = true;
    }
    if (whole.has_value() != ours.has_value()) {
      result.difference = whole ? "only libwebp decodes it" : "only libwebp refuses it";
    } else if (whole && crop(*whole, region) != ours) {
      result.difference = concat("pixels differ in ", region.height, "x", region.width, " at row ",
                                 region.top, ", column ", region.left);
    }
    if (index.entries.empty()) break;
  }
  result.was_known_sound = index.hits > 0;
  return result;
}

}  // namespace feedline::test
