// PBM, PGM and PPM. The header is text: "P" and a digit, the width, the height and, but for PBM,
// the largest value. P1 to P3 go on in text; P4 to P6 have one more space, and then big-endian
// binary.
#include <algorithm>

#include "codecs/format.h"
#include "codecs/raster.h"

namespace feedline {
namespace {

constexpr ImageFormat kFormat = ImageFormat::kPnm;

/// Decimal numbers between spaces and comments.
class Words {
 public:
  explicit Words(Bytes file) : file_(file) {}

  std::size_t position() const { return at_; }

  /// The bits of a plain PBM need no space between them.
  std::uint64_t next_number(bool one_digit = false) {
    while (skip_separator()) {
    }
    if (at_ == file_.size()) refuse_truncated(kFormat, file_);
    if (!at_digit()) refuse_damaged(kFormat, concat("byte ", at_, " is no part of a number"));
    std::uint64_t number = 0;
    do {
      number = std::min<std::uint64_t>(number * 10 + (file_[at_++] - '0'), UINT32_MAX);
    } while (!one_digit && at_digit());
    return number;
  }

  /// Skips one space, or one comment with its line's end, and says whether there was one.
  bool skip_separator() {
    if (at_ == file_.size()) return false;
    if (file_[at_] == '#') {
      at_ = std::min(as_text(file_).find_first_of("\r\n", at_), file_.size() - 1);
    } else if (file_[at_] != ' ' && (file_[at_] < '\t' || file_[at_] > '\r')) {
      return false;
    }
    ++at_;
    return true;
  }

 private:
  bool at_digit() const { return at_ < file_.size() && file_[at_] >= '0' && file_[at_] <= '9'; }

  Bytes file_;
  std::size_t at_ = 2;
};

class PnmRaster final : public Raster {
 public:
  explicit PnmRaster(Bytes file)
      : words_(file), is_text_(file[1] <= '3'), is_bitmap_(file[1] == '1' || file[1] == '4') {
    const std::uint64_t width = words_.next_number();
    const std::uint64_t height = words_.next_number();
    const std::uint64_t white = is_bitmap_ ? 1 : words_.next_number();
    if (!words_.skip_separator() && words_.position() < file.size()) {
      refuse_damaged(kFormat, "its header does not end in a space");
    }
    body_ = slice(file, words_.position());
    if (body_.empty()) refuse_truncated(kFormat, file);
    if (white < 1 || white > 65535) {
      refuse_damaged(kFormat, concat("its largest value is ", white, ", not from 1 to 65535"));
    }
    header_ = {.size = checked_image_size(height, width),
               .channels = file[1] == '3' || file[1] == '6' ? 3 : 1,
               .dtype = white > 255 ? DType::kUInt16 : DType::kUInt8,
               .white = static_cast<int>(white)};
    if (white > 255) {
      const bool is_plain_grey = white == 65535 && header_.channels == 1;
      header_.in_pillow = is_plain_grey ? InPillow::kClipped : InPillow::kOther;
    }
    stride_ = is_bitmap_ ? divide_up<std::size_t>(width, 8) : width * pixel_bytes();
    if (is_text_) {
      Words all = words_;
      skip_pixels(all, height * width);
    } else if (body_.size() < height * stride_) {
      refuse_truncated(kFormat, file);
    }
  }

  void start(Rect region, Scratch<std::uint8_t>& scratch) override {
    region_ = region;
    row_ = scratch.take(region.width * pixel_bytes());
    unread_pixels_ = std::uint64_t{1} * region.top * header_.size.width + region.left;
  }

  const std::uint8_t* next_row() override {
    if (is_text_) {
      skip_pixels(words_, unread_pixels_);
      unread_pixels_ = header_.size.width - region_.width;
      return fill_row([&](std::size_t) { return words_.next_number(is_bitmap_); });
    }
    const std::uint8_t* line = body_.data() + region_.top++ * stride_;
    if (is_bitmap_) {
      return fill_row([&](std::size_t x) { return bits_at(line, region_.left + x, 1); });
    }
    line += region_.left * pixel_bytes();
    if (header_.white == 255) return line;
    if (header_.white < 255) return fill_row([&](std::size_t at) { return line[at]; });
    return fill_row([&](std::size_t at) { return line[2 * at] << 8U | line[2 * at + 1]; });
  }

 private:
  void skip_pixels(Words& words, std::uint64_t pixels) const {
    for (auto left = pixels * header_.channels; left > 0; --left) words.next_number(is_bitmap_);
  }

  template <typename NumberAt>
  const std::uint8_t* fill_row(NumberAt number_at) {
    const std::uint64_t white = header_.white;
    const std::size_t count = static_cast<std::size_t>(region_.width) * header_.channels;
    for (std::size_t at = 0; at < count; ++at) {
      const std::uint64_t number = number_at(at);
      if (number > white) {
        refuse_damaged(kFormat,
                       concat("it holds ", number, ", above its largest value of ", white));
      }
      if (white > 255) {
        reinterpret_cast<std::uint16_t*>(row_)[at] = number;
      } else {
        row_[at] = is_bitmap_ ? 1 - number : number;  // A PBM's set bits are black.
      }
    }
    return row_;
  }

  Words words_;
  bool is_text_;
  bool is_bitmap_;
  Bytes body_;
  std::size_t stride_ = 0;
  Rect region_;
  std::uint8_t* row_ = nullptr;
  std::uint64_t unread_pixels_ = 0;  // In text, those before the region's next row.
};

}  // namespace

std::unique_ptr<Raster> open_pnm(Bytes file) {
  return std::make_unique<PnmRaster>(file);
}

}  // namespace feedline
