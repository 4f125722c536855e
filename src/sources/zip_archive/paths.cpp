#include "sources/zip_archive/paths.h"

#include <filesystem>
#include <utility>
#include <vector>

#include "core/text.h"
#include "io/ascii.h"
#include "io/directory.h"
#include "io/open.h"
#include "sources/file_names.h"
#include "sources/listing.h"

namespace feedline {
namespace {

constexpr std::string_view kZipEnding = ".zip";

/// Without "." and "..", where that is possible, and without a slash at either end.
std::string normal_inner_path(std::string_view path) {
  while (path.starts_with('/')) path.remove_prefix(1);
  std::string normal = std::filesystem::path(path).lexically_normal();
  if (normal.ends_with('/')) normal.pop_back();
  return normal == "." ? "" : normal;
}

bool starts_as_zip(const std::string& path) try {
  return File(path).read_text(0, 4) == "PK\3\4";
} catch (const StorageError&) {
  throw;
} catch (const DataError&) {
  return false;
}

std::optional<SplitZipPath> split_zip_address(const std::string& place) {
  // The text is cut, not parsed and put together again, so that a signature stays as it is.
  const bool is_http = ascii::lower(place.substr(0, 4)) == "http";
  const std::size_t end =
      is_http ? std::min(place.find_first_of("?#"), place.size()) : place.size();
  const std::string path = ascii::lower(place.substr(0, end)) + '/';
  const std::size_t found = path.find(".zip/", path.find('/', path.find("//") + 2));
  if (found == std::string::npos) return std::nullopt;
  const std::size_t cut = found + kZipEnding.size();
  const std::string inner = place.substr(cut, end - cut);
  return SplitZipPath{place.substr(0, cut) + place.substr(end),
                      normal_inner_path(is_http ? ascii::percent_decode(inner) : inner)};
}

}  // namespace

bool is_zip_name(std::string_view name) {
  return ascii::lower(name).ends_with(kZipEnding);
}

std::optional<SplitZipPath> split_zip_path(const std::string& place) {
  if (is_address(place)) return split_zip_address(place);
  // Only the longest start of the path that exists can be the archive.
  for (std::size_t end = place.size(); end != 0 && end != std::string::npos;
       end = place.rfind('/', end - 1)) {
    const std::string start = place.substr(0, end);
    const std::filesystem::file_status status = look_up(start);
    if (!std::filesystem::exists(status)) continue;
    if (!std::filesystem::is_regular_file(status)) break;
    if (!is_zip_name(start) && !starts_as_zip(start)) break;
    return SplitZipPath{start, normal_inner_path(std::string_view(place).substr(end))};
  }
  return std::nullopt;
}

const ZipMember* ZipFolder::find(std::string_view file) const {
  std::string whole = path + std::string(file);
  if (const ZipMember* member = archive->index().find(whole)) return member;
  whole = normal_inner_path(whole);
  if (path.empty()) whole = archive->resolve(whole).value_or(whole);
  return archive->index().find(whole);
}

ReadStatus ZipFolder::read(std::string_view file, Value& value, const ReadContext& context) const {
  const ZipMember* member = find(file);
  if (member == nullptr) throw DataError("its archive has no such file");
  return archive->read(*member, value, context);
}

ZipFolder ZipFolder::past_top_folder() const {
  return {archive, path.empty() ? archive->top_folder() : path};
}

std::shared_ptr<const ZipArchive> ZipOpener::open(const std::string& archive) try {
  const std::string key =
      is_address(archive) ? archive : std::filesystem::absolute(archive).string();
  std::shared_ptr<const ZipArchive> opened = opened_[key].lock();
  if (!opened) {
    opened = std::make_shared<ZipArchive>(open_input(archive, InputUse::kRandomReads, *store_),
                                          *medium_);
  }
  opened_[key] = opened;
  return opened;
} catch (const NoSuchObject&) {
  return nullptr;
}

std::optional<ZipFolder> ZipOpener::open_folder(const std::string& place) {
  const std::optional<SplitZipPath> split = split_zip_path(place);
  const std::shared_ptr<const ZipArchive> archive = split ? open(split->archive) : nullptr;
  if (!archive) return std::nullopt;
  const std::string path = split->inner.empty() ? "" : split->inner + '/';
  return ZipFolder{archive, archive->resolve(path).value_or(path)};
}

std::optional<ZipOpener::File> ZipOpener::open_file(const std::string& place) {
  const std::optional<SplitZipPath> split = split_zip_path(place);
  // A spreadsheet is an archive too, but has another name.
  if (!split || (split->inner.empty() && !is_address(place) && !is_zip_name(split->archive))) {
    return std::nullopt;
  }
  const std::shared_ptr<const ZipArchive> archive = open(split->archive);
  if (!archive) return std::nullopt;
  std::string path = archive->resolve(split->inner).value_or(split->inner);
  if (split->inner.empty()) {
    Tally files;
    Tally notes;
    archive->index().walk("", [&](auto folder, auto name, const ZipMember& /*member*/) {
      if (!is_litter(name, false)) files.add(folder, name);
      if (!is_litter(name, false) && is_sidecar(name)) notes.add(folder, name);
    });
    if (files.count != 1) {
      const std::string example = notes.count > 0 ? notes.example : "FILE";
      throw DataError(concat("it is a zip archive of ", files.count, " files. Name one, as in ",
                             shown_path(split->archive), '/', example));
    }
    path = files.example;
  }
  return File{{archive, path.substr(0, path.rfind('/') + 1)},
              archive->index().find(path),
              split->inner.empty()};
}

std::shared_ptr<const ByteSource> ZipOpener::File::unpack() const {
  if (member == nullptr) throw DataError("its archive has no such file");
  return folder.archive->unpack(*member);
}

}  // namespace feedline
