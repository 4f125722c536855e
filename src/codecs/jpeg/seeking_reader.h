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

/// Our own decoder: it jumps to a region through a seek index. Its pixels are libjpeg-turbo's, to
/// which it hands over whatever it has doubts about.
class SeekingReader final : public RowReader {
 public:
  /// `frame` came from `libjpeg`. With null `indexes`, it builds an index and drops it.
  SeekingReader(std::unique_ptr<LibjpegReader> libjpeg, const Frame& frame, SeekMemory& memory,
                IndexStore* indexes)
      : libjpeg_(std::move(libjpeg)), frame_(frame), memory_(memory), indexes_(indexes) {}

  Size size() const override { return libjpeg_->size(); }
  int channels() const override { return 3; }
  bool try_shrink(int factor) override;
  void start(Rect region) override;
  void read_row(Planes<std::uint8_t> row) override;

  /// Whether libjpeg-turbo has had to take over.
  bool gave_up() const { return decoder_ == nullptr; }

 private:
  bool decode_for_next_row();
  void give_up();

  std::unique_ptr<LibjpegReader> libjpeg_;
  Frame frame_;
  SeekMemory& memory_;
  IndexStore* indexes_;
  BlockDecoder* decoder_ = &memory_.decoder_for(frame_);
  std::span<ComponentRows> components_ = memory_.components_of(frame_);
  int shrink_ = 1;
  Rect rest_;  // Of the region.
  int next_mcu_row_ = 0;
};

}  // namespace feedline::jpeg
