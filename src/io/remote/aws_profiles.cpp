#include "io/remote/aws_profiles.h"

#include <algorithm>
#include <tuple>

#include "io/ascii.h"

namespace feedline {
namespace {

using ascii::kByteOrderMark;
using ascii::trim;

/// `profile  "my work"` is "profile my work".
std::string plain_heading(std::string_view text) {
  const auto [kind, name] = ascii::split(trim(text), ' ');
  std::string heading(kind);
  if (!name.empty()) heading.append(" ").append(trim(name));
  std::erase_if(heading, [](char c) { return c == '"' || c == '\''; });
  return heading;
}

}  // namespace

std::map<std::string, AwsSection> parse_aws_profiles(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::map<std::string, AwsSection> sections;
  AwsSection* section = nullptr;
  std::string group;  // The setting that further indented lines belong to.
  std::size_t group_indent = 0;
  for (std::string_view raw; !text.empty();) {
    std::tie(raw, text) = ascii::split(text, '\n');
    const std::string_view line = trim(raw);
    if (line.empty() || line.front() == '#' || line.front() == ';') continue;
    if (line.front() == '[') {
      section = &sections[plain_heading(ascii::split(line.substr(1), ']').first)];
      group.clear();
      continue;
    }
    const std::size_t mark = line.find_first_of("=:");
    if (section == nullptr || mark == std::string_view::npos) continue;
    const std::string name = ascii::lower(trim(line.substr(0, mark)));
    const std::string_view value = trim(line.substr(mark + 1));
    const std::size_t indent = line.data() - raw.data();
    if (!group.empty() && indent > group_indent) {
      (*section)[std::string(group).append(".").append(name)] = value;
    } else {
      (*section)[name] = value;
      group = value.empty() ? name : "";
      group_indent = indent;
    }
  }
  return sections;
}

}  // namespace feedline
