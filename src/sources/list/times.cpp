#include "sources/list/times.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "sources/list/cells.h"

namespace feedline {
namespace {

constexpr double kOpen = std::numeric_limits<double>::quiet_NaN();

/// "62.5", "1:02.5" or "0:01:02.5".
std::optional<double> parse_seconds(std::string_view text) {
  constexpr double kSixty = 60;
  if (std::ranges::count(text, ':') > 2) return std::nullopt;
  double seconds = 0;
  for (bool is_first = true;; is_first = false) {
    const std::size_t colon = text.find(':');
    const std::optional<Number> number = parse_number(text.substr(0, colon));
    if (!number || !(number->real >= 0) || (!is_first && number->real >= kSixty))
      return std::nullopt;
    seconds = seconds * kSixty + number->real;
    if (colon == std::string_view::npos) return seconds;
    if (!number->integer) return std::nullopt;
    text.remove_prefix(colon + 1);
  }
}

double read_time(const ListReader& rows, std::optional<std::size_t> column, std::string_view what) {
  if (!column) return kOpen;
  std::string cell(rows.cell(*column));
  // A spreadsheet's error, such as #REF!, stands for a time that was lost.
  if (is_missing(cell) && !cell.starts_with('#')) return kOpen;
  // Subtitles write 00:01:02,500.
  if (rows.has_decimal_commas || cell.find(':') != std::string::npos)
    std::ranges::replace(cell, ',', '.');
  // Kaldi writes -1 for the end of the file.
  if (what != "start" && parse_number(cell).value_or(Number{}).real == -1) return kOpen;
  if (const std::optional<double> seconds = parse_seconds(cell)) return *seconds;
  refuse_line(rows.line(), "has ", quote(rows.cell(*column)), " for its ", what,
              ". Write a time as seconds from 0 up, such as 62.5, or as 1:02.5.");
}

}  // namespace

FilePart read_part(const ListReader& rows) {
  const double start = read_time(rows, rows.columns.start, "start");
  const double duration = read_time(rows, rows.columns.duration, "duration");
  if (std::isnan(duration)) return {start, read_time(rows, rows.columns.end, "end")};
  // Rounding keeps 0.1 + 0.2 from taking in a frame at 0.3.
  constexpr double kSteps = 1e9;
  return {start, std::round(((std::isnan(start) ? 0 : start) + duration) * kSteps) / kSteps};
}

}  // namespace feedline
