// PNG files of every kind, and files that are no image at all.
#include <gtest/gtest.h>
#include <png.h>

#include "cpp/batches.h"
#include "cpp/reference.h"
#include "cpp/user_ops.h"
#include "support/throws.h"

namespace feedline::test {
namespace {

struct PngKind {
  int colour_type = PNG_COLOR_TYPE_RGB;
  int depth = 8;
  bool interlaced = false;
  bool transparent = false;  ///< Has a tRNS chunk.
};

png_color palette_entry(int index) {
  return {static_cast<png_byte>(index * 7), static_cast<png_byte>(255 - index),
          static_cast<png_byte>(index * 31)};
}

/// A PNG file of noise, and the RGB that it stands for.
class NoisyPng {
 public:
  NoisyPng(Size size, PngKind kind) : kind_(kind) {
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
    png_infop info = png_create_info_struct(png);
    png_set_write_fn(png, &file, append, [](png_structp /*png*/) {});
    write_header(png, info, size);

    // A byte for each sample, or two at 16 bits.
    const int pixel_bytes = png_get_channels(png, info) * (kind.depth == 16 ? 2 : 1);
    Image stored = noise(size, pixel_bytes, kind.depth);
    for (std::uint8_t& byte : stored.pixels) byte %= levels();
    png_set_packing(png);
    std::vector<png_bytep> rows(size.height);
    for (int row = 0; row < size.height; ++row) {
      rows[row] = &stored.pixels[row * size.width * pixel_bytes];
    }
    png_write_image(png, rows.data());
    png_write_end(png, nullptr);
    png_destroy_write_struct(&png, &info);

    rgb.size = size;
    for (std::size_t at = 0; at < stored.pixels.size(); at += pixel_bytes) {
      const png_color colour = colour_of(&stored.pixels[at]);
      rgb.pixels.insert(rgb.pixels.end(), {colour.red, colour.green, colour.blue});
    }
  }

  std::string file;
  Image rgb;

 private:
  static void append(png_structp png, png_bytep bytes, std::size_t count) {
    static_cast<std::string*>(png_get_io_ptr(png))->append(bytes, bytes + count);
  }

  int levels() const { return 1 << std::min(kind_.depth, 8); }

  void write_header(png_structp png, png_infop info, Size size) const {
    png_set_IHDR(png, info, size.width, size.height, kind_.depth, kind_.colour_type,
                 kind_.interlaced ? PNG_INTERLACE_ADAM7 : PNG_INTERLACE_NONE, 0, 0);
    png_set_gAMA(png, info, 1.0);  // Which must change nothing.
    if (kind_.colour_type == PNG_COLOR_TYPE_PALETTE) {
      std::vector<png_color> palette(levels());
      for (int index = 0; index < levels(); ++index) palette[index] = palette_entry(index);
      png_set_PLTE(png, info, palette.data(), levels());
    }
    png_byte first_entry_alpha = 0;
    png_color_16 black = {};
    if (kind_.transparent) png_set_tRNS(png, info, &first_entry_alpha, 1, &black);
    png_write_info(png, info);
  }

  png_color colour_of(const std::uint8_t* pixel) const {
    if (kind_.colour_type == PNG_COLOR_TYPE_PALETTE) return palette_entry(*pixel);
    const std::ptrdiff_t step = kind_.depth == 16 ? 2 : 1;  // The high byte comes first.
    if ((kind_.colour_type & PNG_COLOR_MASK_COLOR) != 0) {
      return {pixel[0], pixel[step], pixel[2 * step]};
    }
    const auto grey = static_cast<png_byte>(*pixel * 255 / (levels() - 1));
    return {grey, grey, grey};
  }

  PngKind kind_;
};

std::vector<PngKind> every_png_kind() {
  const std::vector<std::pair<int, std::vector<int>>> depths_by_type = {
      {PNG_COLOR_TYPE_GRAY, {1, 2, 4, 8, 16}},
      {PNG_COLOR_TYPE_PALETTE, {1, 2, 4, 8}},
      {PNG_COLOR_TYPE_RGB, {8, 16}},
      {PNG_COLOR_TYPE_GRAY_ALPHA, {8, 16}},
      {PNG_COLOR_TYPE_RGB_ALPHA, {8, 16}}};
  std::vector<PngKind> kinds;
  for (const auto& [type, depths] : depths_by_type) {
    for (const int depth : depths) {
      for (const bool interlaced : {false, true}) {
        kinds.push_back({type, depth, interlaced, false});
        if ((type & PNG_COLOR_MASK_ALPHA) == 0) kinds.push_back({type, depth, interlaced, true});
      }
    }
  }
  return kinds;
}

TEST(Png, EveryKindGivesItsRgbWholeOrCropped) {
  const View part = View::crop({5, 3, 9, 11});
  for (const PngKind& kind : every_png_kind()) {
    SCOPED_TRACE(testing::Message()
                 << "type " << kind.colour_type << ", depth " << kind.depth << ", Adam7 "
                 << kind.interlaced << ", tRNS " << kind.transparent);
    const NoisyPng png({19, 21}, kind);
    EXPECT_EQ(load_image(one_file(png.file)), png.rgb);
    EXPECT_EQ(load_image(one_file(png.file), {FixedView(part)}), reference::apply(part, png.rgb));
  }
}

TEST(Png, OfAnExtremeShapeResizesAsItsPixelsDo) {
  for (const Size size : {Size(1, 1), Size(3, 20000), Size(20000, 3)}) {
    for (const bool interlaced : {false, true}) {
      const NoisyPng png(size, {.interlaced = interlaced});
      EXPECT_EQ(load_image(one_file(png.file), {Resize({9, 9})}),
                load_image(one_image(png.rgb), {Resize({9, 9})}));
    }
  }
}

TEST(Png, CutAnywhereIsTruncatedEvenIfTheCropLiesBeforeTheCut) {
  const std::string file = NoisyPng({6, 6}, {}).file;
  const FixedView first_pixel(View::crop({0, 0, 1, 1}));
  constexpr std::size_t kLastCrcBytes = 4;  // Pillow does not ask for them either.
  for (std::size_t length = 4; length < file.size() - kLastCrcBytes; ++length) {
    EXPECT_REFUSED(DataError, "truncated",
                   load_one(one_file(file.substr(0, length)), {first_pixel}))
        << length;
  }
}

TEST(Png, WithBytesAfterItsEndLoads) {
  const NoisyPng png({6, 6}, {});
  EXPECT_EQ(load_image(one_file(png.file + "trailer")), png.rgb);
}

TEST(Png, WithAnyByteOfItsPixelDataChangedIsDamaged) {
  const std::string good = NoisyPng({6, 6}, {}).file;
  for (std::size_t at = good.find("IDAT") + 4; at < good.find("IEND") - 4; ++at) {
    std::string file = good;
    file[at] = static_cast<char>(file[at] ^ 0x10);
    EXPECT_REFUSED(DataError, "damaged", load_one(one_file(file))) << at;
  }
}

TEST(NoImage, IsADataErrorThatSaysWhatItIs) {
  using namespace std::string_literals;
  const std::vector<std::pair<std::string, std::string>> files = {
      {"", "empty"},
      {"\n<!DOCTYPE html><title>404</title>", "HTML"},
      {"version https://git-lfs.github.com/spec/v1\n", "Git LFS"},
      {"\0\0\0\034ftypavif"s, "AVIF"},
      {"\0\0\0\030ftypheic"s, "HEIC"},
      {"x", "start with 78"}};
  for (const auto& file : files) {
    EXPECT_REFUSED(DataError, file.second, load_one(one_file(file.first)));
  }
}

}  // namespace
}  // namespace feedline::test
