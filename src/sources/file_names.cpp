#include "sources/file_names.h"

#include <algorithm>
#include <vector>

namespace feedline {
namespace {

char lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

bool is_space(char letter) {
  return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

}  // namespace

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
                      [](char wanted, char any) { return wanted == lower(any); });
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
  if (is_directory) return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir";
  return name.starts_with("._") || name == ".DS_Store" || name == "Thumbs.db";
}

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  std::transform(text.begin(), text.end(), lowered.begin(), lower);
  return lowered;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  while (!text.empty() && (is_space(text.front()) || text.starts_with(kNoBreakSpace))) {
    text.remove_prefix(is_space(text.front()) ? 1 : kNoBreakSpace.size());
  }
  while (!text.empty() && (is_space(text.back()) || text.ends_with(kNoBreakSpace))) {
    text.remove_suffix(is_space(text.back()) ? 1 : kNoBreakSpace.size());
  }
  return text;
}

std::string_view without_leading_dots(std::string_view path) {
  while (path.starts_with("./")) path.remove_prefix(2);
  return path;
}

}  // namespace feedline
