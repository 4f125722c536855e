#include "jpeg/checks.h"

#include <algorithm>
#include <array>

#include "core/text.h"

namespace feedline::test {
namespace {

// Damage to a header can ask for any size, and a comparison should stay quick.
constexpr int kMostPixels = 1 << 18;

int pick(Rng& rng, int low, int high) {
  return static_cast<int>(rng.integer(low, high));
}

std::pair<int, int> random_span(int length, Rng& rng) {
  const int first = rng.chance(0.2) ? 0 : pick(rng, 0, length - 1);
  if (rng.chance(0.2)) return {first, length - first};
  return {first, pick(rng, 1, rng.chance(0.2) ? std::min(3, length - first) : length - first)};
}

/// The DC first, and then the bands and their refinements in any order that is allowed.
std::vector<synthetic::JpegScan> random_progression(int components, Rng& rng) {
  std::vector<synthetic::JpegScan> scans;
  for (int component = 0; component < components; ++component) {
    if (scans.empty() || rng.chance(0.3))
      scans.push_back({.components = {}, .low_bit = pick(rng, 0, 2)});
    scans.back().components.push_back(component);
  }
  std::vector<synthetic::JpegScan> due;
  const auto add_refinement = [&](synthetic::JpegScan scan) {
    scan.refines = true;
    if (scan.low_bit-- > 0) due.push_back(scan);
  };
  for (const synthetic::JpegScan& scan : scans) add_refinement(scan);
  for (int component = 0; component < components; ++component) {
    for (int first = 1; first < 64; first = due.back().last + 1) {
      due.push_back(
          {{component}, first, rng.chance(0.5) ? 63 : pick(rng, first, 63), pick(rng, 0, 3)});
    }
  }
  while (!due.empty()) {
    const auto next = due.begin() + pick(rng, 0, static_cast<int>(due.size()) - 1);
    scans.push_back(*next);
    due.erase(next);
    add_refinement(scans.back());
  }
  return scans;
}

/// The pixels, or the error.
std::pair<Image, std::string> try_region(RowReader& reader, int shrink, std::uint64_t seed) {
  try {
    if (shrink > 1) reader.try_shrink(shrink);
    Rng rng(seed);
    return {read_region(reader, random_region(reader.size(), rng)), ""};
  } catch (const DataError& error) {
    return {{}, error.what()};
  }
}

}  // namespace

bool MemoryIndex::find(ContentKey key, std::span<std::uint8_t> bytes) {
  const auto entry = entries.find(key.low);
  if (entry == entries.end() || entry->second.size() != bytes.size()) return false;
  std::copy(entry->second.begin(), entry->second.end(), bytes.begin());
  ++hits;
  return true;
}

void MemoryIndex::insert(ContentKey key, std::span<const std::uint8_t> bytes) {
  entries[key.low].assign(bytes.begin(), bytes.end());
}

bool ForgedIndex::find(ContentKey /*key*/, std::span<std::uint8_t> bytes) {
  for (std::size_t at = 0; at < bytes.size(); ++at) bytes[at] = pattern_[at % pattern_.size()];
  return true;
}

Image decode_whole(Bytes file, int shrink) {
  jpeg_error_mgr errors = {};
  jpeg_decompress_struct info = {};
  info.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&info);
  jpeg_mem_src(&info, file.data(), file.size());
  jpeg_read_header(&info, TRUE);
  if (info.out_color_space != JCS_CMYK) info.out_color_space = JCS_RGB;
  info.scale_denom = shrink;
  jpeg_start_decompress(&info);
  Image image = {{static_cast<int>(info.output_height), static_cast<int>(info.output_width)},
                 info.output_components,
                 {}};
  const std::size_t row_bytes = std::size_t{info.output_width} * image.channels;
  image.pixels.resize(row_bytes * info.output_height);
  while (info.output_scanline < info.output_height) {
    std::uint8_t* row = &image.pixels[row_bytes * info.output_scanline];
    jpeg_read_scanlines(&info, &row, 1);
  }
  jpeg_destroy_decompress(&info);
  return image;
}

Image crop(const Image& image, Rect region) {
  Image part = {region.size(), image.channels, {}};
  for (std::ptrdiff_t row = region.top; row < region.top + region.height; ++row) {
    const auto first =
        image.pixels.begin() + (row * image.size.width + region.left) * image.channels;
    part.pixels.insert(part.pixels.end(), first,
                       first + std::ptrdiff_t{region.width} * image.channels);
  }
  return part;
}

Image read_region(RowReader& reader, Rect region) {
  const std::size_t row_bytes = std::size_t{3} * region.width;
  Image image = {region.size(), 3, std::vector<std::uint8_t>(row_bytes * region.height)};
  std::vector<std::uint8_t> lines(row_bytes + 3 * kLineSlack);
  const Planes<std::uint8_t> planes = {lines.data(), std::ssize(lines) / 3, 3};
  reader.start(region);
  for (int row = 0; row < region.height; ++row) {
    reader.read_row(planes);
    merge_pixels(planes, region.width, &image.pixels[row * row_bytes]);
  }
  return image;
}

Rect random_region(Size size, Rng& rng) {
  const auto [top, height] = random_span(size.height, rng);
  const auto [left, width] = random_span(size.width, rng);
  return {top, left, height, width};
}

std::string random_jpeg(Rng& rng, int longest_side) {
  constexpr std::array<Size, 3> kSamplings = {{{1, 1}, {1, 2}, {2, 2}}};
  synthetic::JpegOptions options;
  options.quality = rng.chance(0.2) ? 100 : pick(rng, 5, 99);
  options.grey = rng.chance(0.15);
  options.luma_sampling = kSamplings.at(pick(rng, 0, 2));
  options.optimize_tables = rng.chance(0.5);
  options.restart_interval = rng.chance(0.3) ? pick(rng, 1, 20) : 0;
  options.progressive = rng.chance(0.4);
  if (options.progressive && rng.chance(0.6)) {
    options.scans = random_progression(options.grey ? 1 : 3, rng);
  }

  const int height = pick(rng, 1, longest_side);
  Image image = synthetic::make_photo(
      {height, pick(rng, options.luma_sampling.width > 1 ? 33 : 1, longest_side)}, rng.bits());
  const int content = pick(rng, 0, 4);
  for (std::uint8_t& level : image.pixels) {
    if (content == 0) level = rng.bits();
    if (content == 1) level = level < 128 ? 0 : 255;
  }
  return encode_jpeg(image, options);
}

std::string with_trailer(std::string_view file, Rng& rng) {
  return std::string(file).append(rng.integer(3000, 30000), '\0');
}

std::unique_ptr<jpeg::SeekingReader> open_seeking(Bytes file, DecodeMemory& memory,
                                                  IndexStore* indexes) {
  auto libjpeg = std::make_unique<jpeg::LibjpegReader>(file, memory.rows);
  const std::optional<jpeg::Frame> frame = libjpeg->common_frame();
  if (!frame) return nullptr;
  return std::make_unique<jpeg::SeekingReader>(std::move(libjpeg), *frame, memory.seek, indexes);
}

Comparison compare_decoders(Bytes file, std::uint64_t seed) {
  static DecodeMemory memory;
  Rng rng(seed);
  const std::string longer = with_trailer(as_text(file), rng);
  if (rng.chance(0.7)) file = as_bytes(longer);
  const int shrink = rng.chance(0.3) ? 2 << pick(rng, 0, 2) : 1;
  MemoryIndex index;
  Comparison result;
  do {
    std::optional<jpeg::LibjpegReader> theirs;
    try {
      theirs.emplace(file, memory.rows);
    } catch (const DataError&) {
      return {false, true, {}};  // Both go through this same reading of the header.
    }
    if (std::int64_t{theirs->size().height} * theirs->size().width > kMostPixels) return {};
    const std::uint64_t region_seed = rng.bits();
    const auto [expected, expected_error] = try_region(*theirs, shrink, region_seed);
    result.is_bad = !expected_error.empty();

    const auto ours = open_seeking(file, memory, &index);
    if (!ours) return result;
    const auto [got, error] = try_region(*ours, shrink, region_seed);
    result.ours_took_it = !ours->gave_up();
    if (got != expected) result.difference = "the pixels differ";
    if (error != expected_error) {
      result.difference = concat("libjpeg says \"", expected_error, "\", and we \"", error, "\"");
    }
  } while (!result.difference && !index.entries.empty() && index.hits == 0);
  return result;
}

}  // namespace feedline::test
