// The formats that we parse ourselves, put together byte by byte.
#include <zlib.h>

#include <cstdint>

#include "core/text.h"
#include "fuzz/images/seeds.h"

namespace feedline::test {
namespace {

using namespace std::string_literals;

std::string little(std::uint64_t number, int width) {
  std::string bytes;
  for (; width > 0; --width, number >>= 8U) bytes += static_cast<char>(number);
  return bytes;
}

std::string big(std::uint64_t number, int width) {
  const std::string bytes = little(number, width);
  return {bytes.rbegin(), bytes.rend()};
}

std::string ramp(int count) {
  std::string bytes;
  for (int at = 0; at < count; ++at) bytes += static_cast<char>(at * 7 % 200);
  return bytes;
}

/// Of 5x3 pixels.
std::string bmp(int header_bytes, int bits, int compression, const std::string& table,
                const std::string& body) {
  const int side_bytes = header_bytes == 12 ? 2 : 4;
  std::string header = little(header_bytes, 4) + little(5, side_bytes) + little(3, side_bytes) +
                       little(1, 2) + little(bits, 2) + little(compression, 4);
  header.resize(header_bytes);
  header += table;
  return "BM" + little(0, 8) + little(14 + header.size(), 4) + header + body;
}

std::string segment(int marker, const std::string& content) {
  return big(0xff00 + marker, 2) + big(content.size() + 2, 2) + content;
}

std::string png_with(const std::string& type, const std::string& content) {
  return "\x89PNG\r\n\x1a\n" + big(content.size(), 4) + type + content + big(0, 8) + "IEND";
}

std::string webp_with(const std::string& type, const std::string& content) {
  const std::string header = "WEBPVP8X" + little(10, 4) + little(12, 10);
  return "RIFF" + little(content.size() + 30, 4) + header + type + little(content.size(), 4) +
         content;
}

std::string deflated(const std::string& text) {
  std::string bytes(compressBound(text.size()), '\0');
  uLongf length = bytes.size();
  compress(reinterpret_cast<Bytef*>(bytes.data()), &length,
           reinterpret_cast<const Bytef*>(text.data()), text.size());
  return bytes.substr(0, length);
}

std::string iso_box(const char* type, const std::string& content) {
  return big(8 + content.size(), 4) + type + content;
}

/// Item 1 is a grid, 2 its tile, and 3 its alpha. `version` is that of its lists.
std::string heif_file(const char* brand, const char* coding, const std::string& setup,
                      int version) {
  const auto id = [&](int item) { return big(item, 2 + 2 * version); };
  const std::string head = big(version, 1) + big(0, 3);
  const auto entry = [&](int item, const char* type) {
    return iso_box("infe", big(2 + version, 1) + big(0, 3) + id(item) + big(0, 2) + type);
  };
  const auto link = [&](const char* type, int from, int to) {
    return iso_box(type, id(from) + big(1, 2) + id(to));
  };
  std::string crop;
  for (const int number : {4, 6, -1, 0}) crop += big(number, 4) + big(1, 4);
  const std::string properties =
      concat(iso_box("ispe", big(12, 8) + big(16, 4)), iso_box("clap", crop), iso_box("irot", "\3"),
             setup, iso_box("auxC", big(0, 4) + "urn:mpeg:hevc:2015:auxid:1"));
  const std::string associations =
      concat(head, big(3, 4), id(1), "\3\1\x82\x83", id(2), "\2\1\x84", id(3), "\1\5");
  const std::string places = concat(big(2 * version, 1), big(0, 3), big(0x4400, 2), id(1), id(2),
                                    big(1, 4 + 2 * version), big(0, 4), big(8, 4));
  return iso_box("ftyp", brand + big(0, 4)) +
         iso_box("meta", concat(big(0, 4), iso_box("pitm", head + id(1)), iso_box("iloc", places),
                                iso_box("iinf", head + id(3) + entry(1, "grid") + entry(2, coding)),
                                iso_box("iref", head + link("dimg", 1, 2) + link("auxl", 3, 1)),
                                iso_box("iprp", iso_box("ipco", properties) +
                                                    iso_box("ipma", associations))));
}

}  // namespace

Files heif_files() {
  return {heif_file("avif", "av01", iso_box("av1C", big(0x81004c00, 4)), 0),
          heif_file("heic", "hvc1", iso_box("hvcC", std::string(16, '\0') + "\xfd\xfa"), 1)};
}

Files bmp_files() {
  const std::string body = ramp(60);
  Files files = {
      bmp(40, 8, 1, ramp(1024), "\1\7\0\3\1\2\3\0\1\7\0\0\1\5\0\2\2\1\2\4\0\1"s),
      bmp(40, 4, 2, ramp(64), "\1\7\0\3\1\2\1\7\0\0\1\5\0\2\2\1\2\4\0\1"s),
      bmp(40, 16, 3, little(0xf800, 4) + little(0x7e0, 4) + little(0x1f, 4), body),
      bmp(40, 32, 6, little(0x3ff, 4) + little(0xffc00, 4) + little(0x3ff00000, 8), body),
      bmp(40, 24, 0, "", body).replace(22, 4, little(-3, 4))};
  for (const int header : {12, 40, 124}) {
    for (const int bits : {1, 2, 4, 8, 16, 24, 32}) {
      files.push_back(
          bmp(header, bits, 0, bits > 8 ? "" : ramp((header == 12 ? 3 : 4) << bits), body));
    }
  }
  return files;
}

Files pnm_files() {
  return {"P1 3 2\n011 # ink\n100",   "P2\n# grey\r\n2 2 300\n0 1 299 300\n",
          "P3 1 2 7 0 1 2 3 4 5",     "P4 10 3\n" + ramp(6),
          "P5 4 3 200\n" + ramp(12),  "P5 4 3 65535\n" + ramp(24),
          "P6 4 3 255#\n" + ramp(36), "P6 2 3 60000 " + ramp(36)};
}

Files lossless_jpeg_files() {
  // Two codes of two bits, and two of three, for differences of up to three bits.
  const std::string table = segment(0xc4, "\0\0\2\2"s + big(0, 8) + big(0, 5) + "\0\1\2\3"s);
  const std::string row = "\x49\x12\x10\x88"s + big(0, 3);
  Files files;
  for (int predictor = 1; predictor <= 7; ++predictor) {
    const auto scan = [&](const std::string& components) {
      return segment(0xda, components + big(predictor, 1) + big(predictor % 2, 2));
    };
    const std::string start = "\xff\xd8" + table;
    const std::string size = big(7 + predictor, 1) + big(2, 2) + big(3, 2);
    const std::string colors = concat(start, segment(0xc3, size + "\3\1\x11\0\2\x11\0\3\x11\0"s));
    files.push_back(concat(start, segment(0xc3, size + "\1\1\x11\0"s), segment(0xdd, big(3, 2)),
                           scan("\1\1\0"s), big(0x43, 1), "\xff\xd0", row, "\xff\xd9"));
    files.push_back(concat(colors, scan("\3\1\0\2\0\3\0"s), row, "\xff\xd9"));
    files.push_back(concat(colors, scan("\1\2\0"s), row, scan("\2\1\0\3\0"s), row, "\xff\xd9"));
  }
  return files;
}

Files oriented_files() {
  const std::string xmp = "<a tiff:Orientation=\"6\"/>";
  const std::string exif = "MM\0*"s + big(8, 4) + big(1, 2) + big(274, 2) + big(3, 2) + big(1, 4) +
                           big(6, 2) + big(0, 6);
  const std::string profile = "\nexif\n22\n4d4d002a000000080001\n011200030000000100060000\n";
  const auto big_tiff = [](int tag, int type, std::size_t count, int value) {
    return "II+\0"s + little(8, 4) + little(16, 8) + little(1, 8) + little(tag, 2) +
           little(type, 2) + little(count, 8) + little(value, 8);
  };
  return {exif,
          big_tiff(274, 4, 1, 6),
          big_tiff(700, 1, xmp.size(), 44) + xmp,
          "\xff\xd8" + segment(0xe0, "JFIF") + "\xff" + segment(0xe1, "Exif\0\0"s + exif),
          "\xff\xd8" + segment(0xe1, "http://ns.adobe.com/xap/1.0/\0"s + xmp),
          png_with("eXIf", exif),
          png_with("tEXt", "Raw profile type exif\0"s + profile),
          png_with("zTXt", "Raw profile type exif\0\0"s + deflated(profile)),
          png_with("iTXt", "XML:com.adobe.xmp\0\0\0\0\0"s + xmp),
          png_with("iTXt", "XML:com.adobe.xmp\0\1\0en\0\0"s + deflated(xmp)),
          webp_with("EXIF", exif),
          webp_with("XMP ", xmp),
          heif_files()[0],
          heif_files()[1]};
}

}  // namespace feedline::test
