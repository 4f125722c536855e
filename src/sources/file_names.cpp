#include "sources/file_names.h"

#include <algorithm>
#include <vector>

#include "io/ascii.h"

namespace feedline {

std::span<const std::string> image_extensions() {
  static const std::vector<std::string> extensions = {
      ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".webp", ".png", ".apng",
      ".tif", ".tiff", ".bmp", ".ppm",  ".pgm", ".pbm",  ".pnm", ".gif"};
  return extensions;
}

bool has_extension(std::string_view name, std::span<const std::string> extensions) {
  return std::any_of(extensions.begin(), extensions.end(), [&](std::string_view extension) {
    return name.size() >= extension.size() &&
           std::equal(extension.rbegin(), extension.rend(), name.rbegin(),
                      [](char wanted, char any) { return wanted == ascii::lower(any); });
  });
}

bool is_foreign_image(std::string_view name) {
  static const std::vector<std::string> extensions = {".avif", ".heic", ".heif", ".jxl", ".jp2"};
  return has_extension(name, extensions);
}

bool is_shard(std::string_view name) {
  static const std::vector<std::string> extensions = {".tar", ".tar.gz", ".tgz"};
  return has_extension(name, extensions);
}

bool is_litter(std::string_view name, bool is_directory) {
  if (is_directory) {
    return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir" || name == "lost+found";
  }
  return name.starts_with("._") || name == ".DS_Store" || name == "Thumbs.db";
}

std::string_view without_leading_dots(std::string_view path) {
  while (path.starts_with("./")) path.remove_prefix(2);
  return path;
}

}  // namespace feedline
