#include "sources/image_scan.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "core/text.h"

namespace feedline {
namespace {

// Exactly torchvision's, so that indices agree with it. The content chooses the decoder.
constexpr std::array<std::string_view, 9> kImageExtensions = {
    ".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp"};
constexpr std::array<std::string_view, 6> kForeignExtensions = {".avif", ".heic", ".heif",
                                                                ".jxl",  ".jp2",  ".gif"};

bool has_extension(std::string_view name, std::span<const std::string_view> extensions) {
  const auto same = [](char lower, char any) {
    return lower == (any >= 'A' && any <= 'Z' ? any - 'A' + 'a' : any);
  };
  return std::any_of(extensions.begin(), extensions.end(), [&](std::string_view extension) {
    return name.size() >= extension.size() &&
           std::equal(extension.rbegin(), extension.rend(), name.rbegin(), same);
  });
}

bool is_litter(std::string_view name, bool is_directory) {
  if (is_directory) return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir";
  return name.starts_with("._") || name == ".DS_Store" || name == "Thumbs.db";
}

}  // namespace

ImageScan::ImageScan(std::string root)
    : root_(std::move(root)), ancestors_{identify_directory(root_)} {
  folders_ = list("", 0, loose_images_);
  std::erase_if(folders_, [&](const std::string& folder) {
    return identify_directory(root_ + folder) == ancestors_.front();
  });
  std::sort(folders_.begin(), folders_.end());
}

std::int64_t ImageScan::add_tree(const std::string& folder, std::int64_t label, PathTable& table) {
  const std::int64_t size_before = table.size();
  const std::size_t folders_before = table.folders();
  walk(folder + "/", label, table);
  table.sort_folders_from(folders_before);
  return table.size() - size_before;
}

std::string ImageScan::describe_rest() const {
  std::string text = concat(folders_.size(), " folders and ", other_files_, " other files");
  if (other_files_ > 0) text += concat(", such as ", other_example_);
  return concat(text, ". Images are files named ", join(kImageExtensions, " "));
}

std::vector<std::string> ImageScan::list(const std::string& folder, std::int64_t label,
                                         PathTable& table) {
  std::vector<std::string> children;
  list_directory(root_ + folder, [&](std::string_view name, bool is_directory) {
    if (is_litter(name, is_directory)) return;
    if (is_directory) {
      children.emplace_back(name);
    } else if (has_extension(name, kImageExtensions)) {
      table.add_file(name);
    } else {
      if (has_extension(name, kForeignExtensions)) ++foreign_images_;
      if (other_files_++ == 0) other_example_ = concat(folder, name);
    }
  });
  table.end_folder(folder, label);
  return children;
}

// NOLINTNEXTLINE(misc-no-recursion): the system's limit on a path's length bounds the depth.
void ImageScan::walk(const std::string& folder, std::int64_t label, PathTable& table) {
  const DirectoryId id = identify_directory(root_ + folder);
  const bool is_loop = std::find(ancestors_.begin(), ancestors_.end(), id) != ancestors_.end();
  if (is_loop) return;
  ancestors_.push_back(id);
  for (const std::string& child : list(folder, label, table)) {
    walk(concat(folder, child, "/"), label, table);
  }
  ancestors_.pop_back();
}

}  // namespace feedline
