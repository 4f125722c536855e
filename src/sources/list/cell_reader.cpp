#include "sources/list/cell_reader.h"

#include <algorithm>

#include "sources/list/faults.h"
#include "sources/list/rows.h"
#include "sources/plain_text.h"

namespace feedline {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

bool is_blank(char letter) {
  return letter == ' ' || letter == '\t';
}

/// Where the path ends in a line such as `my photo.jpg 3`: after the last word with an image's
/// extension that is not the final one, else after the final one if it has that, else nowhere.
std::size_t end_of_path(std::string_view line) {
  for (std::size_t end = line.size(); end-- > 0;) {
    if (is_blank(line[end]) && has_image_extension(line.substr(0, end))) return end;
  }
  return has_image_extension(line) ? line.size() : kNone;
}

}  // namespace

std::span<const std::string_view> CellReader::next() {
  cells_.clear();
  while (cells_.empty()) {
    const std::optional<std::string_view> line = lines_.next();
    if (!line) break;
    line_ = lines_.number();
    std::string_view rest = delimiter_ == kSpaces ? trim(*line) : *line;
    const bool starts_bare = delimiter_ == kSpaces && !rest.starts_with('"');
    unquoted_.clear();
    ends_.clear();
    const std::size_t path = starts_bare ? end_of_path(rest) : kNone;
    if (rest.find('"') == kNone) {
      if (path != kNone) cells_.push_back(trim(rest.substr(0, path)));
      split_plain(rest.substr(path == kNone ? 0 : path));
    } else {
      if (path != kNone) ends_.push_back(unquoted_.append(rest.substr(0, path)).size());
      split_quoted(rest.substr(path == kNone ? 0 : path));
    }
    while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
  }
  return cells_;
}

void CellReader::split_plain(std::string_view line) {
  while (true) {
    line = skip_padding(line);
    const std::size_t end = find_delimiter(line);
    cells_.push_back(trim(line.substr(0, end)));
    if (end == kNone) return;
    line.remove_prefix(end + 1);
  }
}

void CellReader::split_quoted(std::string_view line) {
  while (true) {
    line = skip_padding(line);
    if (line.starts_with('"')) line = unquote(line);
    const std::size_t end = find_delimiter(line);
    ends_.push_back(unquoted_.append(line.substr(0, end)).size());
    if (end == kNone) break;
    line.remove_prefix(end + 1);
  }
  std::size_t start = 0;
  for (const std::size_t end : ends_) {
    cells_.push_back(trim(std::string_view(unquoted_).substr(start, end - start)));
    start = end;
  }
}

std::string_view CellReader::unquote(std::string_view line) {
  const std::int64_t opened = lines_.number();
  const auto refuse = [&] {
    refuse_line(opened, R"(opens a quote that is not closed. Within quotes, write " as "".)");
  };
  line.remove_prefix(1);
  while (true) {
    const std::size_t mark = line.find('"');
    unquoted_.append(line.substr(0, mark));
    if (mark == kNone) {
      const std::optional<std::string_view> more = lines_.next();
      if (!more) refuse();
      line = *more;
      unquoted_ += '\n';
      continue;
    }
    line.remove_prefix(mark + 1);
    if (!line.starts_with('"')) break;
    unquoted_ += '"';
    line.remove_prefix(1);
  }
  // A stray quote that another one closes lines later would swallow the rows between them.
  if (lines_.number() != opened && !trim(line.substr(0, find_delimiter(line))).empty()) refuse();
  return line;
}

std::size_t CellReader::find_delimiter(std::string_view text) const {
  if (delimiter_ != kSpaces) return text.find(delimiter_);
  const auto found = std::find_if(text.begin(), text.end(), is_blank);
  return found == text.end() ? kNone : found - text.begin();
}

std::string_view CellReader::skip_padding(std::string_view text) const {
  while (!text.empty() && is_blank(text.front()) && (delimiter_ != '\t' || text.front() == ' ')) {
    text.remove_prefix(1);
  }
  return text;
}

}  // namespace feedline
