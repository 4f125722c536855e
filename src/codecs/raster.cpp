#include "codecs/raster.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>
#include <utility>

#include "kernels/interleave.h"

namespace feedline {
namespace {

class RgbReader final : public RowReader {
 public:
  RgbReader(std::unique_ptr<Raster> raster, Scratch<std::uint8_t>& scratch,
            const NumberRange& range)
      : raster_(std::move(raster)), header_(raster_->header()), scratch_(scratch), range_(range) {}

  Size size() const override { return header_.size; }
  int channels() const override { return 3; }

  void start(Rect region) override {
    width_ = region.width;
    raster_->start(region, scratch_);
    colors_.reserve(header_.palette.size());
    for (const auto& [red, green, blue] : header_.palette) colors_.push_back({red, green, blue, 0});
  }

  void read_row(Planes<std::uint8_t> row) override {
    if (header_.dtype == DType::kUInt8 && header_.white == 255 && header_.channels == 3) {
      return raster_->read_planar_row(width_, row);
    }
    const std::uint8_t* numbers = raster_->next_row();
    visit_number_type(header_, [&](auto zero) {
      convert(reinterpret_cast<const decltype(zero)*>(numbers), row);
    });
  }

 private:
  using PaddedColor = std::array<std::uint8_t, 4>;

  template <typename Number>
  void convert(const Number* numbers, Planes<std::uint8_t> row) const {
    if (range_.is_guessed) {
      const Number most = *std::max_element(numbers, numbers + width_ * header_.channels);
      if (most > range_.white) refuse_above_white(most, range_);
    }
    if constexpr (std::is_unsigned_v<Number>) {
      if (!header_.palette.empty()) return look_up(numbers, row);
      if (range_.black == 0 && range_.white == header_.white) return scale_whole(numbers, row);
    }
    const double black = range_.black;
    const double step = 255 / (range_.white - black);
    scale(numbers, row, [=](Number number) {
      const double level = (number - black) * step + 0.5;
      return static_cast<std::uint8_t>(level > 0 ? std::min(level, 255.0) : 0);  // NaN is black.
    });
  }

  /// Over all the numbers that the file's format allows.
  template <typename Number>
  void scale_whole(const Number* numbers, Planes<std::uint8_t> row) const {
    const unsigned white = header_.white;
    if (white == 255) return scale(numbers, row, [](unsigned number) { return number; });
    if (white == 65535) return scale(numbers, row, [](unsigned number) { return number >> 8U; });
    if (255 % white == 0) {
      return scale(numbers, row, [step = 255 / white](unsigned number) { return number * step; });
    }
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
    // Whole colours are copied, and then split with SIMD. Each copy's last byte is overwritten.
    constexpr std::size_t kRun = 256;
    std::array<std::uint8_t, 3 * kRun + 1> packed;
    const PaddedColor* colors = colors_.data();
    for (std::size_t left = 0; left < width; left += kRun) {
      const std::size_t count = std::min(kRun, width - left);
      for (std::size_t x = 0; x < count; ++x) {
        std::memcpy(&packed[3 * x], &colors[indices[left + x]], sizeof(PaddedColor));
      }
      split_pixels(packed.data(), count, {row.data + left, row.stride, row.channels});
    }
  }

  std::unique_ptr<Raster> raster_;
  const RasterHeader& header_;
  Scratch<std::uint8_t>& scratch_;
  NumberRange range_;
  std::vector<PaddedColor> colors_;
  std::size_t width_ = 0;
};

}  // namespace

void Raster::read_planar_row(std::size_t width, Planes<std::uint8_t> row) {
  split_pixels(next_row(), width, row);
}

void refuse_above_white(double number, const NumberRange& range) {
  throw DataError(concat("it holds the number ", number,
                         ", though the data set's other images end at ", range.white,
                         ". Say which number is white, with Decode(white=...)"));
}

std::unique_ptr<RowReader> read_as_rgb(std::unique_ptr<Raster> raster,
                                       Scratch<std::uint8_t>& scratch, const NumberRange& range) {
  return std::make_unique<RgbReader>(std::move(raster), scratch, range);
}

}  // namespace feedline
