// Writes small zip archives.
#pragma once

#include <libdeflate.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sources/zip_archive/member.h"

namespace feedline::test {

inline std::string little_endian(std::uint64_t number, int bytes) {
  std::string text;
  for (; bytes > 0; --bytes, number >>= 8U) text += static_cast<char>(number);
  return text;
}

inline std::string deflated(std::string_view plain) {
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> deflater(
      libdeflate_alloc_compressor(6), libdeflate_free_compressor);
  std::string packed(plain.size() + 64, '\0');
  packed.resize(libdeflate_deflate_compress(deflater.get(), plain.data(), plain.size(),
                                            packed.data(), packed.size()));
  return packed;
}

struct ZippedFile {
  std::string name;
  std::string content;
  bool is_deflated = false;
  std::string extra = {};
};

inline std::string zip_archive_of(const std::vector<ZippedFile>& files, bool is_zip64) {
  const auto narrow = [&](std::uint64_t number) {
    return little_endian(is_zip64 ? 0xffffffff : number, 4);
  };
  std::string archive;
  std::string directory;
  for (const ZippedFile& file : files) {
    const std::string packed = file.is_deflated ? deflated(file.content) : file.content;
    std::string extra = file.extra;
    if (is_zip64) {
      extra += little_endian(0x180001, 4) + little_endian(file.content.size(), 8) +
               little_endian(packed.size(), 8) + little_endian(archive.size(), 8);
    }
    const std::string fields = little_endian(20, 4) + little_endian(file.is_deflated ? 8 : 0, 6) +
                               little_endian(zip_crc(file.content), 4) + narrow(packed.size()) +
                               narrow(file.content.size()) + little_endian(file.name.size(), 2) +
                               little_endian(extra.size(), 2);
    directory.append("PK\1\2").append(2, '\0').append(fields).append(10, '\0');
    directory.append(narrow(archive.size())).append(file.name).append(extra);
    archive.append("PK\3\4").append(fields).append(file.name).append(extra).append(packed);
  }
  const std::uint64_t start = archive.size();
  archive += directory;
  if (is_zip64) {
    const std::uint64_t end = archive.size();
    archive += "PK\6\6" + little_endian(44, 20) + little_endian(files.size(), 8) +
               little_endian(files.size(), 8) + little_endian(directory.size(), 8) +
               little_endian(start, 8);
    archive += "PK\6\7" + little_endian(0, 4) + little_endian(end, 8) + little_endian(1, 4);
  }
  return archive + "PK\5\6" + little_endian(0, 4) + little_endian(files.size(), 2) +
         little_endian(files.size(), 2) + narrow(directory.size()) + narrow(start) +
         little_endian(0, 2);
}

}  // namespace feedline::test
