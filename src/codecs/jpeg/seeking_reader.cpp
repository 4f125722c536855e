#include "codecs/jpeg/seeking_reader.h"

#include "codecs/jpeg/color.h"
#include "codecs/jpeg/idct.h"

namespace feedline::jpeg {
namespace {

// libjpeg-turbo has decoded a smaller file by the time that our tables are built.
constexpr std::size_t kLeastBytes = 4096;

}  // namespace

std::unique_ptr<RowReader> open_reader(Bytes file, Scratch<std::uint8_t>& rows, SeekMemory& memory,
                                       IndexStore* indexes) {
  auto libjpeg = std::make_unique<LibjpegReader>(file, rows);
  if (file.size() < kLeastBytes || !has_vector_kernels()) return libjpeg;
  const std::optional<Frame> frame = libjpeg->common_frame();
  if (!frame) return libjpeg;
  return std::make_unique<SeekingReader>(std::move(libjpeg), *frame, memory, indexes);
}

bool SeekingReader::try_shrink(int factor) {
  if (!libjpeg_->try_shrink(factor)) return false;
  shrink_ = factor;
  return true;
}

void SeekingReader::start(Rect region) {
  for (int component = 0; component < frame_.components; ++component) {
    components_[component].plan(frame_, component, shrink_, region);
  }
  // Chroma reaches at least as far as luma.
  const Rect mcus = components_.back().mcus();
  for (ComponentRows& component : components_) component.start(mcus.left);
  rest_ = region;
  next_mcu_row_ = mcus.top;
  if (!decoder_->start(frame_, mcus, indexes_)) give_up();
}

void SeekingReader::read_row(Planes<std::uint8_t> row) {
  if (!gave_up() && !decode_for_next_row()) give_up();
  if (gave_up()) return libjpeg_->read_row(row);

  std::array<const std::int16_t*, kMaxComponents> lines = {};
  for (int component = 0; component < frame_.components; ++component) {
    lines[component] = components_[component].line(rest_.top);
  }
  convert_to_rgb(lines[0], lines[1], lines[2], rest_.width, row);
  ++rest_.top;
  --rest_.height;
}

bool SeekingReader::decode_for_next_row() {
  for (const int last = components_.back().last_mcu_row_for(rest_.top); next_mcu_row_ <= last;
       ++next_mcu_row_) {
    const Block* blocks = decoder_->next_row();
    if (blocks == nullptr) return false;
    for (ComponentRows& component : components_) {
      if (!component.add_mcu_row(next_mcu_row_, blocks)) return false;
    }
  }
  return true;
}

void SeekingReader::give_up() {
  decoder_ = nullptr;
  libjpeg_->start(rest_);
}

}  // namespace feedline::jpeg
