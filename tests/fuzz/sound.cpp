// Any bytes as a sound, to the parsers that are ours: a DataError, or samples, of which a window is
// a part of the whole.
#include <algorithm>

#include "codecs/audio/containers.h"
#include "codecs/audio/flac.h"
#include "codecs/audio/mp3.h"
#include "feedline/error.h"
#include "fuzz/target.h"

namespace {

using namespace std::string_literals;

class BitWriter {
 public:
  void put(std::uint64_t number, unsigned bits) {
    while (bits-- > 0) {
      if (count_ % 8 == 0) bytes.push_back(0);
      bytes.back() = static_cast<char>(bytes.back() | (number >> bits & 1U) << (7 - count_++ % 8));
    }
  }

  /// Ends the last byte, and adds the CRC of all.
  void put_checksum(unsigned polynomial, unsigned bits) {
    unsigned sum = 0;
    for (const unsigned char byte : bytes) {
      sum ^= static_cast<unsigned>(byte) << (bits - 8);
      for (int bit = 0; bit < 8; ++bit)
        sum = sum << 1U ^ ((sum >> (bits - 1)) != 0 ? polynomial : 0);
    }
    count_ = 0;
    put(sum, bits);
  }

  std::string bytes;

 private:
  unsigned count_ = 0;
};

constexpr unsigned kBlock = 16;

/// `type` is the format's: constant, verbatim, or a fixed or a linear predictor with its order.
void put_channel(BitWriter& frame, unsigned type, unsigned width) {
  const unsigned order = type >= 32 ? type - 31 : type - 8;
  frame.put(type << 1U, 8);
  for (unsigned n = 0; n < (type == 0 ? 1 : std::min(order, kBlock)); ++n) frame.put(n + 5, width);
  if (type < 8) return;
  if (type >= 32) frame.put(5U << 5U | 4U, 9);
  for (unsigned n = 0; type >= 32 && n < order; ++n) frame.put(n + 1, 6);
  frame.put(3, 10);
  for (unsigned n = order; n < kBlock; ++n) frame.put(8 + n % 8, 4 + n % 3);
}

std::string flac_file(unsigned coding, bool states_length) {
  const std::vector<unsigned> types = {0, 1, 8, 10, 12, 32, 39, 45, 9, 33};
  const unsigned channels = coding == 0 ? 1 : 2;
  BitWriter head;
  head.put(0x80000022U, 32);
  head.put(kBlock << 16U | kBlock, 32);
  head.put(0, 48);
  head.put(8000U << 8U | (channels - 1) << 5U | 15U, 28);
  head.put(states_length ? kBlock * types.size() : 0, 36);
  std::string file = "fLaC" + head.bytes + std::string(16, '\0');
  for (unsigned number = 0; number < types.size(); ++number) {
    BitWriter frame;
    frame.put(0xfff86000U | coding << 4U, 32);
    frame.put(number << 8U | (kBlock - 1), 16);
    frame.put_checksum(0x107, 8);
    for (unsigned channel = 0; channel < channels; ++channel) {
      put_channel(frame, types[number], coding >= 8 && channel == (coding == 9 ? 0 : 1) ? 17 : 16);
    }
    frame.put_checksum(0x18005, 16);
    file += frame.bytes;
  }
  return file;
}

std::vector<float> flac_samples(const feedline::FileCursor& file, std::int64_t start,
                                std::int64_t first, std::int64_t count) {
  const auto decoder = feedline::open_flac(file, start);
  std::vector<float> planes(count * decoder->info().channels);
  decoder->read(first, count, planes.data());
  planes.resize(count);
  return planes;
}

}  // namespace

std::vector<std::string> feedline::test::fuzz_seeds() {
  const std::string mp3_frame = "\xff\xf3\x18\xc4"s + std::string(32, '\0');
  const auto ogg_page = [](char flags) {
    return "OggS\0"s + flags + std::string(20, '\1') + "\1\x08OpusHead";
  };
  std::vector<std::string> seeds = {
      flac_file(0, true),
      flac_file(8, true),
      flac_file(9, false),
      flac_file(10, true) + "TAG",
      "ID3\3\0\0\0\0\0\2ab"s + mp3_frame + mp3_frame + mp3_frame + mp3_frame,
      "RIFF\0\0\0\0WAVELIST\1\0\0\0a\0data\4\0\0\0abcd"s,
      "RF64\0\0\0\0WAVEds64\x10\0\0\0"s + std::string(16, '\0') + "data\xff\xff\xff\xff",
      "FORM\0\0\0\0AIFFSSND\0\0\0\2ab"s,
      ".snd\0\0\0\x0c\0\0\0\2ab"s,
      "NIST_1A\n 70\nsample_count -i 1\nchannel_count -i 1\nsample_n_bytes -i 2\nend_head",
      ogg_page(2) + ogg_page(0) + ogg_page(4)};
  for (const std::string& seed : std::span(seeds).first(4)) {
    const FileCursor file{MediaFile(std::as_bytes(std::span(seed)))};
    require(flac_samples(file, 0, 0, 160).front() != 0, "a seed is a whole file");
  }
  return seeds;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  using feedline::test::require;
  feedline::FileCursor file(feedline::MediaFile(std::as_bytes(std::span(data, size))));
  const std::int64_t start = feedline::skip_id3_tags(file);
  require(feedline::find_mp3_frames(file, start).value_or(0) <= file.size(), "a frame is inside");
  if (const auto container = feedline::examine_container(file, start)) {
    require(container->placeholder.value_or(0) + 4 <= file.size(), "a placeholder is inside");
  }
  if (file.at(start, 4) != "fLaC") return 0;
  const auto decoder = feedline::open_flac(file, start);
  if (!decoder || decoder->info().length < 1 || decoder->info().length > 1 << 20) return 0;
  const std::int64_t length = decoder->info().length;
  const std::vector<float> whole = flac_samples(file, start, 0, length);
  const std::int64_t first = length * 2 / 3;
  require(std::ranges::equal(flac_samples(file, start, first, length - first),
                             std::span(whole).subspan(first)),
          "a window is a part of the whole");
  return 0;
} catch (const feedline::DataError&) {
  return 0;
}
