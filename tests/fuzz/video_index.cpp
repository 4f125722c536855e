// Any bytes as a stored video index, and as the start of a container. An index that is accepted
// names only bytes of its file, and is stored again as it came.
#include "codecs/declared_size.h"
#include "codecs/video/index.h"
#include "feedline/error.h"
#include "fuzz/target.h"

std::vector<std::string> feedline::test::fuzz_seeds() {
  using namespace std::string_literals;
  VideoIndex index = {};
  index.track = {"h264", "\1extradata"};
  index.packets = {
      {0, 0, 40, 0, 1, 0}, {40, 2, 9, 2, 0, 0}, {0, 1, 3, 1, 0, 1}, {49, 3, 9, -1, 1, 0}};
  index.times = {0, 0.04, 0.08};
  index.copied = "abc";
  const std::vector<std::uint8_t> bytes = index.to_bytes();
  return {{bytes.begin(), bytes.end()},
          "\x1a\x45\xdf\xa3\x81?\x18\x53\x80\x67\1\0\0\0\0\0\0\2??"s,
          "RIFF\5\0\0\0AVI ??RIFF\4\0\0\0AVIX"s};
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  using feedline::test::require;
  const std::span bytes(data, size);
  const feedline::MediaFile file(std::as_bytes(bytes));
  if (const auto index = feedline::VideoIndex::from_bytes(bytes, file.size())) {
    require(std::ranges::equal(index->to_bytes(), bytes), "it is stored as it came");
    feedline::PacketReader packets(file, *index);
    for (std::int32_t frame = 0; frame < std::ssize(index->times); ++frame) {
      const std::int32_t packet = index->packet_of_frame[frame];
      const std::int32_t key = index->key_packet(frame, packet);
      require(key >= 0 && key <= packet, "decoding starts before the frame");
      const std::span<const std::byte> read = packets.read(packet, packet);
      require(std::vector(read.begin(), read.end()).size() == index->packets[packet].size,
              "a packet is whole");
    }
  }
  feedline::check_declared_size(file);
  return 0;
} catch (const feedline::DataError&) {
  return 0;
}
