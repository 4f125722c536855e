#include <map>

#include "feedline/detail/arrow_table.h"
#include "io/open.h"
#include "sources/zip_archive/paths.h"

namespace feedline::detail {

struct ZippedFiles::Archives {
  std::map<std::string, ZipFolder, std::less<>> roots;
};

ZippedFiles::ZippedFiles(std::span<const std::string> archives) {
  constexpr std::string_view kLocal = "file://";
  auto opened = std::make_shared<Archives>();
  for (const std::string& archive : archives) {
    const std::string path = archive.substr(archive.starts_with(kLocal) ? kLocal.size() : 0);
    if (is_address(path)) continue;
    opened->roots[archive].archive = opening(path, [&] {
      return std::make_shared<ZipArchive>(
          std::make_shared<LocalInput>(path, InputUse::kRandomReads));
    });
  }
  archives_ = std::move(opened);
}

ReadStatus ZippedFiles::read(std::string_view path, Value& value,
                             const ReadContext& context) const {
  const std::size_t start = std::string_view("zip://").size();
  const std::size_t end = path.find("::");
  const std::string_view archive = end == std::string_view::npos ? "" : path.substr(end + 2);
  if (!archives_ || !archives_->roots.contains(archive)) {
    throw DataError("its archive is no file on this machine. Download or unpack it.");
  }
  return archives_->roots.find(archive)->second.read(path.substr(start, end - start), value,
                                                     context);
}

}  // namespace feedline::detail
