#include "sources/labelling/text_lines.h"

#include <algorithm>
#include <cmath>

#include "sources/list/line_reader.h"
#include "sources/plain_text.h"

namespace feedline {

void for_each_line(std::string_view text,
                   const std::function<void(std::int64_t, std::string_view)>& visit,
                   const std::string& encoding) {
  const TextBytes bytes(text);
  std::optional<LineReader> reader;
  const auto next = [&] {
    try {
      if (!reader) reader.emplace(bytes, encoding);
      return reader->next();
    } catch (const ConfigError&) {
      throw DataError("it is not plain text in a known encoding. Save it as UTF-8.");
    }
  };
  while (const std::optional<std::string_view> line = next()) visit(reader->number(), trim(*line));
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kShown = 200;
  std::string shown = without_credentials(text.substr(0, kShown));
  const bool is_text = is_utf8(shown);
  std::ranges::replace_if(
      shown, [&](unsigned char byte) { return byte < ' ' || (!is_text && byte > '~'); }, '?');
  return concat('"', shown, text.size() > kShown ? "...\"" : "\"");
}

std::optional<double> parse_coordinate(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  std::optional<double> number = ascii::parse<double>(text);
  if (!number) {
    std::string with_point(text);
    std::ranges::replace(with_point, ',', '.');
    number = ascii::parse<double>(with_point);
  }
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::string portable_path(std::string_view written) {
  if (written.size() > 1 && written.starts_with('"') && written.ends_with('"')) {
    written = written.substr(1, written.size() - 2);
  }
  std::string path(written);
  std::ranges::replace(path, '\\', '/');
  return path;
}

std::string class_name(std::string_view written, std::int64_t line) {
  constexpr std::size_t kLongestName = 1000;
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  if (written.size() > kLongestName) refuse_at_line(line, "has a name of over 1000 bytes");
  if (!is_utf8(written))
    refuse_at_line(line, "has a name that is not UTF-8. Save the file as UTF-8.");
  std::string name(trim(written));
  for (std::size_t at = 0; (at = name.find(kNoBreakSpace, at)) != std::string::npos;) {
    name.erase(at, kNoBreakSpace.size() - 1)[at] = ' ';
  }
  return name;
}

}  // namespace feedline
