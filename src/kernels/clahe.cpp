// Each tile gets a table from its histogram, and each pixel blends the tables of the four tiles
// whose centres are around it. The first channel is the one that is equalized.
#include "kernels/clahe.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "kernels/lab.h"
#include "kernels/mirror.h"

namespace feedline {
namespace {

using TileCounts = std::array<std::int64_t, 256>;
using TileTable = std::array<std::uint8_t, 256>;

/// For a number from 0 to 255. Floats near 2^23 are whole, so the sum rounds it, with ties to even.
std::uint8_t nearest_level(float value) {
  return static_cast<std::uint8_t>(static_cast<int>(value + 0x1p23F));
}

/// If either side leaves a remainder, OpenCV extends both, even one that leaves none.
Size tile_size(Size image, Size tiles) {
  const int extra = image.height % tiles.height == 0 && image.width % tiles.width == 0 ? 0 : 1;
  return {image.height / tiles.height + extra, image.width / tiles.width + extra};
}

/// Where the tile reaches past the image, that is mirrored.
TileCounts count_tile(Pixels pixels, Rect tile) {
  TileCounts counts = {};
  const int end = tile.left + tile.width;
  for (int row = tile.top; row < tile.top + tile.height; ++row) {
    const std::uint8_t* line = pixels.data + mirrored(row, pixels.size.height) * pixels.row_bytes();
    int column = tile.left;
    for (; column < std::min(end, pixels.size.width); ++column) {
      ++counts[line[column * pixels.channels]];
    }
    for (; column < end; ++column) {
      ++counts[line[mirrored(column, pixels.size.width) * pixels.channels]];
    }
  }
  return counts;
}

TileTable clipped_table(TileCounts counts, std::int64_t area, double clip_limit) {
  const auto most = std::max<std::int64_t>(
      1, static_cast<std::int64_t>(clip_limit * static_cast<double>(area) / 256));
  std::int64_t excess = 0;
  for (std::int64_t& count : counts) {
    excess += std::max<std::int64_t>(0, count - most);
    count = std::min(count, most);
  }
  // All bins share the excess, and evenly spaced ones get the remainder.
  const std::int64_t remainder = excess % 256;
  for (std::int64_t i = 0; i < remainder; ++i) ++counts[i * (256 / remainder)];
  TileTable table;
  const float scale = 255.0F / static_cast<float>(area);
  std::int64_t sum = 0;
  for (int level = 0; level < 256; ++level) {
    sum += counts[level] + excess / 256;
    table[level] = nearest_level(static_cast<float>(sum) * scale);
  }
  return table;
}

/// The tiles on either side of a row or a column.
struct TilePair {
  int first, second;
  float first_share, second_share;
};

TilePair tiles_around(int position, int tile_length, int tiles) {
  const float place = static_cast<float>(position) * (1 / static_cast<float>(tile_length)) - 0.5F;
  const auto first = static_cast<int>(std::floor(place));
  const float share = place - static_cast<float>(first);
  return {std::clamp(first, 0, tiles - 1), std::min(first + 1, tiles - 1), 1 - share, share};
}

void equalize_first_channel(Pixels pixels, Size tiles, double clip_limit) {
  const auto [height, width] = tile_size(pixels.size, tiles);
  std::vector<TileTable> tables;
  for (int down = 0; down < tiles.height; ++down) {
    for (int across = 0; across < tiles.width; ++across) {
      const TileCounts counts = count_tile(pixels, {down * height, across * width, height, width});
      tables.push_back(clipped_table(counts, std::int64_t{height} * width, clip_limit));
    }
  }

  std::vector<TilePair> columns(pixels.size.width);
  for (int x = 0; x < pixels.size.width; ++x) columns[x] = tiles_around(x, width, tiles.width);
  std::uint8_t* level = pixels.data;
  for (int row = 0; row < pixels.size.height; ++row) {
    const TilePair rows = tiles_around(row, height, tiles.height);
    const TileTable* above = &tables[rows.first * tiles.width];
    const TileTable* below = &tables[rows.second * tiles.width];
    for (const TilePair& column : columns) {
      const auto along = [&](const TileTable* line) {
        return static_cast<float>(line[column.first][*level]) * column.first_share +
               static_cast<float>(line[column.second][*level]) * column.second_share;
      };
      *level = nearest_level(along(above) * rows.first_share + along(below) * rows.second_share);
      level += pixels.channels;
    }
  }
}

}  // namespace

void equalize_locally(Pixels pixels, Size tiles, double clip_limit) {
  if (pixels.channels == 3) rgb_to_lab(pixels);
  equalize_first_channel(pixels, tiles, clip_limit);
  if (pixels.channels == 3) lab_to_rgb(pixels);
}

}  // namespace feedline
