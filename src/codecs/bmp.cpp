// BMP, in little-endian: 14 bytes that say where the pixels are, a header whose length tells its
// version, then bit masks or a palette. Rows are padded to four bytes, and run from the bottom up
// unless the height is negative.
#include <array>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "codecs/format.h"
#include "codecs/raster.h"

namespace feedline {
namespace {

constexpr ImageFormat kFormat = ImageFormat::kBmp;
constexpr std::size_t kFileHeaderBytes = 14;
constexpr std::size_t kCoreHeaderBytes = 12;
constexpr std::size_t kInfoHeaderBytes = 40;
constexpr std::size_t kOs2HeaderBytes = 64;

enum Compression : std::uint32_t { kNone, kRle8, kRle4, kBitMasks, kJpeg, kPng, kAlphaBitMasks };

using Masks = std::array<std::uint32_t, 3>;
constexpr Masks kByteMasks = {0xff0000, 0xff00, 0xff};
constexpr Masks kFiveBitMasks = {0x7c00, 0x3e0, 0x1f};

class BmpRaster final : public Raster {
 public:
  explicit BmpRaster(Bytes file) : file_{file, std::endian::little} {
    const std::size_t length = file_.u32(kFileHeaderBytes);
    if (file.size() < kFileHeaderBytes + kCoreHeaderBytes) refuse_truncated(kFormat, file);
    if (length < kCoreHeaderBytes || length > 124 || length % 4 != 0) {
      refuse_damaged(kFormat, concat("no version has a header of ", length, " bytes"));
    }
    std::size_t end = kFileHeaderBytes + length;
    if (file.size() < end) refuse_truncated(kFormat, file);
    // Fields that a short version lacks read as zero, which is their default.
    const ByteReader info = {file.subspan(kFileHeaderBytes, length), std::endian::little};
    read_layout(info);
    if (bits_ <= 8) {
      end = read_palette(end, length == kCoreHeaderBytes ? 3 : 4, info.u32(32));
    } else {
      end = std::max(end, read_masks());
    }
    body_ = slice(file, std::max<std::size_t>(file_.u32(10), end));

    const std::size_t row_bits = static_cast<std::size_t>(header_.size.width) * bits_;
    stride_ = divide_up<std::size_t>(row_bits, 32) * 4;
    if (has_runs()) {
      expand_runs([](int, int, unsigned) {});
    } else if (body_.size() < (header_.size.height - 1) * stride_ + (row_bits + 7) / 8) {
      refuse_truncated(kFormat, file);
    }
  }

  void start(Rect region, Scratch<std::uint8_t>& scratch) override {
    region_ = region;
    const std::size_t row_bytes = region.width * pixel_bytes();
    row_ = scratch.take(has_runs() ? row_bytes * region.height : row_bytes);
    if (!has_runs()) return;
    std::memset(row_, 0, row_bytes * region.height);  // Runs may skip pixels.
    expand_runs([&](int line, int column, unsigned index) {
      const int y = flipped(line) - region.top;
      const int x = column - region.left;
      if (y >= 0 && y < region.height && x >= 0 && x < region.width) {
        row_[y * row_bytes + x] = index;
      }
    });
  }

  const std::uint8_t* next_row() override {
    const std::size_t left = region_.left;
    const std::size_t width = region_.width;
    if (has_runs()) return std::exchange(row_, row_ + width);
    const std::uint8_t* line = body_.data() + flipped(region_.top++) * stride_;
    if (bits_ == 8) return line + left;
    if (bits_ < 8) {
      for (std::size_t x = 0; x < width; ++x) row_[x] = bits_at(line, left + x, bits_);
    } else {
      unpack_colors({line + left * bits_ / 8, width * bits_ / 8});
    }
    return row_;
  }

 private:
  bool has_runs() const { return compression_ == kRle8 || compression_ == kRle4; }
  /// Between a row of the image and a line of the file, either way.
  int flipped(int row) const { return top_down_ ? row : header_.size.height - 1 - row; }

  void read_layout(ByteReader info) {
    const bool is_core = info.bytes.size() == kCoreHeaderBytes;
    const std::int64_t height = static_cast<std::int32_t>(is_core ? info.u16(6) : info.u32(8));
    header_.size = checked_image_size(std::abs(height), is_core ? info.u16(4) : info.u32(4));
    top_down_ = height < 0;
    bits_ = static_cast<int>(info.u16(is_core ? 10 : 14));
    compression_ = info.u32(16);
    if (info.bytes.size() == kOs2HeaderBytes && compression_ > kRle4) {
      refuse_form("a BMP with one of OS/2's own compressions");
    }
    bool fits = false;
    switch (compression_) {
      case kNone: fits = bits_ == 24 || (bits_ <= 32 && std::has_single_bit(0U + bits_)); break;
      case kRle8: fits = bits_ == 8; break;
      case kRle4: fits = bits_ == 4; break;
      case kBitMasks:
      case kAlphaBitMasks: fits = bits_ == 16 || bits_ == 24 || bits_ == 32; break;
      case kJpeg: refuse_form("a BMP that holds a JPEG");
      case kPng: refuse_form("a BMP that holds a PNG");
      default: break;
    }
    if (!fits) refuse_form(concat("a ", bits_, "-bit BMP with compression ", compression_));
  }

  /// These two return where what they read ends.
  std::size_t read_palette(std::size_t start, std::size_t entry_bytes, std::size_t stated_count) {
    const std::size_t most = std::size_t{1} << bits_;
    std::size_t count = stated_count == 0 ? most : stated_count;
    // Some writers cut the palette short without saying so. Others forget it in the offset.
    const std::size_t pixels = file_.u32(10);
    if (pixels >= start + entry_bytes) count = std::min(count, (pixels - start) / entry_bytes);
    if (file_.bytes.size() < start + count * entry_bytes) refuse_truncated(kFormat, file_.bytes);
    for (std::size_t index = 0; index < std::min(count, most); ++index) {
      const Bytes entry = file_.bytes.subspan(start + index * entry_bytes);
      header_.palette.push_back({entry[2], entry[1], entry[0]});
    }
    return start + count * entry_bytes;
  }

  std::size_t read_masks() {
    header_.channels = 3;
    masks_ = bits_ == 16 ? kFiveBitMasks : kByteMasks;
    if (compression_ == kNone) return 0;
    constexpr std::size_t kStart = kFileHeaderBytes + kInfoHeaderBytes;
    const Masks stated = {file_.u32(kStart), file_.u32(kStart + 4), file_.u32(kStart + 8)};
    if (stated != Masks()) masks_ = stated;
    for (const std::uint64_t mask : masks_) {
      if (mask == 0 || mask >> bits_ != 0) {
        refuse_damaged(kFormat, "a colour has an impossible mask");
      }
    }
    return kStart + (compression_ == kAlphaBitMasks ? 16 : 12);
  }

  void unpack_colors(Bytes pixels) {
    const std::size_t step = bits_ / 8;
    std::uint8_t* rgb = row_;
    if (masks_ == kByteMasks) {
      for (std::size_t at = 0; at < pixels.size(); at += step) {
        rgb = std::reverse_copy(&pixels[at], &pixels[at] + 3, rgb);
      }
      return;
    }
    for (std::size_t at = 0; at < pixels.size(); at += step) {
      const std::uint64_t pixel = ByteReader{pixels, std::endian::little}.number(at, step);
      for (const std::uint32_t mask : masks_) *rgb++ = (pixel & mask) * 255 / mask;
    }
  }

  /// Calls `put(line, column, index)` for each pixel that the runs set. Each is a count and a byte
  /// of indices to repeat; after a count of zero comes a command, or the count of literal pixels.
  template <typename Put>
  void expand_runs(Put put) const {
    enum Command : std::uint8_t { kEndOfLine, kEndOfImage, kMove };
    const int height = header_.size.height;
    const int width = header_.size.width;
    std::size_t at = 0;
    const auto take = [&](std::size_t count) {
      if (at + count > body_.size()) refuse_truncated(kFormat, file_.bytes);
      return body_.data() + std::exchange(at, at + count);
    };
    for (int line = 0, column = 0; line < height - 1 || (line < height && column < width);) {
      const std::uint8_t* code = take(2);
      if (code[0] > 0) {
        for (int i = 0; i < code[0] && column < width; ++i) {
          put(line, column++, bits_at(code + 1, i % (8 / bits_), bits_));
        }
      } else if (code[1] == kEndOfLine) {
        ++line;
        column = 0;
      } else if (code[1] == kEndOfImage) {
        if (line < height - 1) refuse_damaged(kFormat, "its runs end before its rows do");
        return;
      } else if (code[1] == kMove) {
        const std::uint8_t* distance = take(2);
        column = std::min(column + distance[0], width);
        line += distance[1];
      } else {
        const std::uint8_t* literal = take(divide_up(code[1] * bits_, 16) * 2);
        for (int i = 0; i < code[1] && column < width; ++i) {
          put(line, column++, bits_at(literal, i, bits_));
        }
      }
    }
  }

  ByteReader file_;
  int bits_ = 0;
  std::uint32_t compression_ = kNone;
  bool top_down_ = false;
  Masks masks_ = {};
  Bytes body_;
  std::size_t stride_ = 0;
  Rect region_;
  std::uint8_t* row_ = nullptr;
};

}  // namespace

std::unique_ptr<Raster> open_bmp(Bytes file) {
  return std::make_unique<BmpRaster>(file);
}

}  // namespace feedline
