// PNG. libpng reads the header, and the rows that InflatedRows does not: those of interlaced and
// huge images. Both inflate all rows, so that the verdict on damage does not depend on the region.
// Gamma and colour profiles are ignored, as Pillow ignores them.
#include <png.h>

#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <optional>
#include <string_view>

#include "codecs/format.h"
#include "codecs/png/chunks.h"
#include "codecs/png/inflated_rows.h"
#include "codecs/raster.h"

namespace feedline {
namespace {

constexpr ImageFormat kFormat = ImageFormat::kPng;

/// libpng's state, with its errors turned into DataError.
class Decompressor {
 public:
  explicit Decompressor(Bytes file)
      : png(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning)),
        info(png_create_info_struct(png)),
        file_(file),
        unread_(file) {
    if (info == nullptr) {
      png_destroy_read_struct(&png, nullptr, nullptr);
      throw std::bad_alloc();
    }
    png_set_read_fn(png, this, read);
  }
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  ~Decompressor() { png_destroy_read_struct(&png, &info, nullptr); }

  /// libpng leaves `calls` by longjmp, so it must hold nothing that has a destructor.
  template <typename Calls>
  void run(Calls calls) {
    if (setjmp(png_jmpbuf(png)) != 0) {
      if (ran_out_) refuse_truncated(kFormat, file_);
      refuse_damaged(kFormat, message_.data());
    }
    calls();
  }

  png_structp png;
  png_infop info;

 private:
  static void on_error(png_structp png, png_const_charp message) {
    auto& copy = static_cast<Decompressor*>(png_get_error_ptr(png))->message_;
    std::snprintf(copy.data(), copy.size(), "%s", message);
    png_longjmp(png, 1);
  }

  /// Most concern chunks that do not affect the pixels. But libpng only warns of damage that it
  /// meets after the last row, such as a wrong checksum, which Pillow refuses.
  static void on_warning(png_structp png, png_const_charp message) {
    const std::string_view text = message;
    const bool is_surplus =
        text == "IDAT: Too much image data" || text == "IDAT: Extra compressed data";
    if (text.starts_with("IDAT: ") && !is_surplus) png_error(png, message);
  }

  static void read(png_structp png, png_bytep into, std::size_t count) {
    auto& self = *static_cast<Decompressor*>(png_get_io_ptr(png));
    self.ran_out_ = count > self.unread_.size();
    if (self.ran_out_) png_error(png, "truncated");
    std::memcpy(into, self.unread_.data(), count);
    self.unread_ = self.unread_.subspan(count);
  }

  Bytes file_;
  Bytes unread_;
  bool ran_out_ = false;
  std::array<char, 200> message_ = {};
};

class PngRaster final : public Raster {
 public:
  explicit PngRaster(Bytes file) : file_(file), state_(file) {
    png_structp png = state_.png;
    png_infop info = state_.info;
    state_.run([&] {
      png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // Ours say more.
      // Skips all ancillary chunks, some of which would be inflated for nothing.
      png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_set_chunk_malloc_max(png, 0);  // It would refuse long ones, though none is kept.
      png_read_info(png, info);
    });
    header_.size =
        checked_image_size(png_get_image_height(png, info), png_get_image_width(png, info));
    if (!visit_png_chunks(file, [](std::string_view, Bytes) {})) refuse_truncated(kFormat, file);

    const int bits = png_get_bit_depth(png, info);
    header_.channels = png_get_channels(png, info) < 3 ? 1 : 3;
    header_.dtype = bits == 16 ? DType::kUInt16 : DType::kUInt8;
    header_.white = (1 << bits) - 1;
    header_.has_alpha = png_get_channels(png, info) % 2 == 0;
    if (bits == 16 && png_get_channels(png, info) == 1) header_.in_pillow = InPillow::kClipped;
    if (png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE) read_palette();
  }

  void start(Rect region, Scratch<std::uint8_t>& scratch) override {
    png::check_pixel_chunks(file_);
    const png::Layout layout = {header_.size, png_get_channels(state_.png, state_.info),
                                png_get_bit_depth(state_.png, state_.info)};
    if (png_get_interlace_type(state_.png, state_.info) == PNG_INTERLACE_NONE &&
        png::InflatedRows::suits(header_.size)) {
      inflated_ = png::InflatedRows::open(file_, layout, region, gives_alpha_, scratch);
    }
    if (!inflated_) start_libpng(region, scratch);
  }

  const std::uint8_t* next_row() override {
    if (inflated_) return inflated_->next_row();
    if (stored_stride_ == 0) {
      state_.run([&] { png_read_row(state_.png, row_, nullptr); });
      if (--rows_left_ == 0) skip_rows(rows_below_);
    }
    std::uint8_t* pixels = row_ + skipped_bytes_;
    row_ += stored_stride_;
    if (gives_alpha_) keep_alpha(pixels, width_, stored_pixel_bytes_);
    return pixels;
  }

 private:
  void start_libpng(Rect region, Scratch<std::uint8_t>& scratch) {
    png_structp png = state_.png;
    int passes = 1;
    state_.run([&] {
      png_set_crc_action(png, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);  // They have been checked.
      png_set_packing(png);
      if (!gives_alpha_) png_set_strip_alpha(png);
      png_set_check_for_invalid_index(png, 0);
      if (std::endian::native == std::endian::little) png_set_swap(png);
      passes = png_set_interlace_handling(png);
      png_read_update_info(png, state_.info);
    });
    width_ = region.width;
    stored_pixel_bytes_ = png_get_channels(png, state_.info) * size_of(header_.dtype);
    skipped_bytes_ = region.left * stored_pixel_bytes_;
    const std::size_t row_bytes = png_get_rowbytes(png, state_.info);
    if (passes > 1) {
      row_ = scratch.take(row_bytes * region.height);
      read_interlaced(region, passes, row_bytes);
      return;
    }
    row_ = scratch.take(row_bytes);
    rows_left_ = region.height;
    rows_below_ = header_.size.height - region.top - region.height;
    skip_rows(region.top);
  }

  void skip_rows(int count) {
    state_.run([&] {
      for (int row = 0; row < count; ++row) png_read_row(state_.png, nullptr, nullptr);
    });
  }

  void read_palette() {
    png_colorp colors = nullptr;
    int count = 0;
    png_get_PLTE(state_.png, state_.info, &colors, &count);
    for (const png_color& color : std::span(colors, count)) {
      header_.palette.push_back({color.red, color.green, color.blue});
    }
  }

  /// Every pass covers the whole height, so the region's rows are all kept.
  void read_interlaced(Rect region, int passes, std::size_t row_bytes) {
    stored_stride_ = row_bytes;
    state_.run([&] {
      for (int pass = 0; pass < passes; ++pass) {
        for (int row = -region.top; row < header_.size.height - region.top; ++row) {
          const bool wanted = row >= 0 && row < region.height;
          png_read_row(state_.png, wanted ? row_ + row * row_bytes : nullptr, nullptr);
        }
      }
    });
  }

  Bytes file_;
  Decompressor state_;
  std::optional<png::InflatedRows> inflated_;
  std::uint8_t* row_ = nullptr;
  int width_ = 0;
  int rows_left_ = 0;  // Of the region.
  int rows_below_ = 0;
  std::size_t stored_pixel_bytes_ = 0;
  std::size_t skipped_bytes_ = 0;
  std::size_t stored_stride_ = 0;  // Zero if rows are inflated as they are asked for.
};

}  // namespace

std::unique_ptr<Raster> open_png(Bytes file) {
  return std::make_unique<PngRaster>(file);
}

}  // namespace feedline
