// Chooses between our decoder and libjpeg-turbo. The latter always reads the header, so the two
// cannot disagree on what a file means, nor on whether its header is valid.
#include "codecs/codecs.h"
#include "codecs/jpeg/content_key.h"
#include "codecs/jpeg/idct.h"
#include "codecs/jpeg/seeking_reader.h"

namespace feedline {
namespace jpeg {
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
}  // namespace jpeg

std::unique_ptr<RowReader> open_jpeg(Bytes file, DecodeMemory& memory, IndexStore* indexes) {
  auto libjpeg = std::make_unique<jpeg::LibjpegReader>(file, memory.rows);
  if (indexes == nullptr || !jpeg::has_vector_kernels()) return libjpeg;
  const std::optional<jpeg::Frame> frame = libjpeg->common_frame();
  if (!frame || !jpeg::prepare_to_seek(file, *frame, memory.seek, *indexes)) return libjpeg;
  return std::make_unique<jpeg::SeekingReader>(std::move(libjpeg), *frame, memory.seek);
}

}  // namespace feedline
