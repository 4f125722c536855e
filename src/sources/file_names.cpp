#include "sources/file_names.h"

#include <algorithm>
#include <array>
#include <vector>

#include "io/ascii.h"

namespace feedline {

std::span<const std::string> image_extensions() {
  static const std::vector<std::string> extensions = {
      ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".webp", ".png",  ".apng", ".tif", ".tiff", ".bmp",
      ".ppm", ".pgm",  ".pbm", ".pnm",  ".gif", ".avif", ".heic", ".heif", ".hif", ".jxl"};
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
  static const std::vector<std::string> extensions = {".jp2"};
  return has_extension(name, extensions);
}

bool is_undecoded_image(std::string_view name) {
  static const std::vector<std::string> extensions = {
      ".j2k", ".j2c", ".jpx", ".jpf",  ".jxr", ".dcm", ".dicom", ".dng", ".cr2",
      ".cr3", ".nef", ".arw", ".orf",  ".rw2", ".raf", ".pef",   ".srw", ".exr",
      ".pfm", ".pam", ".psd", ".fits", ".tga", ".qoi", ".dds",   ".pcx"};
  return is_foreign_image(name) || has_extension(name, extensions);
}

bool is_sidecar(std::string_view name) {
  static const std::vector<std::string> extensions = {
      ".txt",     ".json", ".xml", ".jsonl", ".csv", ".tsv",    ".md",  ".yaml", ".yml",
      ".caption", ".cls",  ".xmp", ".html",  ".npy", ".npz",    ".mat", ".pt",   ".pth",
      ".parquet", ".pkl",  ".idx", ".index", ".md5", ".sha256", ".log", ".lock", ".py"};
  return has_extension(name, extensions);
}

bool is_backup(std::string_view name) {
  static const std::vector<std::string> endings = {
      "~", ".bak", ".old", ".orig", "_original", ".thm", ".tmp", ".part", ".crdownload"};
  return has_extension(name, endings);
}

bool is_shard(std::string_view name) {
  static const std::vector<std::string> extensions = {".tar", ".tar.gz", ".tgz"};
  return has_extension(name, extensions);
}

bool is_litter(std::string_view name, bool is_directory) {
  if (!is_directory) return name.starts_with("._") || name == ".DS_Store" || name == "Thumbs.db";
  if (!name.starts_with('.')) return name == "__MACOSX" || name == "@eaDir" || name == "lost+found";
  constexpr auto kStarts = std::to_array<std::string_view>(
      {"._",        ".@",      ".appledouble", ".cache",          ".documentrevisions",
       ".dropbox",  ".dtrash", ".dvc",         ".fseventsd",      ".git",
       ".hg",       ".idea",   ".huggingface", ".ipynb_",         ".picasaoriginals",
       ".snapshot", ".svn",    ".spotlight-",  ".temporaryitems", ".stversions",
       ".thumb",    ".trash",  ".venv",        ".vscode",         ".zfs"});
  const std::string lower = ascii::lower(name);
  return std::ranges::any_of(kStarts, [&](auto start) { return lower.starts_with(start); });
}

std::string_view without_leading_dots(std::string_view path) {
  while (path.starts_with("./")) path.remove_prefix(2);
  return path;
}

}  // namespace feedline
