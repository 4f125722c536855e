#include "sources/image_scan.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/text.h"
#include "io/remote/object_tree.h"
#include "io/waiting.h"
#include "sources/file_names.h"

namespace feedline {

ImageScan::ImageScan(std::string root, std::span<const std::string> extensions,
                     const ObjectTree* objects)
    : root_(std::move(root)), extensions_(extensions), objects_(objects) {
  ancestors_.push_back(identify(""));
  folders_ = list("", 0, loose_images_);
  std::erase_if(folders_,
                [&](const std::string& folder) { return identify(folder) == ancestors_.front(); });
  std::sort(folders_.begin(), folders_.end());
}

ImageScan::ImageScan(const ImageScan& whole, DirectoryId root)
    : root_(whole.root_),
      extensions_(whole.extensions_),
      objects_(whole.objects_),
      ancestors_{root},
      object_folders_(whole.object_folders_) {}

std::vector<std::int64_t> ImageScan::add_trees(std::span<const std::int64_t> labels,
                                               PathTable& table) {
  constexpr std::size_t kMostThreads = 8;
  const std::size_t parts = std::min(objects_ != nullptr ? 1 : kMostThreads, folders_.size());
  std::vector<std::int64_t> counts(folders_.size());
  std::vector<std::optional<std::pair<ImageScan, PathTable>>> found(parts);
  run_in_parallel(parts, parts, [&](std::size_t part) {
    auto& [scan, files] = found[part].emplace(ImageScan(*this, ancestors_.front()), PathTable());
    for (std::size_t at = counts.size() * part / parts; at < counts.size() * (part + 1) / parts;
         ++at) {
      counts[at] = scan.add_tree(folders_[at], labels[at], files);
    }
  });
  for (auto& part : found) {
    auto [scan, files] = std::move(part).value();
    table.append(std::move(files));
    foreign_images_ += scan.foreign_images_;
    if (other_files_ == 0) other_example_ = scan.other_example_;
    other_files_ += scan.other_files_;
  }
  return counts;
}

std::int64_t ImageScan::add_tree(const std::string& folder, std::int64_t label, PathTable& table) {
  const std::int64_t size_before = table.size();
  const std::size_t folders_before = table.folders();
  walk(folder + "/", label, table);
  table.sort_folders_from(folders_before);
  return table.size() - size_before;
}

PathTable ImageScan::take_all() {
  PathTable all = std::exchange(loose_images_, {});
  add_trees(std::vector<std::int64_t>(folders_.size()), all);
  return all;
}

void ImageScan::warn_of_foreign_images() const {
  if (foreign_images_ == 0) return;
  warn(concat(root_, " has ", foreign_images_,
              " AVIF, HEIC, JPEG XL or JPEG 2000 files, which are not decoded, and are left out"));
}

std::string ImageScan::describe_rest() const {
  std::string text = concat(folders_.size(), " folders and ", other_files_, " other files");
  if (other_files_ > 0) text += concat(", such as ", other_example_);
  text += concat(". Images are files named ", join(extensions_, " "));
  return text + (is_shard(other_example_) ? ". TarShards reads shards." : "");
}

DirectoryId ImageScan::identify(const std::string& folder) {
  // Objects have no links, so no folder of theirs is ever another.
  return objects_ != nullptr ? DirectoryId{0, ++object_folders_}
                             : identify_directory(root_ + folder);
}

std::vector<std::string> ImageScan::list(const std::string& folder, std::int64_t label,
                                         PathTable& table) {
  std::vector<std::string> children;
  const auto visit = [&](std::string_view name, bool is_directory) {
    if (is_litter(name, is_directory)) return;
    if (is_directory) {
      children.emplace_back(name);
    } else if (has_extension(name, extensions_)) {
      table.add_file(name);
    } else {
      if (is_foreign_image(name)) ++foreign_images_;
      if (other_files_++ == 0) other_example_ = concat(folder, name);
    }
  };
  if (objects_ != nullptr) {
    objects_->list(folder, visit);
  } else {
    list_directory(root_ + folder, visit);
  }
  table.end_folder(folder, label);
  return children;
}

// NOLINTNEXTLINE(misc-no-recursion): the system's limit on a path's length bounds the depth.
void ImageScan::walk(const std::string& folder, std::int64_t label, PathTable& table) {
  check_wait();
  const DirectoryId id = identify(folder);
  const bool is_loop = std::find(ancestors_.begin(), ancestors_.end(), id) != ancestors_.end();
  if (is_loop) return;
  ancestors_.push_back(id);
  for (const std::string& child : list(folder, label, table)) {
    walk(concat(folder, child, "/"), label, table);
  }
  ancestors_.pop_back();
}

}  // namespace feedline
