// A GIF's first frame, through giflib. As in Pillow, the canvas grows to hold the frame, and where
// the frame does not reach, it has the transparent index, or else index 0.
#include <gif_lib.h>

#include <array>
#include <cstring>
#include <optional>
#include <utility>

#include "codecs/format.h"
#include "codecs/raster.h"

namespace feedline {
namespace {

constexpr ImageFormat kFormat = ImageFormat::kGif;

struct Pass {
  int first_line;
  int step;
};
constexpr std::array<Pass, 4> kInterlaced = {{{0, 8}, {4, 8}, {2, 4}, {1, 2}}};
constexpr std::array<Pass, 1> kInOrder = {{{0, 1}}};

class GifRaster final : public Raster {
 public:
  explicit GifRaster(Bytes file) : file_(file) {
    int error = 0;
    gif_.reset(DGifOpen(this, read, &error));
    if (!gif_) refuse(error);
    const std::optional<std::uint8_t> transparent = skip_to_frame();
    if (DGifGetImageDesc(gif_.get()) == GIF_ERROR) refuse(gif_->Error);
    end_of_blocks(at_);

    const GifImageDesc& frame = gif_->Image;
    if (frame.Width == 0 || frame.Height == 0) refuse_damaged(kFormat, "its first frame is empty");
    header_.size = checked_image_size(std::max(gif_->SHeight, frame.Top + frame.Height),
                                      std::max(gif_->SWidth, frame.Left + frame.Width));
    background_ = transparent.value_or(0);
    const ColorMapObject* map = frame.ColorMap != nullptr ? frame.ColorMap : gif_->SColorMap;
    if (map == nullptr) return;  // The indices are then greys.
    for (const GifColorType& color : std::span(map->Colors, map->ColorCount)) {
      header_.palette.push_back({color.Red, color.Green, color.Blue});
    }
    header_.palette.resize(std::max(map->ColorCount, background_ + 1));  // It needs no colour.
  }

  void start(Rect region, Scratch<std::uint8_t>& scratch) override {
    const GifImageDesc& frame = gif_->Image;
    const std::size_t stride = header_.size.width;
    std::uint8_t* rows = scratch.take(stride * (region.height + 1));
    std::uint8_t* discarded = rows + stride * region.height;
    std::memset(rows, background_, stride * region.height);
    row_ = rows + region.left;

    const int first_wanted = region.top - frame.Top;
    const int lines =
        frame.Interlace ? frame.Height : std::min(frame.Height, first_wanted + region.height);
    for (const Pass pass : frame.Interlace ? std::span<const Pass>(kInterlaced) : kInOrder) {
      for (int line = pass.first_line; line < lines; line += pass.step) {
        const int y = line - first_wanted;
        std::uint8_t* into = y >= 0 && y < region.height ? rows + y * stride : discarded;
        if (DGifGetLine(gif_.get(), into + frame.Left, frame.Width) == GIF_ERROR) {
          refuse(gif_->Error);
        }
      }
    }
  }

  const std::uint8_t* next_row() override { return std::exchange(row_, row_ + header_.size.width); }

 private:
  struct Close {
    void operator()(GifFileType* gif) const { DGifCloseFile(gif, nullptr); }
  };

  static int read(GifFileType* gif, GifByteType* into, int count) {
    auto& self = *static_cast<GifRaster*>(gif->UserData);
    const Bytes bytes = slice(self.file_, self.at_, count);
    std::copy(bytes.begin(), bytes.end(), into);
    self.at_ += count;
    return static_cast<int>(bytes.size());
  }

  [[noreturn]] void refuse(int error) const {
    if (at_ > file_.size()) refuse_truncated(kFormat, file_);
    const char* message = GifErrorString(error);
    refuse_damaged(kFormat, message != nullptr ? message : "its header is invalid");
  }

  /// Data comes in blocks that each start with their length, up to an empty one.
  std::size_t end_of_blocks(std::size_t at) const {
    while (at < file_.size() && file_[at] != 0) at += 1 + file_[at];
    if (at >= file_.size()) refuse_truncated(kFormat, file_);
    return at + 1;
  }

  /// Returns the frame's transparent index. Unlike giflib, it bears with stray bytes on the way.
  std::optional<std::uint8_t> skip_to_frame() {
    std::optional<std::uint8_t> transparent;
    while (at_ < file_.size()) {
      const std::uint8_t introducer = file_[at_++];
      if (introducer == ',') return transparent;
      if (introducer == ';') refuse_damaged(kFormat, "it has no frame");
      if (introducer != '!') continue;
      const ByteReader extension = {slice(file_, at_), std::endian::little};
      if (extension.u8(0) == GRAPHICS_EXT_FUNC_CODE && extension.u8(2) % 2 == 1) {
        transparent = extension.u8(5);
      }
      at_ = end_of_blocks(at_ + 1);
    }
    refuse_truncated(kFormat, file_);
  }

  Bytes file_;
  std::size_t at_ = 0;
  std::unique_ptr<GifFileType, Close> gif_;
  std::uint8_t background_ = 0;
  const std::uint8_t* row_ = nullptr;
};

}  // namespace

std::unique_ptr<Raster> open_gif(Bytes file) {
  return std::make_unique<GifRaster>(file);
}

}  // namespace feedline
