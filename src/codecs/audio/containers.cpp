#include "codecs/audio/containers.h"

#include <algorithm>
#include <charconv>
#include <string>
#include <utility>

#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

using namespace std::string_view_literals;

void expect_data(std::uint64_t promised, std::int64_t present) {
  present = std::max<std::int64_t>(present, 0);
  if (promised <= static_cast<std::uint64_t>(present)) return;
  throw DataError(
      concat("it is cut short: it has ", present, " of its ", promised, " bytes of sound"));
}

/// Programs that cannot go back to the header write the largest size that they can think of.
bool is_endless(std::uint64_t size) {
  return (size >= 0x7fff0000U && size <= 0x80000000U) || size >= 0xffff0000U;
}

/// Returns the offset of a chunk's size, which its content follows.
std::int64_t find_chunk(FileCursor& file, std::int64_t start, std::string_view name, bool is_big) {
  constexpr int kMostChunks = 1000;
  std::int64_t offset = start + 12;
  for (int count = 0; count < kMostChunks; ++count) {
    const std::string_view chunk = file.at(offset, 8);
    if (chunk.size() < 8) break;
    if (chunk.starts_with(name)) return offset + 4;
    const auto size = (is_big ? big_endian_number : little_endian_number)(chunk.substr(4));
    offset += 8 + static_cast<std::int64_t>(size);
    // A chunk of odd size is padded with a zero, which some programs forget.
    if (size % 2 == 1 && file.at(offset, 1) <= " "sv) ++offset;
  }
  throw DataError("it is cut short or damaged before its first sample");
}

SoundContainer examine_wav(FileCursor& file, std::int64_t start, std::string_view magic) {
  const bool is_big = magic == "RIFX";
  const auto number_at = [&](std::int64_t offset, int bytes) {
    return (is_big ? big_endian_number : little_endian_number)(file.at(offset, bytes));
  };
  const std::int64_t at = find_chunk(file, start, "data", is_big);
  const std::int64_t present = file.size() - at - 4;
  if (magic == "RF64") {
    expect_data(number_at(find_chunk(file, start, "ds64", false) + 12, 8), present);
    return {"WAV", start};
  }
  const std::uint64_t size = number_at(at, 4);
  const bool is_closed = std::cmp_equal(number_at(start + 4, 4), file.size() - start - 8);
  const bool is_open = size == 0 || (is_endless(size) && std::cmp_greater(size, present));
  if (is_open && !is_big && (size > 0 || !is_closed)) return {"WAV", start, at};
  expect_data(size, present);
  return {"WAV", start};
}

void examine_sphere(FileCursor& file, std::int64_t start) {
  const std::string header(file.at(start, 4096));
  const auto number_after = [&](std::string_view words) -> std::uint64_t {
    const std::size_t at = header.find(words);
    if (at >= header.find("end_head")) return 0;
    const std::size_t digits = header.find_first_not_of(' ', at + words.size());
    std::uint32_t number = 0;
    std::from_chars(&header[std::min(digits, header.size())], &header[header.size()], number);
    return number;
  };
  if (header.find("embedded-") < header.find("end_head")) {
    throw DataError("it is a compressed SPHERE file, which is not read. Convert it with sph2pipe");
  }
  const std::uint64_t bytes =
      std::max(number_after("sample_n_bytes -i"), number_after("sample_n_bytes -s1"));
  expect_data(number_after("sample_count -i") * number_after("channel_count -i") * bytes,
              file.size() - start - static_cast<std::int64_t>(number_after("NIST_1A\n")));
}

std::optional<SoundContainer> examine_ogg(FileCursor& file, std::int64_t start) {
  constexpr std::size_t kHeaderBytes = 27;
  constexpr std::int64_t kLargestPage = 1 << 16;
  constexpr std::string_view kMagic = "OggS\0"sv;
  const std::string first(file.at(start, kHeaderBytes + 9));
  if (first.size() < kHeaderBytes + 9) return std::nullopt;
  const std::string_view codec = std::string_view(first).substr(kHeaderBytes + 1);
  if (!codec.starts_with("\1vorbis") && codec != "OpusHead") return std::nullopt;

  const std::string_view tail =
      file.at(std::max(start, file.size() - 3 * kLargestPage), 3 * kLargestPage);
  std::size_t at = tail.rfind(kMagic);
  const std::string_view last = tail.substr(std::min(at, tail.size()));
  std::size_t size = kHeaderBytes;
  if (last.size() >= size) {
    const auto segments = static_cast<unsigned char>(last[kHeaderBytes - 1]);
    size += segments;
    for (const unsigned char bytes : last.substr(kHeaderBytes, segments)) size += bytes;
  }
  constexpr unsigned kEndsStream = 4;
  if (last.size() < size || (static_cast<unsigned char>(last[5]) & kEndsStream) == 0) {
    throw DataError("it is cut short: its last page is missing");
  }
  if (last.substr(14, 4) != first.substr(14, 4)) {
    throw DataError("it joins several Ogg streams, which is not read. Split it, or convert it");
  }
  // A page states how many samples there are up to its end, or -1 if no packet ends in it.
  const auto samples_by = [&](std::size_t page) {
    return static_cast<std::int64_t>(little_endian_number(tail.substr(page + 6, 8)));
  };
  const std::int64_t all = std::max<std::int64_t>(samples_by(at), 0);
  std::int64_t before = -1;
  while (before < 0 && at > 0 && (at = tail.rfind(kMagic, at - 1)) < tail.size()) {
    before = samples_by(at);
  }
  return SoundContainer{.format = codec == "OpusHead" ? "Opus" : "Vorbis",
                        .start = start,
                        .last_page_samples = all - std::clamp<std::int64_t>(before, 0, all)};
}

}  // namespace

std::int64_t skip_id3_tags(FileCursor& file) {
  constexpr std::size_t kHeaderBytes = 10;
  constexpr unsigned kHasFooter = 0x10;
  std::size_t offset = 0;
  for (;;) {
    const std::string_view tag = file.at(static_cast<std::int64_t>(offset), kHeaderBytes);
    if (tag.size() < kHeaderBytes || !tag.starts_with("ID3")) break;
    std::size_t size = 0;
    for (const unsigned char digit : tag.substr(6)) size = size << 7U | (digit & 0x7fU);
    offset +=
        size + kHeaderBytes * ((static_cast<unsigned char>(tag[5]) & kHasFooter) != 0 ? 2 : 1);
  }
  return static_cast<std::int64_t>(offset);
}

std::optional<SoundContainer> examine_container(FileCursor& file, std::int64_t start) {
  const std::string head(file.at(start, 12));
  if (head.size() < 12) return std::nullopt;
  const std::string_view magic = std::string_view(head).substr(0, 4);
  if ((magic == "RIFF" || magic == "RIFX" || magic == "RF64") && head.ends_with("WAVE")) {
    return examine_wav(file, start, magic);
  }
  if (magic == "FORM" && (head.ends_with("AIFF") || head.ends_with("AIFC"))) {
    const std::int64_t at = find_chunk(file, start, "SSND", true);
    expect_data(big_endian_number(file.at(at, 4)), file.size() - at - 4);
    return SoundContainer{"AIFF", start};
  }
  if (magic == ".snd") {
    const auto offset = static_cast<std::int64_t>(big_endian_number(head.substr(4, 4)));
    const std::uint64_t size = big_endian_number(head.substr(8));
    if (!is_endless(size)) expect_data(size, file.size() - start - offset);
    return SoundContainer{"AU", start};
  }
  if (head.starts_with("NIST_1A\n")) {
    examine_sphere(file, start);
    return SoundContainer{"SPHERE", start};
  }
  return magic == "OggS" ? examine_ogg(file, start) : std::nullopt;
}

}  // namespace feedline
