// PNG through libpng, as Pillow's convert("RGB") gives it: alpha is dropped and gamma is ignored.
// 16-bit samples keep their high byte. Rows below the region are not inflated.
#include <png.h>

#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstring>

#include "codecs/codecs.h"
#include "kernels/packed_reader.h"

namespace feedline {
namespace {

constexpr const char* kTruncated = "the PNG is truncated: it ends before its last chunk";

/// Follows the chunks' lengths, which costs next to nothing.
bool reaches_end_chunk(Bytes file) {
  constexpr std::size_t kSignatureBytes = 8;
  constexpr std::size_t kHeaderBytes = 8;
  constexpr std::size_t kCrcBytes = 4;
  for (std::size_t at = kSignatureBytes; at + kHeaderBytes <= file.size();
       at += kHeaderBytes + png_get_uint_32(&file[at]) + kCrcBytes) {
    if (std::memcmp(&file[at + 4], "IEND", 4) == 0) return true;
  }
  return false;
}

/// libpng's state, with its errors turned into DataError.
class Decompressor {
 public:
  explicit Decompressor(Bytes file)
      : png(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning)),
        info(png_create_info_struct(png)),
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
      throw DataError(ran_out_ ? kTruncated : concat("the PNG is damaged: ", message_.data()));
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

  /// They concern chunks that do not affect the pixels, such as colour profiles.
  static void on_warning(png_structp /*png*/, png_const_charp /*message*/) {}

  static void read(png_structp png, png_bytep into, std::size_t count) {
    auto& self = *static_cast<Decompressor*>(png_get_io_ptr(png));
    self.ran_out_ = count > self.unread_.size();
    if (self.ran_out_) png_error(png, kTruncated);
    std::memcpy(into, self.unread_.data(), count);
    self.unread_ = self.unread_.subspan(count);
  }

  Bytes unread_;
  bool ran_out_ = false;
  std::array<char, 200> message_ = {};
};

class PngReader final : public PackedReader {
 public:
  PngReader(Bytes file, Scratch<std::uint8_t>& scratch) : state_(file), scratch_(scratch) {
    png_structp png = state_.png;
    state_.run([&] {
      png_set_user_limits(png, kMaxSide, kMaxSide);
      // Skips all ancillary chunks, some of which would be inflated for nothing.
      png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_read_info(png, state_.info);
    });
    size_ = {static_cast<int>(png_get_image_height(png, state_.info)),
             static_cast<int>(png_get_image_width(png, state_.info))};
    check_pixel_limit(size_);
    if (!reaches_end_chunk(file)) throw DataError(kTruncated);
  }

  Size size() const override { return size_; }
  int channels() const override { return 3; }

 private:
  void start_packed(Rect region) override {
    png_structp png = state_.png;
    int passes = 1;
    state_.run([&] {
      png_set_expand(png);
      png_set_strip_16(png);
      png_set_strip_alpha(png);
      png_set_gray_to_rgb(png);
      passes = png_set_interlace_handling(png);
      png_read_update_info(png, state_.info);
    });
    skipped_bytes_ = static_cast<std::size_t>(region.left) * 3;
    const std::size_t row_bytes = png_get_rowbytes(png, state_.info);
    if (passes > 1) {
      read_interlaced(region, passes, row_bytes);
      return;
    }
    row_ = scratch_.take(row_bytes);
    state_.run([&] {
      for (int row = 0; row < region.top; ++row) png_read_row(png, nullptr, nullptr);
    });
  }

  const std::uint8_t* next_packed_row() override {
    if (stored_stride_ == 0) state_.run([&] { png_read_row(state_.png, row_, nullptr); });
    const std::uint8_t* pixels = row_ + skipped_bytes_;
    row_ += stored_stride_;
    return pixels;
  }

  /// Every pass covers the whole height, so the region's rows are all kept.
  void read_interlaced(Rect region, int passes, std::size_t row_bytes) {
    row_ = scratch_.take(row_bytes * region.height);
    stored_stride_ = row_bytes;
    state_.run([&] {
      for (int pass = 0; pass < passes; ++pass) {
        for (int row = -region.top; row < size_.height - region.top; ++row) {
          const bool wanted = row >= 0 && row < region.height;
          png_read_row(state_.png, wanted ? row_ + row * row_bytes : nullptr, nullptr);
        }
      }
    });
  }

  Decompressor state_;
  Scratch<std::uint8_t>& scratch_;
  Size size_;
  std::uint8_t* row_ = nullptr;
  std::size_t skipped_bytes_ = 0;
  std::size_t stored_stride_ = 0;  // Zero if rows are inflated as they are asked for.
};

}  // namespace

std::unique_ptr<RowReader> open_png(Bytes file, Scratch<std::uint8_t>& scratch) {
  return std::make_unique<PngReader>(file, scratch);
}

}  // namespace feedline
