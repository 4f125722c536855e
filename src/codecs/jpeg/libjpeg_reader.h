#pragma once

#include <array>
#include <optional>

#include "codecs/jpeg/decompressor.h"
#include "codecs/jpeg/frame.h"
#include "core/scratch.h"
#include "kernels/packed_reader.h"

namespace feedline::jpeg {

/// Any JPEG, through libjpeg-turbo with Pillow's settings (accurate IDCT, fancy upsampling), so
/// that a region's pixels are those of Pillow's full decode. Rows above the region and columns
/// beside it are only Huffman-decoded, and rows below it are never reached.
class LibjpegReader final : public PackedReader {
 public:
  /// Reads the header. Borrows both arguments.
  LibjpegReader(Bytes file, Scratch<std::uint8_t>& scratch);

  Size size() const override { return size_; }
  int channels() const override { return 3; }
  bool try_shrink(int factor) override;
  void start_packed(Rect region) override;
  const std::uint8_t* next_packed_row() override;

  /// Before start(): the header, if it is of the kind that a Frame can describe.
  std::optional<Frame> common_frame() const;

 private:
  static constexpr int kStripRows = 16;

  void fill_strip();

  Bytes file_;
  Decompressor jpeg_;
  Scratch<std::uint8_t>& scratch_;
  Size size_;
  Rect region_;
  std::size_t skipped_bytes_ = 0;
  std::array<std::uint8_t*, kStripRows> strip_ = {};
  JDIMENSION next_ = 0;
  JDIMENSION filled_ = 0;
};

}  // namespace feedline::jpeg
