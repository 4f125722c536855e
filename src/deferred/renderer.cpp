#include <vector>

#include "codecs/codecs.h"
#include "codecs/format.h"
#include "codecs/jpeg/libjpeg_reader.h"
#include "codecs/png/chunks.h"
#include "codecs/png/pillow.h"
#include "deferred/result_writer.h"
#include "deferred/step_runner.h"
#include "feedline/detail/deferred.h"
#include "feedline/detail/mutex.h"
#include "io/disk_index.h"

namespace feedline::detail {
namespace {

/// What one call works in.
struct RenderMemory {
  DecodeMemory decoding;
  StepRunner runner;
  ResultWriter writer;
};

Bytes as_levels(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
}

/// Of 8-bit grey or RGB, not animated, and with nothing after its pixels for a library to read.
std::optional<PlainFile> inspect_png(Bytes file) {
  constexpr std::size_t kDepthAt = 8;
  constexpr std::size_t kColorTypeAt = 9;
  int channels = 0;
  bool has_begun = false;
  bool is_plain = true;
  const bool is_whole = visit_png_chunks(file, [&](std::string_view type, Bytes content) {
    if (type == "IHDR" && content.size() > kColorTypeAt && content[kDepthAt] == 8) {
      if (content[kColorTypeAt] == 0) channels = 1;
      if (content[kColorTypeAt] == 2) channels = 3;
    }
    is_plain &= type != "acTL" && (type == "IDAT" || !has_begun);
    has_begun |= type == "IDAT";
  });
  if (!is_whole || !is_plain || channels == 0) return std::nullopt;
  png::check_as_pillow(file);
  return PlainFile{open_png(file)->header().size, channels, exif_orientation(file), false};
}

/// Of one that our decoder has walked, now or when it made its seek index.
std::optional<PlainFile> inspect_jpeg(Bytes file, DecodeMemory& memory, IndexStore& indexes) {
  const jpeg::LibjpegReader header(file, memory.rows);
  const std::optional<jpeg::Frame> frame = header.common_frame();
  if (!frame || !memory.seek.decoder_for(*frame).is_sound(*frame, indexes)) return std::nullopt;
  return PlainFile{frame->size, frame->components, exif_orientation(file), true};
}

}  // namespace

struct DeferredRenderer::State {
  /// The memory is dropped if `work` throws.
  template <typename Work>
  void with_memory(Work work) {
    std::unique_ptr<RenderMemory> memory;
    if (const MutexLock lock(mutex); !idle.empty()) {
      memory = std::move(idle.back());
      idle.pop_back();
    }
    if (!memory) memory = std::make_unique<RenderMemory>();
    work(*memory);
    memory->decoding.release_if_large();
    memory->runner.release_if_large();
    memory->writer.release_if_large();
    const MutexLock lock(mutex);
    idle.push_back(std::move(memory));
  }

  ForkableIndex indexes;
  Mutex mutex;
  std::vector<std::unique_ptr<RenderMemory>> idle GUARDED_BY(mutex);
};

DeferredRenderer::DeferredRenderer() : state_(std::make_shared<State>()) {}

std::optional<PlainFile> DeferredRenderer::inspect(std::span<const std::byte> file) const {
  const Bytes bytes = as_levels(file);
  std::optional<PlainFile> found;
  try {
    if (detect_format(bytes) == ImageFormat::kPng) return inspect_png(bytes);
    if (detect_format(bytes) != ImageFormat::kJpeg) return std::nullopt;
    state_->with_memory([&](RenderMemory& memory) {
      found = inspect_jpeg(bytes, memory.decoding, state_->indexes);
    });
  } catch (const DataError&) {
    return std::nullopt;
  }
  return found;
}

void DeferredRenderer::render(const Source& source, std::span<const ImageStep* const> steps,
                              const Destination& to) const {
  state_->with_memory([&](RenderMemory& memory) {
    std::unique_ptr<RowReader> reader;
    if (const auto* pixels = std::get_if<Pixels>(&source)) {
      reader = std::make_unique<MemoryReader>(pixels->data, pixels->size, pixels->channels);
    } else {
      const Bytes file = as_levels(std::get<std::span<const std::byte>>(source));
      reader = open_image(file, memory.decoding, &state_->indexes);
    }
    memory.runner.open(*reader);
    for (const ImageStep* step : steps) memory.runner.run(*step);
    memory.writer.write(memory.runner, to);
  });
}

}  // namespace feedline::detail
