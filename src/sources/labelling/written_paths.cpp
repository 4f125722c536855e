#include "sources/labelling/written_paths.h"

#include <algorithm>
#include <set>

#include "io/ascii.h"
#include "sources/labelling/export_files.h"
#include "sources/labelling/text_lines.h"
#include "sources/splits.h"

namespace feedline {
namespace {

std::string plain_split_name(std::string_view name) {
  std::string lower = ascii::lower(name);
  if (lower == "valid" || lower == "validation") return "val";
  if (lower == "training" || lower == "testing") lower.resize(lower.size() - 3);
  return lower;
}

/// Where the last folder starts that has a split's name among its words, or else the last part.
std::size_t start_of_kept_part(std::string_view path) {
  const std::size_t last = path.rfind('/') + 1;
  const std::string lower = ascii::lower(path);
  const auto is_letter = [&](std::size_t at) { return lower[at] >= 'a' && lower[at] <= 'z'; };
  // A file's own name counts only for a list, since an image may be named anything.
  const bool is_image = path.find('.', last) != std::string_view::npos && !lower.ends_with(".txt");
  for (std::size_t end = is_image ? last : lower.size(), start = 0; end > 0; end = start) {
    for (start = end; start > 0 && is_letter(start - 1);) --start;
    if (is_split_name(path.substr(start, end - start))) return path.rfind('/', start) + 1;
    if (start == end) --start;
  }
  return last;
}

}  // namespace

bool is_same_split(std::string_view one, std::string_view other) {
  return plain_split_name(one) == plain_split_name(other);
}

std::optional<std::size_t> find_split(std::span<const std::string> names,
                                      const std::string& split) {
  auto found = std::ranges::find(names, split);
  if (found == names.end()) {
    found = std::ranges::find_if(names, [&](auto& name) { return is_same_split(name, split); });
  }
  return found != names.end() ? std::optional<std::size_t>(found - names.begin()) : std::nullopt;
}

std::optional<std::string> resolve_written(std::string_view written,
                                           std::span<const std::string> bases,
                                           const std::function<bool(const std::string&)>& exists) {
  constexpr std::size_t kLongestPath = 4096;
  if (written.size() > kLongestPath) return std::nullopt;
  std::string path = portable_path(written);
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  const std::size_t kept = start_of_kept_part(path);
  std::set<std::string> tried;
  for (std::size_t start = 0;; start = path.find('/', start) + 1) {
    for (const std::string& base : bases) {
      std::string candidate = join_path(base, std::string_view(path).substr(start));
      if (tried.insert(candidate).second && exists(candidate)) return candidate;
    }
    if (start == kept) return std::nullopt;
  }
}

}  // namespace feedline
