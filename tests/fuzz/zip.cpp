// Any bytes as a zip archive: a DataError, or files that lie within it, can be found by their
// paths, and unpack alike at once and piece by piece.
#include <optional>

#include "feedline/error.h"
#include "fuzz/memory_bytes.h"
#include "sources/zip_archive/index.h"
#include "support/zip_writer.h"

namespace feedline::test {
namespace {

template <typename Unpack>
std::optional<std::string> unless_damaged(Unpack unpack) try {
  std::string content;
  unpack(content);
  return content;
} catch (const DataError&) {
  return std::nullopt;
}

void check_member(const ZipMember& member, std::string_view archive) {
  constexpr std::uint32_t kLargest = 1U << 20U;
  require(member.offset >= 0 && member.offset + member.length <= std::ssize(archive),
          "a file lies within its archive");
  if (member.size > kLargest) return;
  const auto at_once = unless_damaged([&](std::string& content) {
    content.resize(member.size);
    unpack_member(member, archive.substr(member.offset, member.length),
                  std::as_writable_bytes(std::span(content)));
  });
  const auto in_pieces = unless_damaged([&](std::string& content) {
    stream_member(member, MemoryBytes(archive), {}, [&](std::string_view piece) {
      content += piece;
      require(content.size() <= member.size, "no file unpacks to more than its size");
      return true;
    });
  });
  // The two inflaters differ in which faulty streams they let pass.
  if (member.method == ZipMember::kStored || (at_once && in_pieces)) {
    require(at_once == in_pieces, "both ways of unpacking agree");
  }
}

void check(std::string_view archive) {
  const ZipIndex index{MemoryBytes(archive)};
  std::int64_t listed = 0;
  for (std::vector<std::string> folders = {""}; !folders.empty();) {
    const std::string folder = std::move(folders.back());
    folders.pop_back();
    index.list(folder, [&](std::string_view name, const ZipMember* member) {
      require(!name.empty() && name != ".." && name.find_first_of("/\\") == std::string_view::npos,
              "a name is one plain part of a path");
      if (member == nullptr) return folders.push_back(folder + std::string(name) + '/');
      ++listed;
      require(index.find(folder + std::string(name)) == member, "a file is found by its path");
      check_member(*member, archive);
    });
  }
  require(listed == index.size(), "the folders hold every file");
  require(ZipIndex(index, "").size() == listed, "a copy has every file");
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  const std::string unicode_path =
      little_endian(0x87075, 4) + '\1' + little_endian(zip_crc("old"), 4) + "new";
  const std::vector<ZippedFile> files = {{"top/", ""},
                                         {"top/a/1.jpg", "some bytes"},
                                         {"top/a/1.jpg", std::string(5000, 'x'), true},
                                         {"C:\\top\\..\\caf\x82.png", "abcabcabcabc", true},
                                         {"__MACOSX/top/._a", "litter"},
                                         {"old", "", true, unicode_path}};
  return {zip_archive_of(files, false), zip_archive_of(files, true),
          "#!/bin/sh\n" + zip_archive_of(files, true) + "PK\5\6 and more",
          zip_archive_of({{"long", std::string(5000, 'y')}}, false), zip_archive_of({}, false)};
}

}  // namespace feedline::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  feedline::test::check({reinterpret_cast<const char*>(data), size});
  return 0;
} catch (const feedline::DataError&) {
  return 0;
}
