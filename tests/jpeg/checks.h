// What the JPEG tests and the fuzzers share.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codecs/codecs.h"
#include "codecs/jpeg/seeking_reader.h"
#include "feedline/random.h"
#include "synthetic/jpeg_writer.h"

namespace feedline::test {

using synthetic::Image;

inline Bytes as_bytes(std::string_view file) {
  return {reinterpret_cast<const std::uint8_t*>(file.data()), file.size()};
}

class MemoryIndex final : public IndexStore {
 public:
  bool find(ContentKey key, std::span<std::uint8_t> bytes) override;
  void insert(ContentKey key, std::span<const std::uint8_t> bytes) override;

  std::map<std::uint64_t, std::vector<std::uint8_t>> entries;
  int hits = 0;
};

/// Answers every search with the same bytes, repeated.
class ForgedIndex final : public IndexStore {
 public:
  explicit ForgedIndex(Bytes pattern) : pattern_(pattern) {}
  bool find(ContentKey key, std::span<std::uint8_t> bytes) override;
  void insert(ContentKey /*key*/, std::span<const std::uint8_t> /*bytes*/) override {}

 private:
  Bytes pattern_;
};

/// The slow, obviously right twin: plain libjpeg on the whole of a sound file, and then a crop.
Image decode_whole(Bytes file, int shrink = 1);
Image crop(const Image& image, Rect region);

Image read_region(RowReader& reader, Rect region);

/// Regions that touch the edges, and thin ones, are much likelier than by chance.
Rect random_region(Size size, Rng& rng);

/// A photograph, noise or hard edges, under any of the encodings that our decoder takes.
std::string random_jpeg(Rng& rng, int longest_side);

/// With zeros after its end. A longer file has room for an index, and for a closer one.
std::string with_trailer(std::string_view file, Rng& rng);

/// Our decoder, however small the file. Null if the header is not of its kind.
std::unique_ptr<jpeg::SeekingReader> open_seeking(Bytes file, DecodeMemory& memory,
                                                  IndexStore* indexes);

/// Decodes regions of any bytes with libjpeg-turbo and with our decoder, as chosen by `seed`: first
/// with no index, and then with the one that this left. Returns what differs, in pixels or in
/// whether the file is bad.
struct Comparison {
  bool ours_took_it = false;
  bool is_bad = false;
  std::optional<std::string> difference;
};
Comparison compare_decoders(Bytes file, std::uint64_t seed);

}  // namespace feedline::test
