#include "io/cache_folder.h"

#include <charconv>
#include <cmath>
#include <string>

#include "core/text.h"
#include "feedline/error.h"
#include "io/ascii.h"
#include "io/environment.h"

namespace feedline {
namespace {

std::filesystem::path default_folder() {
  if (const std::string own = variable("FEEDLINE_CACHE_DIR"); !own.empty()) return own;
  if (const std::string all = variable("XDG_CACHE_HOME"); all.starts_with('/'))
    return all + "/feedline";
  if (const std::string home = variable("HOME"); !home.empty()) return home + "/.cache/feedline";
  return {};
}

}  // namespace

std::filesystem::path resolve_cache_folder(const std::filesystem::path& given) {
  std::error_code error;  // The result is then empty.
  return std::filesystem::absolute(expand_home(given.empty() ? default_folder() : given), error);
}

std::vector<std::filesystem::path> numbered_cache_files(const std::filesystem::path& cache_dir,
                                                        std::string_view name, int count) {
  const std::filesystem::path folder = resolve_cache_folder(cache_dir);
  std::vector<std::filesystem::path> paths;
  for (int number = 0; number < count && !folder.empty(); ++number) {
    paths.push_back(folder / name / std::to_string(number));
  }
  return paths;
}

std::uint64_t total_bytes(std::span<const std::filesystem::path> files) {
  std::uint64_t total = 0;
  for (const std::filesystem::path& path : files) {
    std::error_code error;
    const std::uintmax_t bytes = std::filesystem::file_size(path, error);
    if (!error) total += bytes;
  }
  return total;
}

void remove_cache_files(std::span<const std::filesystem::path> files) {
  namespace fs = std::filesystem;
  std::error_code error;
  for (const fs::path& path : files) {
    if (!fs::exists(fs::symlink_status(path, error))) continue;
    fs::remove(path, error);
    if (error) throw Error(concat("cannot remove ", path.string(), ": ", error.message()));
  }
  const fs::path folder = files.empty() ? "" : files.front().parent_path();
  if (fs::is_directory(fs::symlink_status(folder, error))) fs::remove(folder, error);
}

std::uint64_t parse_size(std::string_view option, std::string_view text) {
  double amount = -1;
  const char* end = text.data() + text.size();
  const char* rest = std::from_chars(text.data(), end, amount, std::chars_format::fixed).ptr;
  std::string unit = ascii::lower({rest, end});
  std::erase(unit, ' ');
  if (unit.ends_with('b')) unit.pop_back();

  const std::size_t prefix =
      unit.empty() ? std::string_view::npos : std::string_view("kmgt").find(unit[0]);
  if (prefix != std::string_view::npos) {
    const bool binary = unit.substr(1) == "i";
    amount *= std::pow(binary ? 1024 : 1000, prefix + 1);
    unit.erase(0, binary ? 2 : 1);
  }
  if (unit.empty() && amount >= 0 && amount < 1e18) return static_cast<std::uint64_t>(amount);
  throw ConfigError(
      concat(option, R"( must be a size such as "8GB" or "500MiB", not ")", text, "\""));
}

std::uint64_t size_from_variable(const char* name, std::uint64_t otherwise) {
  const std::string text = variable(name);
  return text.empty() ? otherwise : parse_size(name, text);
}

}  // namespace feedline
