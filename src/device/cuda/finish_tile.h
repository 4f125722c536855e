// What each thread of the normalising kernel does. It is plain C++, so tests run it on the host.
//
// A block takes a tile: a run of pixels of one image, in every channel. Its threads first bring
// the tile's planes into shared memory, and then write its values in the output's own order. So in
// either layout, neighbouring threads read and write neighbouring 16-byte vectors. Images whose
// pixel count is no multiple of 16 are not aligned for that, and go element by element.
//
// Erasing and mixing have a kernel of their own, with kEdits set, so that the plain one pays
// nothing for them. For a mix, a block also brings in the same tile of its image's partner.
#pragma once

#include <cstdint>

#include "core/edits.h"
#include "core/levels.h"

#ifdef __CUDA_ARCH__
#define FEEDLINE_UNROLL _Pragma("unroll")
#else
#define FEEDLINE_UNROLL
#endif

// For code that unrolling would otherwise copy a hundred times.
#ifdef __CUDACC__
#define FEEDLINE_OUT_OF_LINE __host__ __device__ __noinline__
#else
#define FEEDLINE_OUT_OF_LINE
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
  Edits edits = {};
  int views = 1;  ///< Images in a row of the batch. Only edits need this, and the width.
  int width = 0;
};

inline constexpr int kVectorBytes = 16;
inline constexpr int kBlockThreads = 256;
inline constexpr int kTilePixels = kBlockThreads * kVectorBytes;

template <typename T, int kCount>
struct alignas(sizeof(T) * kCount) Vector {
  T lanes[kCount];
};

struct alignas(kVectorBytes) TileLevels {
  std::uint8_t bytes[kMaxChannels * kTilePixels];
};

/// A block's shared memory: its own tile, and with edits its partner's.
template <bool kEdits>
struct SharedTiles {
  TileLevels tiles[kEdits ? 2 : 1];
};

struct Image {
  std::int64_t start;  ///< In elements.
  const PlainPatch* patches;
  int patch_count;
};

struct Tile {
  Image own;
  Image partner;
  int first_pixel;
  int pixels;
};

FEEDLINE_ANY_DEVICE bool mixes(const FinishJob& job) {
  return job.edits.mix.kind != PlainMix::Kind::kNone;
}

/// Those that have levels and patches.
FEEDLINE_ANY_DEVICE std::int64_t stored_images(const FinishJob& job) {
  return job.images + (job.edits.has_extra_row ? job.views : 0);
}

FEEDLINE_ANY_DEVICE int tiles_per_image(const FinishJob& job) {
  return (job.pixels + kTilePixels - 1) / kTilePixels;
}

template <bool kEdits>
FEEDLINE_ANY_DEVICE Image image_at(const FinishJob& job, std::int64_t index) {
  Image image = {index * job.channels * job.pixels, nullptr, 0};
  if constexpr (kEdits) {
    const int most = job.edits.patches_per_image;
    image.patches = job.edits.patches + index * most;
    while (image.patch_count < most && image.patches[image.patch_count].area.width > 0) {
      ++image.patch_count;
    }
  }
  return image;
}

template <bool kEdits>
FEEDLINE_ANY_DEVICE Tile tile_of(const FinishJob& job, unsigned block) {
  const unsigned tiles = tiles_per_image(job);
  const std::int64_t own = block / tiles;
  const std::int64_t partner = (own < job.views ? own + stored_images(job) : own) - job.views;
  const int first = static_cast<int>(block % tiles) * kTilePixels;
  const int rest = job.pixels - first;
  return {image_at<kEdits>(job, own), image_at<kEdits>(job, partner), first,
          rest < kTilePixels ? rest : kTilePixels};
}

template <int kLanes>
FEEDLINE_ANY_DEVICE void load_planes(const FinishJob& job, const Tile& tile, const Image& image,
                                     int thread, TileLevels& shared) {
  using Levels = Vector<std::uint8_t, kLanes>;
  const std::uint8_t* start = job.levels + image.start + tile.first_pixel;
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

/// `value`, unless one of `count` patches covers it. The last one wins.
template <typename T>
FEEDLINE_OUT_OF_LINE T under_patches(T value, const PlainPatch* patches, int count, int channel,
                                     int pixel, int width) {
  while (count-- > 0) {
    if (contains(patches[count].area, pixel / width, pixel % width)) {
      return patch_value<T>(patches[count], channel, pixel);
    }
  }
  return value;
}

template <typename T>
FEEDLINE_ANY_DEVICE T erased(T value, const Image& image, int channel, int pixel, int width) {
  if (image.patch_count == 0) return value;
  return under_patches(value, image.patches, image.patch_count, channel, pixel, width);
}

/// The delivered element for `level`, which is that of the tile's pixel `place` in `channel`.
template <typename T, bool kEdits>
FEEDLINE_ANY_DEVICE T finished(const FinishJob& job, const Tile& tile,
                               const SharedTiles<kEdits>& shared, std::uint8_t level, int channel,
                               int place) {
  const float offset = pick(job.map.offset, channel);
  const float scale = pick(job.map.scale, channel);
  if constexpr (kEdits) {
    const int pixel = tile.first_pixel + place;
    const T own =
        erased(convert_level<T>(level, offset, scale), tile.own, channel, pixel, job.width);
    const PlainMix& mix = job.edits.mix;
    const bool blends = mix.kind == PlainMix::Kind::kBlend;
    if (!blends && !(mixes(job) && contains(mix.box, pixel / job.width, pixel % job.width))) {
      return own;
    }
    const std::uint8_t other = shared.tiles[1].bytes[channel * kTilePixels + place];
    const T partner =
        erased(convert_level<T>(other, offset, scale), tile.partner, channel, pixel, job.width);
    return blends ? blend(own, partner, mix.own_share) : partner;
  } else {
    return convert_level<T>(level, offset, scale);
  }
}

template <typename T, int kLanes, bool kEdits>
FEEDLINE_ANY_DEVICE void store_planar(const FinishJob& job, const Tile& tile, int thread,
                                      const SharedTiles<kEdits>& shared) {
  FEEDLINE_UNROLL
  for (int channel = 0; channel < kMaxChannels; ++channel) {
    if (channel >= job.channels) break;
    T* plane = static_cast<T*>(job.values) + tile.own.start + std::int64_t{channel} * job.pixels +
               tile.first_pixel;
    for (int pixel = thread * kLanes; pixel < tile.pixels; pixel += kBlockThreads * kLanes) {
      const auto levels = *reinterpret_cast<const Vector<std::uint8_t, kLanes>*>(
          &shared.tiles[0].bytes[channel * kTilePixels + pixel]);
      Vector<T, kLanes> values = {};
      FEEDLINE_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        values.lanes[lane] =
            finished<T>(job, tile, shared, levels.lanes[lane], channel, pixel + lane);
      }
      *reinterpret_cast<Vector<T, kLanes>*>(plane + pixel) = values;
    }
  }
}

template <typename T, int kLanes, bool kEdits>
FEEDLINE_ANY_DEVICE void store_interleaved(const FinishJob& job, const Tile& tile, int thread,
                                           const SharedTiles<kEdits>& shared) {
  T* output = static_cast<T*>(job.values) + tile.own.start + std::int64_t{tile.first_pixel} * 3;
  for (int element = thread * kLanes; element < tile.pixels * 3;
       element += kBlockThreads * kLanes) {
    Vector<T, kLanes> values = {};
    // Every third lane has the same channel, and the next pixel.
    FEEDLINE_UNROLL
    for (int phase = 0; phase < 3; ++phase) {
      const int channel = (element + phase) % 3;
      FEEDLINE_UNROLL
      for (int lane = phase; lane < kLanes; lane += 3) {
        const int pixel = (element + phase) / 3 + lane / 3;
        const std::uint8_t level = shared.tiles[0].bytes[channel * kTilePixels + pixel];
        values.lanes[lane] = finished<T>(job, tile, shared, level, channel, pixel);
      }
    }
    *reinterpret_cast<Vector<T, kLanes>*>(output + element) = values;
  }
}

FEEDLINE_ANY_DEVICE void load_image(const FinishJob& job, const Tile& tile, const Image& image,
                                    int thread, TileLevels& shared) {
  if (job.pixels % kVectorBytes == 0) {
    load_planes<kVectorBytes>(job, tile, image, thread, shared);
  } else {
    load_planes<1>(job, tile, image, thread, shared);
  }
}

/// Before the block's barrier.
template <bool kEdits>
FEEDLINE_ANY_DEVICE void load_tile(const FinishJob& job, const Tile& tile, int thread,
                                   SharedTiles<kEdits>& shared) {
  load_image(job, tile, tile.own, thread, shared.tiles[0]);
  if constexpr (kEdits) {
    if (mixes(job)) load_image(job, tile, tile.partner, thread, shared.tiles[1]);
  }
}

template <typename T, int kLanes, bool kEdits>
FEEDLINE_ANY_DEVICE void store_in_layout(const FinishJob& job, const Tile& tile, int thread,
                                         const SharedTiles<kEdits>& shared) {
  if (job.interleaved && job.channels == 3) {
    store_interleaved<T, kLanes>(job, tile, thread, shared);
  } else {
    store_planar<T, kLanes>(job, tile, thread, shared);
  }
}

/// After the block's barrier.
template <typename T, bool kEdits>
FEEDLINE_ANY_DEVICE void store_tile(const FinishJob& job, const Tile& tile, int thread,
                                    const SharedTiles<kEdits>& shared) {
  if (job.pixels % kVectorBytes == 0) {
    // Edits take many registers and much code for each lane.
    store_in_layout<T, kEdits ? 4 : kVectorBytes / sizeof(T)>(job, tile, thread, shared);
  } else {
    store_in_layout<T, 1>(job, tile, thread, shared);
  }
}

}  // namespace feedline::cuda
