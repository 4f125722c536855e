// A PNG made from any bytes, with right checksums, which would stop nearly every mutation of a
// whole file. The first five bytes give its form, and the rest its filtered rows.
#include <zlib.h>

#include <array>

#include "fuzz/images/exercise.h"
#include "fuzz/target.h"

namespace {

/// Colour type, depth and channels.
constexpr std::array<std::array<std::uint8_t, 3>, 11> kForms = {{{0, 1, 1},
                                                                 {0, 4, 1},
                                                                 {0, 8, 1},
                                                                 {0, 16, 1},
                                                                 {3, 2, 1},
                                                                 {3, 8, 1},
                                                                 {2, 8, 3},
                                                                 {2, 16, 3},
                                                                 {4, 8, 2},
                                                                 {6, 8, 4},
                                                                 {6, 16, 4}}};
constexpr std::size_t kFormBytes = 5;

std::string big_endian(std::uint32_t number) {
  return {static_cast<char>(number >> 24U), static_cast<char>(number >> 16U),
          static_cast<char>(number >> 8U), static_cast<char>(number)};
}

std::string chunk(const std::string& type, const std::string& content) {
  const std::string covered = type + content;
  const uLong crc = crc32(0, reinterpret_cast<const Bytef*>(covered.data()), covered.size());
  return big_endian(content.size()) + covered + big_endian(crc);
}

std::string make_png(feedline::Bytes input) {
  const auto [type, depth, channels] = kForms[input[0] % kForms.size()];
  const std::size_t width = input[1] % 48 + 1;
  const std::size_t height = input[2] % 48 + 1;
  const std::size_t stride = 1 + (width * channels * depth + 7) / 8;
  std::vector<std::uint8_t> rows(input.begin() + kFormBytes, input.end());
  if (input[3] < 224) {  // Mostly the rows are made valid.
    rows.resize(height * stride, input[3]);
    for (std::size_t at = 0; at < rows.size(); at += stride) rows[at] %= 5;
  }
  std::string stream(compressBound(rows.size()), '\0');
  uLongf length = stream.size();
  compress2(reinterpret_cast<Bytef*>(stream.data()), &length, rows.data(), rows.size(), 1);
  stream.resize(length);

  const std::string form = {static_cast<char>(depth), static_cast<char>(type), 0, 0, 0};
  std::string file =
      "\x89PNG\r\n\x1a\n" + chunk("IHDR", big_endian(width) + big_endian(height) + form);
  if (type == 3) {
    std::string palette(3U << depth, '\0');
    for (std::size_t at = 0; at < palette.size(); ++at) palette[at] = static_cast<char>(at * 7);
    file += chunk("PLTE", palette);
  }
  const std::size_t split = input[4] % stream.size();
  return file + chunk("IDAT", stream.substr(0, split)) + chunk("IDAT", stream.substr(split)) +
         chunk("IEND", "");
}

}  // namespace

std::vector<std::string> feedline::test::fuzz_seeds() {
  std::vector<std::string> seeds;
  for (std::size_t form = 0; form < kForms.size(); ++form) {
    std::string seed = {static_cast<char>(form), 9, 36, 4, static_cast<char>(form % 2 * 20)};
    for (int at = 0; at < 1000; ++at) seed += static_cast<char>(at * at / 7);
    checked_images({make_png({reinterpret_cast<const std::uint8_t*>(seed.data()), seed.size()})});
    seeds.push_back(seed);
  }
  return seeds;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size < kFormBytes) return 0;
  const std::string file = make_png({data, size});
  feedline::test::exercise_image({reinterpret_cast<const std::uint8_t*>(file.data()), file.size()});
  return 0;
}
