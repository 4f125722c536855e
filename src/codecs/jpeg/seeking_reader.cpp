#include "codecs/jpeg/seeking_reader.h"

#include "codecs/jpeg/color.h"

namespace feedline::jpeg {

bool SeekingReader::try_shrink(int factor) {
  if (!libjpeg_->try_shrink(factor)) return false;
  shrink_ = factor;
  return true;
}

void SeekingReader::start(Rect region) {
  for (int component = 0; component < frame_.components; ++component) {
    memory_.components[component].plan(frame_, component, shrink_, region);
  }
  // Chroma reaches at least as far as luma.
  const Rect mcus = components().back().mcus();
  for (ComponentRows& component : components()) component.start(mcus.left);
  memory_.band.start(frame_, memory_.scan, mcus);
  rest_ = region;
  next_mcu_row_ = mcus.top;
}

void SeekingReader::read_row(Planes<std::uint8_t> row) {
  if (!gave_up_ && !decode_for_next_row()) {
    gave_up_ = true;
    libjpeg_->start(rest_);
  }
  if (gave_up_) return libjpeg_->read_row(row);

  std::array<const std::int16_t*, kMaxComponents> lines = {};
  for (int component = 0; component < frame_.components; ++component) {
    lines[component] = memory_.components[component].line(rest_.top);
  }
  convert_to_rgb(lines[0], lines[1], lines[2], rest_.width, row);
  ++rest_.top;
  --rest_.height;
}

bool SeekingReader::decode_for_next_row() {
  for (const int last = components().back().last_mcu_row_for(rest_.top); next_mcu_row_ <= last;
       ++next_mcu_row_) {
    const Block* blocks = memory_.band.next_row();
    if (blocks == nullptr) return false;
    for (ComponentRows& component : components()) component.add_mcu_row(next_mcu_row_, blocks);
  }
  return true;
}

}  // namespace feedline::jpeg
