// A TIFF's first page. libtiff decodes only the strips or tiles that the region touches, one band
// of them at a time. Its RGBA interface would lose a mask's numbers and multiply colours by alpha,
// so the samples are gathered here.
#include "codecs/raster.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "codecs/fields.h"
#include "codecs/format.h"
#include "codecs/tiff/layout.h"

namespace feedline {
namespace tiff {
namespace {

using Colors = Layout::Colors;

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
