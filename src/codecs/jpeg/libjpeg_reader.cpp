#include "codecs/jpeg/libjpeg_reader.h"

#include <algorithm>
#include <cstring>

#include "codecs/format.h"
#include "codecs/jpeg/bitstream.h"

namespace feedline::jpeg {
namespace {

// libjpeg does not smooth chroma of two samples or fewer, which this rules out at any scale.
constexpr int kLeastSmoothedWidth = 33;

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

/// libjpeg leaves the checks of a component's tables for later, so they may be missing.
template <typename Table, std::size_t kCount>
const Table* table_at(Table* const (&tables)[kCount], int number) {
  return number >= 0 && number < static_cast<int>(kCount) ? tables[number] : nullptr;
}

/// False for a lossless JPEG, whose header libjpeg-turbo 3 accepts.
bool has_dct(const jpeg_decompress_struct& info) {
#if JPEG_LIB_VERSION >= 70
  return info.min_DCT_h_scaled_size == kBlockSide;
#else
  return info.min_DCT_scaled_size == kBlockSide;
#endif
}

HuffmanSpec describe_table(const JHUFF_TBL* table) {
  return table == nullptr ? HuffmanSpec()
                          : HuffmanSpec{Bytes(table->bits).subspan(1), table->huffval};
}

std::optional<Component> describe_component(const jpeg_decompress_struct& info, int index) {
  const jpeg_component_info& component = info.comp_info[index];
  const JQUANT_TBL* quantizers = table_at(info.quant_tbl_ptrs, component.quant_tbl_no);
  const bool is_ready = info.progressive_mode != FALSE ||
                        (info.cur_comp_info[index] == &component &&
                         table_at(info.dc_huff_tbl_ptrs, component.dc_tbl_no) != nullptr &&
                         table_at(info.ac_huff_tbl_ptrs, component.ac_tbl_no) != nullptr);
  if (quantizers == nullptr || !is_ready) return std::nullopt;
  return Component{.id = component.component_id,
                   .blocks = {component.v_samp_factor, component.h_samp_factor},
                   .quantizers = quantizers->quantval,
                   .dc_table = component.dc_tbl_no,
                   .ac_table = component.ac_tbl_no};
}

}  // namespace

LibjpegReader::LibjpegReader(Bytes file, Scratch<std::uint8_t>& scratch)
    : file_(file), jpeg_(file), scratch_(scratch) {
  jpeg_decompress_struct& info = jpeg_.info;
  jpeg_.run([&] {
    jpeg_mem_src(&info, file.data(), file.size());
    jpeg_read_header(&info, TRUE);
  });
  size_ = {static_cast<int>(info.image_height), static_cast<int>(info.image_width)};
  check_pixel_limit(size_);
  // What is left starts at the first scan, past any thumbnail and its end marker.
  if (!has_end_marker({info.src->next_input_byte, info.src->bytes_in_buffer})) {
    refuse_truncated(ImageFormat::kJpeg, file);
  }
  if (info.out_color_space != JCS_CMYK) info.out_color_space = JCS_RGB;
}

bool LibjpegReader::try_shrink(int factor) {
  jpeg_decompress_struct& info = jpeg_.info;
  // Before version 3, libjpeg-turbo reads uninitialised memory if it crops these while scaling.
  if (info.max_h_samp_factor > 2 || info.max_v_samp_factor > 2) return false;
  info.scale_num = 1;
  info.scale_denom = factor;
  size_ = {divide_up(size_.height, factor), divide_up(size_.width, factor)};
  return true;
}

std::optional<Frame> LibjpegReader::common_frame() const {
  const jpeg_decompress_struct& info = jpeg_.info;
  const bool is_progressive = info.progressive_mode != FALSE;
  const bool is_one_scan = info.Ss == 0 && info.Se == kBlockLength - 1 && info.Ah == 0 &&
                           info.Al == 0 && info.comps_in_scan == info.num_components;
  const bool known_coding = has_dct(info) && info.arith_code == FALSE && info.data_precision == 8;
  const bool known_colors =
      info.jpeg_color_space == JCS_YCbCr || info.jpeg_color_space == JCS_GRAYSCALE;
  if (!known_coding || !known_colors || !(is_progressive || is_one_scan) ||
      file_.size() > Bitstream::kMostBytes) {
    return std::nullopt;
  }

  const std::size_t data_start = file_.size() - info.src->bytes_in_buffer;
  const std::size_t scan_header_bytes = 8 + 2 * info.comps_in_scan;
  Frame frame = {.file = file_,
                 .size = size_,
                 .is_progressive = is_progressive,
                 .components = info.num_components,
                 .restart_interval = static_cast<int>(info.restart_interval),
                 .scan_start = data_start - scan_header_bytes,
                 .data_start = data_start};
  std::ranges::transform(info.dc_huff_tbl_ptrs, frame.tables.dc.begin(), describe_table);
  std::ranges::transform(info.ac_huff_tbl_ptrs, frame.tables.ac.begin(), describe_table);
  for (int index = 0; index < frame.components; ++index) {
    const std::optional<Component> component = describe_component(info, index);
    if (!component || (index > 0 && component->blocks != Size(1))) return std::nullopt;
    frame.component.at(index) = *component;
  }
  if (frame.components == 1) frame.component[0].blocks = 1;  // Whatever its factors say.
  const Size luma = frame.luma_blocks();
  const bool subsampled =
      size_.width >= kLeastSmoothedWidth && (luma == Size(1, 2) || luma == Size(2, 2));
  if (luma != Size(1) && !subsampled) return std::nullopt;
  return frame;
}

void LibjpegReader::start_packed(Rect region) {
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
  // Misaligned on purpose: libjpeg-turbo writes aligned rows past the cache, and we read them next.
  const auto stride = round_up<std::size_t>(std::size_t{width} * info.output_components, 64);
  std::uint8_t* memory = scratch_.take(stride * kStripRows + 8) + 8;
  for (int row = 0; row < kStripRows; ++row) strip_.at(row) = memory + row * stride;
}

const std::uint8_t* LibjpegReader::next_packed_row() {
  if (next_ == filled_) fill_strip();
  std::uint8_t* row = strip_.at(next_++) + skipped_bytes_;
  if (jpeg_.info.out_color_space == JCS_CMYK) cmyk_to_rgb_in_place(row, region_.width);
  return row;
}

void LibjpegReader::fill_strip() {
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

}  // namespace feedline::jpeg
