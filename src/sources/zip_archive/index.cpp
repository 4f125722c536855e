#include "sources/zip_archive/index.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>
#include <utility>

#include "core/text.h"
#include "feedline/error.h"
#include "sources/file_names.h"
#include "sources/zip_archive/directory.h"

namespace feedline {
namespace {

/// All but what follows the last slash.
std::string_view folder_part_of(std::string_view path) {
  return path.substr(0, path.rfind('/') + 1);
}

}  // namespace

ZipIndex::ZipIndex(const ByteSource& archive) {
  std::vector<std::int64_t> starts;
  const std::int64_t directory = read_zip_directory(archive, [&](const ZipRecord& record) {
    const std::string_view name = file_name_of(record.path);
    if (!name.empty()) starts.push_back(record.member.offset);
    if (record.path.starts_with("__MACOSX/")) return;
    const std::uint32_t folder = add_folder(folder_part_of(record.path));
    if (!name.empty()) add_file(folder, name, record.member);
  });
  std::erase_if(starts, [&](std::int64_t start) { return start >= directory; });
  starts.push_back(directory);
  extend_to_headers(std::move(starts));
  sort();
}

ZipIndex::ZipIndex(const ZipIndex& whole, std::string_view folder) {
  whole.walk(folder, [&](std::string_view parent, std::string_view name, const ZipMember& member) {
    add_file(add_folder(parent), name, member);
  });
  sort();
}

std::uint32_t ZipIndex::add_folder(std::string_view path) {
  if (const auto known = folders_.find(path); known != folders_.end()) return known->second;
  const std::uint32_t number = folders_.size();
  while (folders_.emplace(path, folders_.size()).second) {
    path = folder_part_of(path.substr(0, path.size() - 1));
  }
  return number;
}

void ZipIndex::add_file(std::uint32_t folder, std::string_view name, const ZipMember& member) {
  if (names_.size() > std::numeric_limits<std::uint32_t>::max()) {
    throw DataError("the names of its files take more than 4 GiB");
  }
  entries_.push_back({member, folder, static_cast<std::uint32_t>(names_.size())});
  names_.append(name).push_back('\0');
}

// The length of a local header is written only there. So that one read is enough, it goes on to
// the next file.
void ZipIndex::extend_to_headers(std::vector<std::int64_t> starts) {
  std::ranges::sort(starts);
  for (Entry& entry : entries_) {
    ZipMember& member = entry.member;
    const std::size_t next = std::ranges::lower_bound(starts, member.offset) - starts.begin() + 1;
    const std::int64_t room = next < starts.size() ? starts[next] - member.offset : 0;
    if (room < ZipMember::kHeaderBytes + member.length) {
      throw DataError(concat("the zip archive is damaged, or is a zip bomb: its file ",
                             name_of(entry), " overlaps another, or lies past their end"));
    }
    member.length = std::min(room, ZipMember::kLongestHeader + member.length);
  }
}

void ZipIndex::sort() {
  const auto compare = [&](const Entry& a, const Entry& b) {
    if (a.folder != b.folder) return a.folder < b.folder ? -1 : 1;
    return std::strcmp(names_.c_str() + a.name, names_.c_str() + b.name);
  };
  // Among equals the last record comes first, and so stays.
  std::sort(entries_.begin(), entries_.end(), [&](const Entry& a, const Entry& b) {
    const int order = compare(a, b);
    return order != 0 ? order < 0 : a.name > b.name;
  });
  const auto is_same = [&](const Entry& a, const Entry& b) { return compare(a, b) == 0; };
  entries_.erase(std::unique(entries_.begin(), entries_.end(), is_same), entries_.end());
  firsts_.assign(folders_.size() + 1, 0);
  for (const Entry& entry : entries_) ++firsts_[entry.folder + 1];
  std::partial_sum(firsts_.begin(), firsts_.end(), firsts_.begin());
}

const ZipMember* ZipIndex::find(std::string_view file) const {
  const auto folder = folders_.find(folder_part_of(file));
  if (folder == folders_.end()) return nullptr;
  const std::string_view name = file_name_of(file);
  const auto first = entries_.begin() + static_cast<std::ptrdiff_t>(firsts_[folder->second]);
  const auto end = entries_.begin() + static_cast<std::ptrdiff_t>(firsts_[folder->second + 1]);
  const auto found =
      std::partition_point(first, end, [&](const Entry& entry) { return name_of(entry) < name; });
  return found != end && name_of(*found) == name ? &found->member : nullptr;
}

void ZipIndex::list(std::string_view folder,
                    const std::function<void(std::string_view, const ZipMember*)>& visit) const {
  const auto own = folders_.find(folder);
  if (own == folders_.end()) return;
  for (auto child = std::next(own); child != folders_.end() && child->first.starts_with(folder);) {
    std::string path = child->first;
    visit(std::string_view(path).substr(folder.size(), path.size() - folder.size() - 1), nullptr);
    ++path.back();  // It now sorts after all that lies under the child.
    child = folders_.lower_bound(path);
  }
  for (std::size_t at = firsts_[own->second]; at < firsts_[own->second + 1]; ++at) {
    visit(name_of(entries_[at]), &entries_[at].member);
  }
}

void ZipIndex::walk(
    std::string_view folder,
    const std::function<void(std::string_view, std::string_view, const ZipMember&)>& visit) const {
  for (auto under = folders_.lower_bound(folder);
       under != folders_.end() && under->first.starts_with(folder); ++under) {
    for (std::size_t at = firsts_[under->second]; at < firsts_[under->second + 1]; ++at) {
      visit(under->first, name_of(entries_[at]), entries_[at].member);
    }
  }
}

}  // namespace feedline
