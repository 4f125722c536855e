#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sources/list/line_reader.h"

namespace feedline {

/// Splits a text into rows of cells. Quotes work as in RFC 4180, and spaces around cells go.
class CellReader {
 public:
  /// As a delimiter: each line is one cell.
  static constexpr char kWholeLines = '\n';
  /// As a delimiter: white space, except within a first cell that ends with an image's extension.
  static constexpr char kSpaces = ' ';

  CellReader(LineReader lines, char delimiter) : lines_(std::move(lines)), delimiter_(delimiter) {}

  /// The next row that is not blank, without any blank cells at its end; empty after the last.
  /// Valid until the next call. Throws ConfigError for a quote that is not closed.
  std::span<const std::string_view> next();

  /// On which the last row started.
  std::int64_t line() const { return line_; }

 private:
  void split_plain(std::string_view line);
  void split_quoted(std::string_view line);
  /// Appends the cell that starts at a quote to unquoted_, and returns the rest of its last line.
  std::string_view unquote(std::string_view line);

  std::size_t find_delimiter(std::string_view text) const;
  std::string_view skip_padding(std::string_view text) const;

  LineReader lines_;
  char delimiter_;
  std::int64_t line_ = 0;
  std::vector<std::string_view> cells_;
  std::string unquoted_;
  std::vector<std::size_t> ends_;  // Of the cells in unquoted_.
};

}  // namespace feedline
