// JPEG through libjpeg-turbo, with Pillow's settings (accurate IDCT, fancy upsampling), so that a
// region's pixels are those of Pillow's full decode. Rows above the region and columns beside it
// are only Huffman-decoded, and rows below it are never reached.
#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstring>

// jpeglib.h needs <cstdio> before it, and jerror.h needs jpeglib.h.
#include <jpeglib.h>

#include <jerror.h>

#include "codecs/codecs.h"

namespace feedline {
namespace {

constexpr int kStripRows = 16;

// The upsampler takes a crop's edge for the image's, which changes the outermost chroma sample,
// and falls back to replication for a crop of two samples. Three of them absorb both effects.
constexpr int kMarginSamples = 3;

bool has_end_marker(Bytes scans) {
  constexpr std::array<std::uint8_t, 2> kEndOfImage = {0xff, 0xd9};
  if (scans.size() < 2) return false;
  if (std::equal(kEndOfImage.begin(), kEndOfImage.end(), scans.end() - 2)) return true;
  return memmem(scans.data(), scans.size(), kEndOfImage.data(), kEndOfImage.size()) != nullptr;
}

/// As Pillow does it, which takes every CMYK JPEG to be stored inverted, the way Adobe's are.
void cmyk_to_rgb_in_place(std::uint8_t* pixels, int count) {
  for (std::ptrdiff_t pixel = 0; pixel < count; ++pixel) {
    const int white = pixels[pixel * 4 + 3];
    for (int channel = 0; channel < 3; ++channel) {
      pixels[pixel * 3 + channel] = (pixels[pixel * 4 + channel] * white + 127) / 255;
    }
  }
}

/// A decompressor whose errors arrive as DataError. One is made for each image: a reused one would
/// lend its tables to a file that has none, and the result would depend on what came before.
class Decompressor {
 public:
  explicit Decompressor(std::size_t file_bytes) : file_bytes_(file_bytes) {
    info.err = jpeg_std_error(&errors_);
    info.client_data = this;
    errors_.error_exit = escape;
    errors_.emit_message = on_message;
    run([&] { jpeg_create_decompress(&info); });
    progress_.progress_monitor = limit_scans;
    info.progress = &progress_;
  }
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  ~Decompressor() { jpeg_destroy_decompress(&info); }

  /// libjpeg leaves `calls` by longjmp, so it must hold nothing that has a destructor.
  template <typename Calls>
  void run(Calls calls) {
    if (setjmp(escape_) != 0) throw DataError(explain_error());
    calls();
  }

  std::string explain_truncation() const {
    return concat("the JPEG is truncated: its ", file_bytes_, " bytes end before the image does");
  }

  jpeg_decompress_struct info = {};

 private:
  static Decompressor& owner(j_common_ptr common) {
    return *static_cast<Decompressor*>(common->client_data);
  }

  [[noreturn]] static void escape(j_common_ptr common) { std::longjmp(owner(common).escape_, 1); }

  /// After these warnings libjpeg would go on with grey or guessed blocks.
  static void on_message(j_common_ptr common, int /*level*/) {
    switch (common->err->msg_code) {
      case JWRN_JPEG_EOF:
      case JWRN_HIT_MARKER:
      case JWRN_HUFF_BAD_CODE:
      case JWRN_ARITH_BAD_CODE:
      case JWRN_MUST_RESYNC: escape(common);
      default: break;
    }
  }

  static void limit_scans(j_common_ptr common) {
    if (owner(common).info.input_scan_number > kMaxJpegScans) escape(common);
  }

  std::string explain_error() {
    if (info.input_scan_number > kMaxJpegScans) {
      return concat("the JPEG is over the limit of ", kMaxJpegScans, " scans");
    }
    const int detail = errors_.msg_parm.i[0];
    switch (errors_.msg_code) {
      case JWRN_JPEG_EOF: return explain_truncation();
      case JERR_BAD_PRECISION: return concat("it is a ", detail, "-bit JPEG, which is not decoded");
      case JERR_SOF_UNSUPPORTED:
        return "it is a lossless or hierarchical JPEG, which is not decoded";
      case JERR_OUT_OF_MEMORY: return "there is not enough memory to decode it";
      default: break;
    }
    std::array<char, JMSG_LENGTH_MAX> message = {};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&info), message.data());
    return concat("the JPEG is damaged: ", message.data());
  }

  std::size_t file_bytes_;
  jpeg_error_mgr errors_ = {};
  jpeg_progress_mgr progress_ = {};
  std::jmp_buf escape_ = {};
};

class JpegReader final : public RowReader {
 public:
  JpegReader(Bytes file, Scratch<std::uint8_t>& scratch) : jpeg_(file.size()), scratch_(scratch) {
    jpeg_decompress_struct& info = jpeg_.info;
    jpeg_.run([&] {
      jpeg_mem_src(&info, file.data(), file.size());
      jpeg_read_header(&info, TRUE);
    });
    size_ = {static_cast<int>(info.image_height), static_cast<int>(info.image_width)};
    check_pixel_limit(size_);
    // What is left starts at the first scan, past any thumbnail and its end marker.
    if (!has_end_marker({info.src->next_input_byte, info.src->bytes_in_buffer})) {
      throw DataError(jpeg_.explain_truncation());
    }
    if (info.out_color_space != JCS_CMYK) info.out_color_space = JCS_RGB;
  }

  Size size() const override { return size_; }
  int channels() const override { return 3; }

  void start(Rect region) override {
    jpeg_decompress_struct& info = jpeg_.info;
    const bool upsampled = info.max_h_samp_factor > 1;
    const int margin = upsampled ? kMarginSamples * info.max_h_samp_factor : 0;
    JDIMENSION left = std::max(0, region.left - margin);
    JDIMENSION width = std::min(size_.width, region.left + region.width + margin) - left;
    jpeg_.run([&] {
      jpeg_start_decompress(&info);
      jpeg_crop_scanline(&info, &left, &width);  // It widens the crop to a block boundary.
      if (region.top > 0) jpeg_skip_scanlines(&info, region.top);
    });

    region_ = region;
    skipped_bytes_ = (region.left - left) * info.output_components;
    // Misaligned on purpose: libjpeg-turbo writes aligned rows past the cache, and we read them
    // next.
    const auto stride = round_up<std::size_t>(std::size_t{width} * info.output_components, 64);
    std::uint8_t* memory = scratch_.take(stride * kStripRows + 8) + 8;
    for (int row = 0; row < kStripRows; ++row) strip_.at(row) = memory + row * stride;
  }

  const std::uint8_t* next_row() override {
    if (next_ == filled_) fill_strip();
    std::uint8_t* row = strip_.at(next_++) + skipped_bytes_;
    if (jpeg_.info.out_color_space == JCS_CMYK) cmyk_to_rgb_in_place(row, region_.width);
    return row;
  }

 private:
  void fill_strip() {
    jpeg_decompress_struct& info = jpeg_.info;
    const JDIMENSION wanted =
        std::min<JDIMENSION>(kStripRows, region_.top + region_.height - info.output_scanline);
    next_ = 0;
    filled_ = 0;
    jpeg_.run([&] {
      while (filled_ < wanted) {
        filled_ += jpeg_read_scanlines(&info, strip_.data() + filled_, wanted - filled_);
      }
    });
  }

  Decompressor jpeg_;
  Scratch<std::uint8_t>& scratch_;
  Size size_;
  Rect region_;
  std::size_t skipped_bytes_ = 0;
  std::array<std::uint8_t*, kStripRows> strip_ = {};
  JDIMENSION next_ = 0;
  JDIMENSION filled_ = 0;
};

}  // namespace

std::unique_ptr<RowReader> open_jpeg(Bytes file, Scratch<std::uint8_t>& scratch) {
  return std::make_unique<JpegReader>(file, scratch);
}

}  // namespace feedline
