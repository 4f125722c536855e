#include "fields/pixels/decoded_image.h"

#include <algorithm>
#include <cstring>

#include "core/memory_budget.h"
#include "core/meter.h"
#include "core/row_reader.h"

namespace feedline {

class DecodedImage::Reader final : public RowReader {
 public:
  explicit Reader(const DecodedImage& image) : image_(image) {}

  Size size() const override { return image_.size_; }
  int channels() const override { return image_.channels_; }

  void start(Rect region) override {
    region_ = region;
    next_ = image_.rows_.get() + region.top * image_.row_bytes() + region.left;
  }

  void read_row(Planes<std::uint8_t> row) override {
    // The lines are far from the cache, and too short for the processor to see the next one coming.
    constexpr int kRowsAhead = 2;
    constexpr int kCacheLine = 64;
    const std::size_t ahead = --region_.height >= kRowsAhead ? kRowsAhead * image_.row_bytes() : 0;
    for (int channel = 0; channel < image_.channels_; ++channel) {
      const std::uint8_t* line = next_ + std::ptrdiff_t{channel} * image_.size_.width;
      for (int x = 0; x < region_.width; x += kCacheLine) __builtin_prefetch(line + ahead + x);
      std::memcpy(row[channel], line, region_.width);
    }
    if (region_.height > 0) next_ += image_.row_bytes();
  }

 private:
  const DecodedImage& image_;
  Rect region_;  // Its height counts down.
  const std::uint8_t* next_ = nullptr;
};

std::optional<DecodedImage> DecodedImage::decode(Bytes file, std::size_t most_bytes,
                                                 const Decoding& decoding, DecodeMemory& memory) {
  const std::unique_ptr<RowReader> reader =
      open_image(file, memory, decoding.indexes, decoding.reading);
  DecodedImage image;
  image.size_ = reader->size();
  image.channels_ = reader->channels();
  image.exif_orientation_ = feedline::exif_orientation(file);
  if (image.bytes() > most_bytes) return std::nullopt;

  const MemoryClaim claim(image.size_);
  image.rows_ = std::make_unique_for_overwrite<std::uint8_t[]>(image.bytes());
  const std::size_t width = image.size_.width;
  Scratch<std::uint8_t> scratch;
  const Planes<std::uint8_t> row = take_row(scratch, width, image.channels_);
  reader->start(View::whole(image.size_).window);
  for (std::uint8_t* to = image.rows_.get(); to != image.rows_.get() + image.bytes();) {
    reader->read_row(row);
    for (int channel = 0; channel < row.channels; ++channel) {
      to = std::copy_n(row[channel], width, to);
    }
  }
  return image;
}

std::unique_ptr<RowReader> DecodedImage::open() const {
  return std::make_unique<Reader>(*this);
}

std::vector<std::size_t> encoded_images_in(Sample& sample) {
  std::vector<std::size_t> positions;
  for (std::size_t position = 0; position < sample.schema().size(); ++position) {
    const bool is_image = sample.schema()[position].kind == Kind::kImage;
    if (is_image && sample[position].form() == Value::Form::kBytes) positions.push_back(position);
  }
  return positions;
}

bool can_decode_ahead(const Schema& schema, const Decoding& decoding) {
  return !decoding.options.downscale && decoding.options.dtype == DType::kUInt8 &&
         std::ranges::count(schema, Kind::kImage, &Field::kind) > 0;
}

std::optional<std::vector<std::optional<DecodedImage>>> decode_ahead(Sample& sample,
                                                                     std::size_t most_bytes,
                                                                     const Decoding& decoding,
                                                                     DecodeMemory& memory) {
  const ScopedTimer timer(Activity::kDecode);
  std::vector<std::optional<DecodedImage>> images(sample.schema().size());
  for (const std::size_t position : encoded_images_in(sample)) {
    images[position] =
        DecodedImage::decode(file_in(sample[position]), most_bytes, decoding, memory);
    if (!images[position]) return std::nullopt;
    most_bytes -= images[position]->bytes();
  }
  return images;
}

void verify_files(Sample& sample, const Decoding& decoding, DecodeMemory& memory) {
  const ScopedTimer timer(Activity::kDecode);
  for (const std::size_t position : encoded_images_in(sample)) {
    const auto reader = open_image(file_in(sample[position]), memory, nullptr, decoding.reading);
    const MemoryClaim claim(reader->size());
    reader->try_shrink(8);  // A JPEG's decoder still parses all of its data.
    const Size size = reader->size();
    Scratch<std::uint8_t> scratch;
    const Planes<std::uint8_t> row = take_row(scratch, size.width, reader->channels());
    reader->start(View::whole(size).window);
    for (int y = 0; y < size.height; ++y) reader->read_row(row);
  }
}

}  // namespace feedline
