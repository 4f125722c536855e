// What each thread of the normalising kernel does. It is plain C++, so tests run it on the host.
//
// A block takes a tile: a run of pixels of one image, in every channel. Its threads first bring
// the tile's planes into shared memory, and then write its values in the output's own order. So in
// either layout, neighbouring threads read and write neighbouring 16-byte vectors. Images whose
// pixel count is no multiple of 16 are not aligned for that, and go element by element.
#pragma once

#include <cstdint>

#include "core/levels.h"

#ifdef __CUDA_ARCH__
#define FEEDLINE_UNROLL _Pragma("unroll")
#else
#define FEEDLINE_UNROLL
#endif

namespace feedline::cuda {

struct FinishJob {
  const std::uint8_t* levels;  ///< (images, channels, pixels).
  void* values;                ///< The same, or (images, pixels, channels) if interleaved.
  std::int64_t images;
  int pixels;
  int channels;
  bool interleaved;
  LevelMap map;
};

inline constexpr int kVectorBytes = 16;
inline constexpr int kBlockThreads = 256;
inline constexpr int kTilePixels = kBlockThreads * kVectorBytes;

template <typename T, int kCount>
struct alignas(sizeof(T) * kCount) Vector {
  T lanes[kCount];
};

/// A block's shared memory.
struct alignas(kVectorBytes) TileLevels {
  std::uint8_t bytes[kMaxChannels * kTilePixels];
};

struct Tile {
  std::int64_t image_start;  ///< In elements.
  int first_pixel;
  int pixels;
};

FEEDLINE_ANY_DEVICE int tiles_per_image(const FinishJob& job) {
  return (job.pixels + kTilePixels - 1) / kTilePixels;
}

FEEDLINE_ANY_DEVICE Tile tile_of(const FinishJob& job, unsigned block) {
  const unsigned tiles = tiles_per_image(job);
  const int first = static_cast<int>(block % tiles) * kTilePixels;
  const int rest = job.pixels - first;
  return {std::int64_t{block / tiles} * job.channels * job.pixels, first,
          rest < kTilePixels ? rest : kTilePixels};
}

template <int kLanes>
FEEDLINE_ANY_DEVICE void load_planes(const FinishJob& job, Tile tile, int thread,
                                     TileLevels& shared) {
  using Levels = Vector<std::uint8_t, kLanes>;
  const std::uint8_t* start = job.levels + tile.image_start + tile.first_pixel;
  for (int pixel = thread * kLanes; pixel < tile.pixels; pixel += kBlockThreads * kLanes) {
    Levels loaded[kMaxChannels] = {};  // All loads first, so that they are in flight together.
    FEEDLINE_UNROLL
    for (int channel = 0; channel < kMaxChannels; ++channel) {
      if (channel >= job.channels) break;
      loaded[channel] =
          *reinterpret_cast<const Levels*>(start + std::int64_t{channel} * job.pixels + pixel);
    }
    FEEDLINE_UNROLL
    for (int channel = 0; channel < kMaxChannels; ++channel) {
      *reinterpret_cast<Levels*>(&shared.bytes[channel * kTilePixels + pixel]) = loaded[channel];
    }
  }
}

template <typename T, int kLanes>
FEEDLINE_ANY_DEVICE void store_planar(const FinishJob& job, Tile tile, int thread,
                                      const TileLevels& shared) {
  FEEDLINE_UNROLL
  for (int channel = 0; channel < kMaxChannels; ++channel) {
    if (channel >= job.channels) break;
    T* plane = static_cast<T*>(job.values) + tile.image_start + std::int64_t{channel} * job.pixels +
               tile.first_pixel;
    for (int pixel = thread * kLanes; pixel < tile.pixels; pixel += kBlockThreads * kLanes) {
      const auto levels = *reinterpret_cast<const Vector<std::uint8_t, kLanes>*>(
          &shared.bytes[channel * kTilePixels + pixel]);
      Vector<T, kLanes> values = {};
      FEEDLINE_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        values.lanes[lane] =
            convert_level<T>(levels.lanes[lane], job.map.offset[channel], job.map.scale[channel]);
      }
      *reinterpret_cast<Vector<T, kLanes>*>(plane + pixel) = values;
    }
  }
}

/// Indexing by a variable would move the array from registers to memory.
FEEDLINE_ANY_DEVICE float pick(const float (&three)[kMaxChannels], int channel) {
  if (channel == 0) return three[0];
  return channel == 1 ? three[1] : three[2];
}

template <typename T, int kLanes>
FEEDLINE_ANY_DEVICE void store_interleaved(const FinishJob& job, Tile tile, int thread,
                                           const TileLevels& shared) {
  T* output = static_cast<T*>(job.values) + tile.image_start + std::int64_t{tile.first_pixel} * 3;
  for (int element = thread * kLanes; element < tile.pixels * 3;
       element += kBlockThreads * kLanes) {
    Vector<T, kLanes> values = {};
    // Every third lane has the same channel, and the next pixel.
    FEEDLINE_UNROLL
    for (int phase = 0; phase < 3; ++phase) {
      const int channel = (element + phase) % 3;
      const int first = channel * kTilePixels + (element + phase) / 3;
      const float offset = pick(job.map.offset, channel);
      const float scale = pick(job.map.scale, channel);
      FEEDLINE_UNROLL
      for (int lane = phase; lane < kLanes; lane += 3) {
        values.lanes[lane] = convert_level<T>(shared.bytes[first + lane / 3], offset, scale);
      }
    }
    *reinterpret_cast<Vector<T, kLanes>*>(output + element) = values;
  }
}

/// Before the block's barrier.
FEEDLINE_ANY_DEVICE void load_tile(const FinishJob& job, Tile tile, int thread,
                                   TileLevels& shared) {
  if (job.pixels % kVectorBytes == 0) {
    load_planes<kVectorBytes>(job, tile, thread, shared);
  } else {
    load_planes<1>(job, tile, thread, shared);
  }
}

template <typename T, int kLanes>
FEEDLINE_ANY_DEVICE void store_in_layout(const FinishJob& job, Tile tile, int thread,
                                         const TileLevels& shared) {
  if (job.interleaved && job.channels == 3) {
    store_interleaved<T, kLanes>(job, tile, thread, shared);
  } else {
    store_planar<T, kLanes>(job, tile, thread, shared);
  }
}

/// After the block's barrier.
template <typename T>
FEEDLINE_ANY_DEVICE void store_tile(const FinishJob& job, Tile tile, int thread,
                                    const TileLevels& shared) {
  if (job.pixels % kVectorBytes == 0) {
    store_in_layout<T, kVectorBytes / sizeof(T)>(job, tile, thread, shared);
  } else {
    store_in_layout<T, 1>(job, tile, thread, shared);
  }
}

}  // namespace feedline::cuda
