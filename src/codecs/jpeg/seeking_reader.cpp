#include "codecs/jpeg/seeking_reader.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "codecs/jpeg/color.h"
#include "codecs/jpeg/idct.h"

namespace feedline::jpeg {
namespace {

bool prepare_to_seek(Bytes file, const Frame& frame, SeekMemory& memory, IndexStore& indexes) {
  const std::optional<int> spacing = SeekIndex::spacing_for(frame, file.size());
  SeekableScan& scan = memory.scan;
  if (!spacing || !scan.codebook.build(frame) || !scan.stream.load(frame)) return false;
  scan.index.reset(frame, *spacing);

  std::vector<std::uint8_t>& bytes = memory.index_bytes;
  bytes.resize(scan.index.byte_count());
  const ContentKey key = content_key(file);
  if (indexes.find(key, bytes) && scan.index.parse(bytes, scan.stream)) return true;
  if (!scan.index.build(frame, scan.codebook, scan.stream)) return false;
  if (scan.index.serialize(bytes)) indexes.insert(key, bytes);
  return true;
}

}  // namespace

ContentKey content_key(Bytes file) {
  const XXH128_hash_t hash = XXH3_128bits(file.data(), file.size());
  return {hash.low64, hash.high64};
}

std::unique_ptr<RowReader> open_reader(Bytes file, Scratch<std::uint8_t>& rows, SeekMemory& memory,
                                       IndexStore* indexes) {
  auto libjpeg = std::make_unique<LibjpegReader>(file, rows);
  if (indexes == nullptr || !has_vector_kernels()) return libjpeg;
  const std::optional<Frame> frame = libjpeg->common_frame();
  if (!frame || !prepare_to_seek(file, *frame, memory, *indexes)) return libjpeg;
  return std::make_unique<SeekingReader>(std::move(libjpeg), *frame, memory);
}

bool has_stored_index(Bytes file, const Frame& frame, SeekMemory& memory, IndexStore& indexes) {
  const std::optional<int> spacing = SeekIndex::spacing_for(frame, file.size());
  if (!spacing) return false;
  memory.scan.index.reset(frame, *spacing);
  memory.index_bytes.resize(memory.scan.index.byte_count());
  return indexes.find(content_key(file), memory.index_bytes);
}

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
