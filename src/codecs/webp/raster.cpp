// A WebP's first frame. LossyRows decodes the common kind, and libwebp the rest. Both read to the
// frame's end, so that the verdict on a damaged file does not depend on the region, unless the seek
// index notes that the file is sound. Where an animation's frame does not reach, the canvas is
// transparent black, as in libwebp's own player and in Pillow.
#include <webp/decode.h>
#include <webp/demux.h>

#include <array>
#include <cstring>
#include <optional>
#include <utility>

#include "codecs/format.h"
#include "codecs/raster.h"
#include "codecs/webp/lossy_rows.h"

namespace feedline {
namespace {

constexpr ImageFormat kFormat = ImageFormat::kWebp;

Rect intersect(Rect a, Rect b) {
  const int top = std::max(a.top, b.top);
  const int left = std::max(a.left, b.left);
  return {top, left, std::min(a.top + a.height, b.top + b.height) - top,
          std::min(a.left + a.width, b.left + b.width) - left};
}

/// libwebp crops only at even places, and its chroma upsampler takes a crop's edge for the image's.
Rect with_margin(Rect region) {
  constexpr int kMargin = 2;
  const int above = kMargin + region.top % 2;
  const int before = kMargin + region.left % 2;
  return {region.top - above, region.left - before, above + region.height + kMargin,
          before + region.width + kMargin};
}

class WebpRaster final : public Raster {
 public:
  WebpRaster(Bytes file, IndexStore* indexes) : file_(file), indexes_(indexes) {
    if (file.size() - 8 < ByteReader{file, std::endian::little}.u32(4))
      refuse_truncated(kFormat, file);
    const WebPData data = {file.data(), file.size()};
    const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> chunks(WebPDemux(&data),
                                                                          WebPDemuxDelete);
    WebPIterator frame = {};
    if (!chunks || WebPDemuxGetFrame(chunks.get(), 1, &frame) == 0) {
      refuse_damaged(kFormat, "its chunks hold no valid frame");
    }
    frame_ = {frame.y_offset, frame.x_offset, frame.height, frame.width};
    coded_ = {frame.fragment.bytes, frame.fragment.size};  // It points into the file.
    WebPDemuxReleaseIterator(&frame);
    header_ = {.size = checked_image_size(WebPDemuxGetI(chunks.get(), WEBP_FF_CANVAS_HEIGHT),
                                          WebPDemuxGetI(chunks.get(), WEBP_FF_CANVAS_WIDTH)),
               .channels = 3};
    WebPBitstreamFeatures features = {};
    if (WebPGetFeatures(coded_.data(), coded_.size(), &features) == VP8_STATUS_OK) {
      header_.has_alpha = features.has_alpha != 0;
      header_.is_lossy = features.format == 1;
    }
  }

  void start(Rect region, Scratch<std::uint8_t>& scratch) override {
    if (fills_canvas() && has_at(coded_, 0, "VP8 ")) start_lossy(region, scratch);
    if (!lossy_) start_libwebp(region, scratch);
  }

  const std::uint8_t* next_row() override {
    if (lossy_) return lossy_->next_packed_row();
    if (gives_alpha_) keep_alpha(row_, width_, stored_bytes());
    return std::exchange(row_, row_ + stride_);
  }

  void read_planar_row(std::size_t width, Planes<std::uint8_t> row) override {
    if (lossy_) return lossy_->read_row(row);
    Raster::read_planar_row(width, row);
  }

 private:
  bool fills_canvas() const { return frame_ == View::whole(header_.size).window; }
  std::size_t stored_bytes() const { return gives_alpha_ ? 4 : 3; }

  void start_lossy(Rect region, Scratch<std::uint8_t>& scratch) {
    // The note is a byte of zero. It stays within 3% of the file, with what the store adds.
    constexpr std::size_t kLeastBytes = 34 * (1 + IndexStore::kOverheadBytes);
    std::array<std::uint8_t, 1> note = {};
    const bool keeps_note = indexes_ != nullptr && file_.size() >= kLeastBytes;
    const ContentKey key = keeps_note ? content_key(file_) : ContentKey{};
    const bool is_sound = keeps_note && indexes_->find(key, note);
    const Bytes content = slice(coded_, 8, ByteReader{coded_, std::endian::little}.u32(4));
    lossy_ = webp::LossyRows::open(content, region, is_sound, scratch);
    if (lossy_ && keeps_note && !is_sound) indexes_->insert(key, std::array<std::uint8_t, 1>{});
  }

  void start_libwebp(Rect region, Scratch<std::uint8_t>& scratch) {
    Rect kept = intersect(with_margin(region), View::whole(header_.size).window);
    kept.height = header_.size.height - kept.top;
    // Part of an animation's canvas may miss the frame.
    if (!fills_canvas()) kept = View::whole(header_.size).window;
    stride_ = kept.width * stored_bytes();
    const std::span pixels(scratch.take(stride_ * kept.height), stride_ * kept.height);
    const auto from = [&](Rect part) {
      return pixels.subspan((part.top - kept.top) * stride_ +
                            (part.left - kept.left) * stored_bytes());
    };
    const Rect drawn = intersect(kept, frame_);
    if (drawn != kept) std::memset(pixels.data(), 0, pixels.size());
    decode(drawn, from(drawn));
    row_ = from(region).data();
    width_ = region.width;
  }

  void decode(Rect part, std::span<std::uint8_t> into) const {
    WebPDecoderConfig config;
    if (WebPInitDecoderConfig(&config) == 0) throw Error("libwebp is of an incompatible version");
    config.options.use_cropping = 1;
    config.options.crop_top = part.top - frame_.top;
    config.options.crop_left = part.left - frame_.left;
    config.options.crop_height = part.height;
    config.options.crop_width = part.width;
    config.output.colorspace = gives_alpha_ ? MODE_RGBA : MODE_RGB;
    config.output.is_external_memory = 1;
    config.output.u.RGBA = {into.data(), static_cast<int>(stride_), into.size()};
    switch (WebPDecode(coded_.data(), coded_.size(), &config)) {
      case VP8_STATUS_OK: return;
      case VP8_STATUS_NOT_ENOUGH_DATA: refuse_damaged(kFormat, "its frame's data runs out");
      // Not even OUT_OF_MEMORY can be taken at its word: libwebp 1.5 gives it for damage too.
      default: refuse_damaged(kFormat, "its frame's data is invalid");
    }
  }

  Bytes file_;
  IndexStore* indexes_;
  Rect frame_;
  Bytes coded_;  // The frame's chunks, of which alpha comes first if there is any.
  std::optional<webp::LossyRows> lossy_;
  std::size_t stride_ = 0;
  int width_ = 0;
  std::uint8_t* row_ = nullptr;
};

}  // namespace

std::unique_ptr<Raster> open_webp(Bytes file, IndexStore* indexes) {
  return std::make_unique<WebpRaster>(file, indexes);
}

}  // namespace feedline
