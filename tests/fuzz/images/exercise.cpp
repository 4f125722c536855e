#include "fuzz/images/exercise.h"

#include <algorithm>
#include <optional>

#include "codecs/format.h"
#include "codecs/jpeg/seeking_reader.h"
#include "codecs/mask.h"
#include "feedline/limits.h"
#include "fuzz/target.h"
#include "jpeg/checks.h"

namespace feedline::test {
namespace {

constexpr std::size_t kDirtyBytes = std::size_t{1} << 15U;

std::optional<Image> try_to_read(Bytes file, std::optional<Rect> region, std::uint8_t dirt) {
  static DecodeMemory memory;
  std::fill_n(memory.rows.take(kDirtyBytes), kDirtyBytes, dirt);
  try {
    const std::unique_ptr<RowReader> reader = open_image(file, memory);
    return read_region(*reader, region.value_or(View::whole(reader->size()).window));
  } catch (const DataError&) {
    return std::nullopt;
  }
}

std::optional<Size> try_as_mask(Bytes file) {
  static DecodeMemory memory;
  static Value mask;
  try {
    decode_mask(file, {}, memory, mask);
    return Size(static_cast<int>(mask.shape()[0]), static_cast<int>(mask.shape()[1]));
  } catch (const DataError&) {
    return std::nullopt;
  }
}

}  // namespace

void exercise_image(Bytes file) {
  // The host's libraries decode these, and may be missing. The target heif covers what we parse.
  const ImageFormat format = detect_format(file);
  if (format == ImageFormat::kAvif || format == ImageFormat::kHeic || format == ImageFormat::kJxl) {
    return;
  }
  set_limits({.max_pixels = 1 << 15, .max_sample_bytes = 1 << 20, .max_jpeg_scans = 50});
  const std::optional<Size> mask_size = try_as_mask(file);
  const std::optional<Image> whole = try_to_read(file, std::nullopt, 0x55);
  if (!whole) return;
  require(mask_size.value_or(whole->size) == whole->size, "a mask has its image's size");
  require(try_to_read(file, std::nullopt, 0xaa) == whole, "every pixel is written");

  // libjpeg guesses what a progressive file's scans leave out from the blocks around, and libtiff's
  // decoders keep state from strip to strip. Damaged files of those two may differ in a crop.
  Rng rng(content_key(file).low);
  const Rect region = random_region(whole->size, rng);
  const std::optional<Image> part = try_to_read(file, region, 0x33);
  if (format == ImageFormat::kJpeg || format == ImageFormat::kTiff) return;
  require(part == crop(*whole, region), "a crop is a part of the whole");
}

std::vector<std::string> checked_images(std::vector<std::string> seeds) {
  for (std::size_t at = 0; at < seeds.size(); ++at) {
    const Bytes file = as_bytes(seeds[at]);
    require(try_to_read(file, std::nullopt, 0) || try_as_mask(file),
            concat("seed ", at, " decodes"));
  }
  return seeds;
}

}  // namespace feedline::test
