// Any bytes as a shard, gzipped or not: a DataError, or an index that lies within the tar.
#include <zlib.h>

#include <numeric>

#include "feedline/error.h"
#include "fuzz/memory_bytes.h"
#include "sources/tar/archive.h"
#include "sources/tar/stored_index.h"

namespace feedline::test {
namespace {

constexpr std::size_t kBlock = 512;

void write_octal(char* field, int digits, std::size_t value) {
  for (int digit = digits; digit-- > 0; value /= 8)
    field[digit] = static_cast<char>('0' + value % 8);
}

/// Mends the checksum of each block that has the magic, or no mutation would get past it.
std::string with_checksums(std::string tar) {
  for (std::size_t at = 0; at + kBlock <= tar.size(); at += kBlock) {
    if (tar.compare(at + 257, 5, "ustar") != 0) continue;
    tar.replace(at + 148, 8, 8, ' ');
    const auto* bytes = reinterpret_cast<const unsigned char*>(&tar[at]);
    write_octal(&tar[at + 148], 6, std::accumulate(bytes, bytes + kBlock, 0));
  }
  return tar;
}

std::string member(std::string_view name, std::string content, char type = '0',
                   std::string_view target = "") {
  std::string header(kBlock, '\0');
  name.copy(header.data(), name.size());
  write_octal(&header[124], 11, content.size());
  header[156] = type;
  target.copy(&header[157], target.size());
  header.replace(257, 5, "ustar");
  content.append(-content.size() % kBlock, '\0');
  return with_checksums(header) + content;
}

std::string gzip(std::string plain) {
  z_stream stream = {};
  deflateInit2(&stream, 6, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, plain.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(plain.data());
  stream.avail_in = plain.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

void check(std::string_view input) {
  std::string tar(input);
  if (const MemoryBytes packed(input); is_gzip(packed)) {
    tar.clear();
    gunzip(packed, [&](std::span<const std::byte> piece) {
      tar.append(reinterpret_cast<const char*>(piece.data()), piece.size());
    });
  }
  tar = with_checksums(std::move(tar));
  const StoredIndex built = {{std::ssize(tar)}, std::nullopt, index_archive(MemoryBytes(tar))};
  const std::optional<StoredIndex> loaded = StoredIndex::from_bytes(built.to_bytes());
  require(loaded.has_value(), "an index lies within its tar, and is consistent");
  require(loaded->index.fingerprint() == built.index.fingerprint(), "storing changes no index");
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  const std::string end(2 * kBlock, '\0');
  const std::string plain = member("./a.cls", "3") + member("d.e/b.seg.PNG", "some more bytes") +
                            member("a.jpg", std::string(600, 'x')) + member("d/", "", '5') + end;
  return {plain,
          plain + plain,
          gzip(plain),
          gzip(plain.substr(0, 700)) + gzip(plain.substr(700)),
          member("x", "12 path=p.q\n10 size=9\n", 'x') + member("short", "123456789") + end,
          member("l", "long/name.txt", 'L') + member("long", "") +
              member("k", "long/name.txt", 'K') + member("copy.txt", "", '1', "long") +
              member("._copy.txt", "") + end};
}

}  // namespace feedline::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  feedline::test::check({reinterpret_cast<const char*>(data), size});
  return 0;
} catch (const feedline::DataError&) {
  return 0;
}
