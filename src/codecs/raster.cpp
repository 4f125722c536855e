#include "codecs/raster.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "kernels/interleave.h"

namespace feedline {
namespace {

class RgbReader final : public RowReader {
 public:
  RgbReader(std::unique_ptr<Raster> raster, Scratch<std::uint8_t>& scratch, bool clips)
      : raster_(std::move(raster)), header_(raster_->header()), scratch_(scratch), clips_(clips) {}

  Size size() const override { return header_.size; }
  int channels() const override { return 3; }

  void start(Rect region) override {
    width_ = region.width;
    raster_->start(region, scratch_);
  }

  void read_row(Planes<std::uint8_t> row) override {
    const std::uint8_t* numbers = raster_->next_row();
    if (header_.dtype == DType::kUInt16) {
      convert(reinterpret_cast<const std::uint16_t*>(numbers), row);
    } else if (header_.white == 255 && header_.channels == 3) {
      split_pixels(numbers, width_, row);
    } else {
      convert(numbers, row);
    }
  }

 private:
  template <typename Number>
  void convert(const Number* numbers, Planes<std::uint8_t> row) const {
    if (!header_.palette.empty()) return look_up(numbers, row);
    if (clips_) return scale(numbers, row, [](unsigned number) { return std::min(number, 255U); });
    const unsigned white = header_.white;
    if (white == 255) return scale(numbers, row, [](unsigned number) { return number; });
    if (white == 65535) return scale(numbers, row, [](unsigned number) { return number >> 8U; });
    scale(numbers, row, [white](unsigned number) { return (number * 255 + white / 2) / white; });
  }

  template <typename Number, typename ToLevel>
  void scale(const Number* numbers, Planes<std::uint8_t> row, ToLevel to_level) const {
    const std::size_t width = width_;
    if (header_.channels == 1) {
      std::transform(numbers, numbers + width, row[0], to_level);
      std::memcpy(row[1], row[0], width);
      std::memcpy(row[2], row[0], width);
      return;
    }
    for (int channel = 0; channel < 3; ++channel) {
      std::uint8_t* line = row[channel];
      for (std::size_t x = 0; x < width; ++x) line[x] = to_level(numbers[3 * x + channel]);
    }
  }

  template <typename Number>
  void look_up(const Number* indices, Planes<std::uint8_t> row) const {
    const std::span<const Color> palette = header_.palette;
    const std::size_t width = width_;
    Number highest = 0;
    for (std::size_t x = 0; x < width; ++x) highest = std::max(highest, indices[x]);
    if (highest >= palette.size()) {
      throw DataError(concat("the image is damaged: a pixel has colour number ", +highest,
                             ", and its palette ends at ", palette.size() - 1));
    }
    std::uint8_t* red = row[0];
    std::uint8_t* green = row[1];
    std::uint8_t* blue = row[2];
    for (std::size_t x = 0; x < width; ++x) {
      const Color& color = palette[indices[x]];
      red[x] = color[0];
      green[x] = color[1];
      blue[x] = color[2];
    }
  }

  std::unique_ptr<Raster> raster_;
  const RasterHeader& header_;
  Scratch<std::uint8_t>& scratch_;
  bool clips_;
  std::size_t width_ = 0;
};

}  // namespace

std::unique_ptr<RowReader> read_as_rgb(std::unique_ptr<Raster> raster,
                                       Scratch<std::uint8_t>& scratch, detail::Reading reading) {
  if (raster->header().dtype == DType::kInt32) {
    throw DataError(
        "its pixels are signed or 32-bit integers, which have no agreed white. It can serve as a "
        "mask; as an image, save it with 8 or 16 unsigned bits");
  }
  const InPillow wanted =
      reading == detail::Reading::kPillows ? raster->header().in_pillow : InPillow::kSame;
  if (wanted == InPillow::kOther) throw DataError("Pillow has its own way with this form of file");
  return std::make_unique<RgbReader>(std::move(raster), scratch, wanted == InPillow::kClipped);
}

}  // namespace feedline
