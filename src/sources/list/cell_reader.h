#pragma once

#include "sources/list/line_reader.h"
#include "sources/plain_text.h"

namespace feedline {

struct TableRow {
  std::int64_t line = 0;           ///< On which it starts.
  bool is_comment = false;         ///< It starts with "# ", outside quotes.
  std::vector<std::string> cells;  ///< Without any blank ones at its end.

  std::string_view operator[](std::size_t column) const {
    return column < cells.size() ? cells[column] : std::string_view();
  }
};

/// Splits a text into rows of cells. Quotes work as in RFC 4180, and spaces around cells go.
class CellReader {
 public:
  /// As a delimiter: each line is one cell.
  static constexpr char kWholeLines = '\n';
  /// As a delimiter: white space, except within a path that ends with an image's extension.
  static constexpr char kSpaces = ' ';

  CellReader(LineReader lines, char delimiter, std::size_t path_column)
      : lines_(std::move(lines)), delimiter_(delimiter), path_column_(path_column) {}

  /// Reads the next row that is not blank, or returns false. Throws ConfigError for an open quote.
  bool next(TableRow& row) {
    for (row.cells.clear(); row.cells.empty();) {
      const std::optional<std::string_view> line = lines_.next();
      if (!line) return false;
      row.line = lines_.number();
      row.is_comment = trim(*line).starts_with("# ");
      split(delimiter_ == kSpaces ? trim(*line) : *line, row.cells);
      while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    }
    return true;
  }

 private:
  /// Where the path ends in a line such as `my photo.jpg 3`: after the last word with an image's
  /// extension that is not the final one, else after the final one if it has that, else after the
  /// first word.
  std::size_t end_of_path(std::string_view line) const {
    for (std::size_t end = line.size(); end-- > 0;) {
      const bool is_blank = line[end] == ' ' || line[end] == '\t';
      if (is_blank && has_image_extension(line.substr(0, end))) return end;
    }
    return has_image_extension(line) ? line.size() : find_delimiter(line);
  }

  void split(std::string_view line, std::vector<std::string>& cells) {
    for (std::size_t end = 0; end < line.size() || cells.empty();) {
      line.remove_prefix(cells.empty() ? 0 : end + 1);
      while (line.starts_with(' ') || (delimiter_ != '\t' && line.starts_with('\t')))
        line.remove_prefix(1);
      const bool is_quoted = line.starts_with('"');
      const bool is_path = !is_quoted && delimiter_ == kSpaces && cells.size() == path_column_;
      unquoted_.clear();
      if (is_quoted) line = unquote(line);
      end = is_path ? end_of_path(line) : find_delimiter(line);
      cells.emplace_back(trim(unquoted_.append(line.substr(0, end))));
    }
  }

  /// Appends the cell that starts at a quote to unquoted_, and returns the rest of its last line.
  std::string_view unquote(std::string_view line) {
    const std::int64_t opened = lines_.number();
    constexpr auto kFault = R"(opens a quote that is not closed. Within quotes, write " as "".)";
    line.remove_prefix(1);
    while (true) {
      const std::size_t mark = line.find('"');
      unquoted_.append(line.substr(0, mark));
      if (mark == std::string_view::npos) {
        const std::optional<std::string_view> more = lines_.next();
        if (!more) refuse_line(opened, kFault);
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
    const bool goes_on = !trim(line.substr(0, find_delimiter(line))).empty();
    if (goes_on && lines_.number() != opened) refuse_line(opened, kFault);
    return line;
  }

  std::size_t find_delimiter(std::string_view text) const {
    return delimiter_ == kSpaces ? text.find_first_of(" \t") : text.find(delimiter_);
  }

  LineReader lines_;
  char delimiter_;
  std::size_t path_column_;
  std::string unquoted_;
};

}  // namespace feedline
