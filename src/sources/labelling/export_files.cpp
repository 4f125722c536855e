#include "sources/labelling/export_files.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "core/text.h"
#include "io/ascii.h"
#include "io/fetch.h"
#include "io/open.h"
#include "io/progress.h"
#include "io/waiting.h"
#include "sources/file_names.h"
#include "sources/image_scan.h"
#include "sources/splits.h"

namespace feedline {
namespace {

std::string with_slash(const std::string& folder) {
  return folder.ends_with('/') ? folder : folder + '/';
}

}  // namespace

std::string join_path(std::string_view folder, std::string_view path) {
  std::string joined = (std::filesystem::path(folder) / path).lexically_normal();
  if (joined.size() > 1 && joined.ends_with('/')) joined.pop_back();
  return joined;
}

std::string parent_of(std::string_view path) {
  return std::string(path.substr(0, std::max<std::size_t>(path.rfind('/'), 1)));
}

std::string_view without_extension(std::string_view path) {
  const std::string_view name = file_name_of(path);
  return path.substr(0, path.size() - name.size() + std::min(name.rfind('.'), name.size()));
}

bool ends_as(std::string_view path, std::string_view extension) {
  return ascii::lower(path.substr(without_extension(path).size())) == extension;
}

ExportFiles::ExportFiles(const std::string& place, ZipOpener& zips)
    : zips_(&zips), root_(locate(place), zips) {}

std::string ExportFiles::locate(const std::string& place) {
  if (place.empty()) throw ConfigError("the path of the data set is empty");
  const std::optional<SplitZipPath> split = split_zip_path(place);
  const std::optional<Address> address =
      is_address(place) ? std::optional(Address::parse(place)) : std::nullopt;
  is_http_ = address && address->is_http();
  if (address && !address->query.empty()) query_ = '?' + address->query;
  if (split) {
    if (const auto folder = opening(place, [&] { return zips_->open_folder(split->archive); })) {
      zip_ = folder->archive;
      prefix_ = is_http_ ? split->archive.substr(0, split->archive.find('?')) : split->archive;
      const std::optional<std::string> file = zip_->resolve(split->inner);
      start_ =
          join_path("/", file ? *file : zip_->resolve(split->inner + '/').value_or(split->inner));
      return split->archive;
    }
  }
  if (address) {
    prefix_ = concat(address->scheme, "://", address->user, address->user.empty() ? "" : "@",
                     address->host);
    start_ = join_path("/", is_http_ ? ascii::percent_decode(address->path) : address->path);
  } else {
    if (!place.starts_with('/')) working_folder_ = std::filesystem::current_path();
    start_ = join_path(working_folder_, place);
  }
  return place_of("/");
}

std::string ExportFiles::place_of(const std::string& path) const {
  return prefix_ + (is_http_ ? ascii::percent_encode(path, "/") : path) + query_;
}

Address ExportFiles::address_of(const std::string& path) const {
  return root_.address_of(inner(path)).value();
}

std::string ExportFiles::shown(const std::string& path) const {
  if (working_folder_.empty()) return root_.shown(inner(path));
  return std::filesystem::path(path).lexically_relative(working_folder_);
}

std::vector<ExportFiles> ExportFiles::archives_of_earlier_splits() const {
  std::vector<ExportFiles> archives;
  if (!zip_) return archives;
  for (const std::string& place : places_of_earlier_splits(prefix_ + query_)) {
    const auto folder = opening(place, [&] { return zips_->open_folder(place); });
    if (folder) archives.emplace_back(place, *zips_);
  }
  return archives;
}

bool ExportFiles::has_file(const std::string& path) const try {
  if (const std::optional<bool> known = root_.has_file(inner(path))) return *known;
  return zips_->store().exists(address_of(path));
} catch (const AccessRefused&) {
  return false;
} catch (const DataError& error) {
  refuse_to_open(shown(path), error);
}

bool ExportFiles::has_folder(const std::string& path) const try {
  if (zip_) return zip_->index().has_folder(inner(with_slash(path)));
  if (is_on_disk()) return std::filesystem::is_directory(look_up(path));
  if (is_http_) return false;
  if (path == "/") return true;
  // Without its slash, so that the listing names the folder and not all that is in it.
  const ListingPage named = zips_->store().list(address_of(path), false);
  return std::ranges::count(named.folders, inner(path + '/')) > 0;
} catch (const AccessRefused&) {
  return false;
} catch (const NoSuchObject&) {
  return false;
} catch (const DataError& error) {
  refuse_to_open(shown(path), error);
}

ExportFiles::Listing ExportFiles::list(const std::string& folder) const {
  Listing listing;
  const auto visit = [&](std::string_view name, bool is_folder) {
    if (name.empty() || is_litter(name, is_folder)) return;
    (is_folder ? listing.folders : listing.files).emplace_back(name);
  };
  if (zip_) {
    zip_->index().list(inner(with_slash(folder)),
                       [&](auto name, auto* file) { visit(name, file == nullptr); });
  } else if (is_on_disk()) {
    list_directory(folder, visit);
  } else if (!is_http_) {
    const ListingPage page = opening(
        shown(folder), [&] { return zips_->store().list(address_of(with_slash(folder)), false); });
    for (const ListedObject& file : page.objects) visit(file_name_of(file.key), false);
    for (const std::string_view each : page.folders) {
      visit(file_name_of(each.substr(0, each.size() - 1)), true);
    }
  }
  std::ranges::sort(listing.files);
  std::ranges::sort(listing.folders);
  return listing;
}

std::vector<std::string> ExportFiles::images_under(const std::string& folder,
                                                   const std::string& extension) const {
  const FileTree tree =
      FileTree::of(ImageRoot(place_of(folder), *zips_),
                   "Name the split's files in a list, or put the data set in a zip archive.");
  ImageScan::Options options = {.skips_hidden_folders = true};
  if (!extension.empty()) options.extensions = {&extension, 1};
  const PathTable table = ImageScan(tree, options).take_all();
  const std::string start = with_slash(folder);
  std::vector<std::string> paths;
  for (std::int64_t at = 0; at < table.size(); ++at) {
    const PathTable::Entry entry = table[at];
    if (is_backup(entry.name)) continue;
    paths.emplace_back(start).append(entry.folder).append(entry.name);
  }
  return paths;
}

std::optional<std::string> ExportFiles::try_read(const std::string& path, int most_mib,
                                                 const ReadContext& context) const try {
  constexpr int kRangeNotSatisfiable = 416;  // The answer for an empty file.
  const std::int64_t most = std::int64_t{most_mib} << 20;
  const auto check = [&](std::int64_t size) {
    if (size > most) throw DataError(concat("it is larger than ", most_mib, " MiB"));
  };
  if (zip_) {
    const ZipMember* member = zip_->index().find(inner(path));
    if (member == nullptr) return std::nullopt;
    member->check_readable();
    check(static_cast<std::int64_t>(member->size));
    return zip_->read_start(*member, most + 1, context);
  }
  if (is_on_disk()) {
    try {
      const File file(path);
      check(file.size());
      return file.read_text(0, most);
    } catch (const DataError&) {
      if (look_up(path, false).type() != std::filesystem::file_type::not_found) throw;
      return std::nullopt;
    }
  }
  auto [head, text] = zips_->store().read_start(address_of(path), most + 1, context);
  if (head.status == kRangeNotSatisfiable) return "";
  check(std::ssize(text));
  return std::move(text);
} catch (const NoSuchObject&) {
  return std::nullopt;
}

std::string ExportFiles::read(const std::string& path, int most_mib) const {
  return opening(shown(path), [&] {
    std::optional<std::string> text = try_read(path, most_mib, {});
    if (!text) throw DataError("there is no such file");
    return std::move(*text);
  });
}

void ExportFiles::for_each_file(
    std::size_t count, const std::function<void(std::size_t, const ReadContext&)>& work) const {
  // The threads mostly wait, for a server or for a disk that has not cached the files.
  const std::size_t threads = is_remote() ? 32 : 8;
  const std::size_t run = is_remote() ? 1 : 256;
  const std::size_t runs = (count + run - 1) / run;
  ProgressLine progress("Reading annotations", runs);
  run_in_parallel(runs, threads, [&](std::size_t part, const ReadContext& context) {
    for (std::size_t at = part * run; at < std::min(count, (part + 1) * run); ++at) {
      context.check_cancelled();
      work(at, context);
    }
    progress.finish(part);
  });
}

ReadStatus ExportFiles::read_encoded(const std::string& path, Value& value,
                                     std::shared_ptr<ContentRecord> record,
                                     const ReadContext& context) const {
  const ReadStatus status = root_.read(inner(path), value, std::move(record), context);
  if (status == ReadStatus::kWouldWait || value.form() != Value::Form::kLocated) return status;
  return fetch(value, context) ? ReadStatus::kDone : ReadStatus::kWouldWait;
}

}  // namespace feedline
