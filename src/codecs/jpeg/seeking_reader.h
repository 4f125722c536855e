#pragma once

#include <memory>

#include "codecs/jpeg/libjpeg_reader.h"
#include "codecs/jpeg/seek_memory.h"
#include "core/index_store.h"

namespace feedline::jpeg {

/// Chooses between our decoder and libjpeg-turbo. The latter always reads the header, so the two
/// cannot disagree on what a file means, nor on whether its header is valid.
std::unique_ptr<RowReader> open_reader(Bytes file, Scratch<std::uint8_t>& rows, SeekMemory& memory,
                                       IndexStore* indexes);

/// If so, the whole scan has been walked and found sound. It costs far less than opening the file.
bool has_stored_index(Bytes file, const Frame& frame, SeekMemory& memory, IndexStore& indexes);

/// The key of a file's seek index, which is its 128-bit XXH3.
ContentKey content_key(Bytes file);

/// Our own decoder: it jumps to a region through a seek index. Its pixels are libjpeg-turbo's.
class SeekingReader final : public RowReader {
 public:
  /// `memory.scan` is loaded and indexed for `frame`, which came from `libjpeg`.
  SeekingReader(std::unique_ptr<LibjpegReader> libjpeg, const Frame& frame, SeekMemory& memory)
      : libjpeg_(std::move(libjpeg)), frame_(frame), memory_(memory) {}

  Size size() const override { return libjpeg_->size(); }
  int channels() const override { return 3; }
  bool try_shrink(int factor) override;
  void start(Rect region) override;
  void read_row(Planes<std::uint8_t> row) override;

  /// Whether libjpeg-turbo has had to take over. It does only if the index is not this file's.
  bool gave_up() const { return gave_up_; }

 private:
  std::span<ComponentRows> components() {
    return std::span(memory_.components).first(frame_.components);
  }
  bool decode_for_next_row();

  std::unique_ptr<LibjpegReader> libjpeg_;
  Frame frame_;
  SeekMemory& memory_;
  int shrink_ = 1;
  Rect rest_;  // Of the region.
  int next_mcu_row_ = 0;
  bool gave_up_ = false;
};

}  // namespace feedline::jpeg
