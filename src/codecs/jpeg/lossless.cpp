// Lossless JPEG (annex H of ITU-T T.81), which libjpeg-turbo reads only from version 3 on. Each
// sample is a Huffman-coded difference from a prediction, made from those left of and above it.
// Such files are rare, so this is written to be plain rather than fast.
#include <array>
#include <numeric>
#include <utility>

#include "codecs/format.h"
#include "codecs/jpeg/segments.h"
#include "codecs/raster.h"

namespace feedline {
namespace jpeg {
namespace {

constexpr ImageFormat kFormat = ImageFormat::kJpeg;
constexpr int kLongestCode = 16;

void require(bool holds, std::string_view fault) {
  if (!holds) refuse_damaged(kFormat, fault);
}

class Differences {
 public:
  explicit Differences(Bytes coded) : coded_{coded, std::endian::big} {}

  /// `table` is the count of codes of each length, and then their values.
  int next(Bytes table) {
    unsigned rank = 0;  // Among the codes of this length.
    std::size_t first = kLongestCode;
    for (const std::uint8_t count : table.first(kLongestCode)) {
      rank = rank * 2 + next_bit();
      if (rank < count) return read_difference(table[first + rank]);
      rank -= count;
      first += count;
    }
    refuse_damaged(kFormat, "bad Huffman code");
  }

  void restart(int number) {
    bits_left_ = 0;
    while (coded_.u16(at_) == 0xffff) ++at_;
    require(coded_.u16(at_) == 0xff00U + kFirstRestart + number % 8, "a restart marker is missing");
    at_ += 2;
  }

 private:
  int read_difference(int bits) {
    require(bits <= 16, "bad Huffman table");
    if (bits == 16) return 32768;
    int value = 0;
    for (int bit = 0; bit < bits; ++bit) value = value * 2 + next_bit();
    return bits == 0 || value >> (bits - 1) != 0 ? value : value - (1 << bits) + 1;
  }

  int next_bit() {
    if (bits_left_ == 0) {
      require(at_ < coded_.bytes.size() && coded_.u16(at_) <= 0xff00, "a scan ends too soon");
      byte_ = coded_.u8(at_);
      at_ += byte_ == 0xff ? 2 : 1;
      bits_left_ = 8;
    }
    return static_cast<int>(byte_ >> --bits_left_ & 1U);
  }

  ByteReader coded_;
  std::size_t at_ = 0;
  unsigned byte_ = 0;
  int bits_left_ = 0;
};

int predict(unsigned predictor, int left, int above, int corner) {
  switch (predictor) {
    case 1: return left;
    case 2: return above;
    case 3: return corner;
    case 4: return left + above - corner;
    case 5: return left + ((above - corner) >> 1);
    case 6: return above + ((left - corner) >> 1);
    default: return (left + above) / 2;
  }
}

class LosslessRaster final : public Raster {
 public:
  explicit LosslessRaster(Bytes file) : file_(file) {
    bool is_ycbcr = false;
    for (std::size_t at = 0;;) {
      const std::optional<Segment> segment = next_segment(file, at);
      if (!segment) refuse_truncated(kFormat, file);
      const ByteReader fields = {segment->content, std::endian::big};
      if (segment->marker == kEndOfImage) break;
      if (segment->marker == kLosslessFrame && frame_.bytes.empty()) frame_ = fields;
      is_ycbcr |= segment->marker == kJfif && has_at(fields.bytes, 0, "JFIF");
      is_ycbcr |= segment->marker == kAdobe && fields.u8(11) != 0;
    }
    read_frame();
    if (is_ycbcr && header_.channels == 3) refuse_form("a lossless JPEG in YCbCr");
  }

  void start(Rect region, Scratch<std::uint8_t>& scratch) override {
    stride_ = static_cast<std::ptrdiff_t>(header_.size.width) * header_.channels;
    samples_ = reinterpret_cast<std::uint16_t*>(scratch.take(2 * stride_ * header_.size.height));
    for (std::size_t at = 0; decoded_ != (1U << header_.channels) - 1;) {
      const std::optional<Segment> segment = next_segment(file_, at);
      require(segment && segment->marker != kEndOfImage, "a component has no scan");
      const ByteReader fields = {segment->content, std::endian::big};
      if (segment->marker == kHuffmanTables) read_tables(fields.bytes);
      if (segment->marker == kRestartInterval) restart_interval_ = static_cast<int>(fields.u16(0));
      if (segment->marker == kStartOfScan) decode_scan(fields, Differences(slice(file_, at)));
    }
    samples_ += region.top * stride_ + region.left * header_.channels;
  }

  const std::uint8_t* next_row() override {
    return reinterpret_cast<std::uint8_t*>(std::exchange(samples_, samples_ + stride_));
  }

 private:
  struct Component {
    int channel;
    Bytes table;
  };

  void read_frame() {
    bits_ = frame_.u8(0);
    require(bits_ >= 2 && bits_ <= 16, "its precision is impossible");
    if (frame_.u16(1) == 0) refuse_form(kHeightComesLast);
    header_ = {.size = checked_image_size(frame_.u16(1), frame_.u16(3)),
               .channels = static_cast<int>(frame_.u8(5)),
               .dtype = DType::kUInt16,
               .white = (1 << bits_) - 1};
    if (header_.channels == 1) return;
    if (header_.channels != 3) {
      refuse_form(concat("a lossless JPEG of ", header_.channels, " components"));
    }
    for (int channel = 0; channel < 3; ++channel) {
      if (frame_.u8(7 + 3 * channel) != 0x11) refuse_form("a subsampled lossless JPEG");
    }
  }

  void read_tables(Bytes tables) {
    while (!tables.empty()) {
      const Bytes counts = slice(tables, 1, kLongestCode);
      const std::size_t length = std::accumulate(counts.begin(), counts.end(), kLongestCode);
      require(tables.size() > length, "bad Huffman table");
      if (tables[0] < tables_.size()) tables_.at(tables[0]) = tables.subspan(1, length);
      tables = tables.subspan(1 + length);
    }
  }

  Component claim_component(unsigned id, unsigned table) {
    require(table < tables_.size() && !tables_.at(table).empty(), "a Huffman table is missing");
    for (int channel = 0; channel < header_.channels; ++channel) {
      if (frame_.u8(6 + 3 * channel) != id || (decoded_ >> channel & 1U) != 0) continue;
      decoded_ |= 1U << channel;
      return {channel, tables_.at(table)};
    }
    refuse_damaged(kFormat, "a scan names a wrong component");
  }

  void decode_scan(ByteReader scan, Differences differences) {
    std::vector<Component> components;
    for (unsigned i = 0; i < scan.u8(0); ++i) {
      components.push_back(claim_component(scan.u8(1 + 2 * i), scan.u8(2 + 2 * i) >> 4U));
    }
    const unsigned predictor = scan.u8(1 + 2 * components.size());
    const unsigned shift = scan.u8(3 + 2 * components.size());  // Low bits that were dropped.
    const auto [height, width] = header_.size;
    require(!components.empty() && predictor >= 1 && predictor <= 7 && shift < bits_ &&
                restart_interval_ % width == 0,
            "a scan has impossible parameters");

    const int interval = restart_interval_ > 0 ? restart_interval_ / width : height;
    const std::ptrdiff_t step = header_.channels;
    for (int y = 0; y < height; ++y) {
      const bool is_first = y % interval == 0;
      if (is_first && y > 0) differences.restart(y / interval - 1);
      for (int x = 0; x < width; ++x) {
        for (const Component& component : components) {
          std::uint16_t* sample = samples_ + y * stride_ + x * step + component.channel;
          const auto back = [&](std::ptrdiff_t distance) { return sample[-distance] >> shift; };
          int guess = 1 << (bits_ - shift - 1);
          if (x > 0 && !is_first) {
            guess = predict(predictor, back(step), back(stride_), back(stride_ + step));
          } else if (x > 0 || !is_first) {
            guess = back(is_first ? step : stride_);
          }
          const int value = ((guess + differences.next(component.table)) & 0xffff) << shift;
          require(value <= header_.white, "a sample is out of range");
          *sample = value;
        }
      }
    }
  }

  Bytes file_;
  ByteReader frame_ = {};
  unsigned bits_ = 0;
  std::array<Bytes, 4> tables_;
  int restart_interval_ = 0;
  unsigned decoded_ = 0;  // A bit for each channel.
  std::uint16_t* samples_ = nullptr;
  std::ptrdiff_t stride_ = 0;
};

}  // namespace
}  // namespace jpeg

std::unique_ptr<Raster> open_if_lossless_jpeg(Bytes file) {
  std::size_t at = 0;
  while (const std::optional<jpeg::Segment> segment = jpeg::next_segment(file, at)) {
    if (segment->marker == jpeg::kLosslessFrame) {
      return std::make_unique<jpeg::LosslessRaster>(file);
    }
    if (segment->marker == jpeg::kStartOfScan || segment->marker == jpeg::kEndOfImage) break;
  }
  return nullptr;
}

}  // namespace feedline
