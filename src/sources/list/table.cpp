// CSV, TSV and `path label` lines. The paths of images anchor the layout: the delimiter is the one
// that sets most of them apart, the data start with the first, and the header is above that.
#include <algorithm>
#include <exception>
#include <tuple>

#include "sources/list/cells.h"
#include "sources/plain_text.h"

namespace feedline {
namespace {

/// As a delimiter: white space, except within a path that ends with an image's extension.
constexpr char kSpaces = ' ';
/// The first wins a tie, so a list of one column is split at tabs, which leaves its lines whole.
constexpr std::string_view kDelimiters = "\t,;| ";
/// Asking whether a cell names a file is slow, and a table may have thousands of columns.
constexpr std::size_t kCellsLookedUp = 8;

struct TableRow {
  std::int64_t line = 0;           ///< On which it starts.
  bool is_comment = false;         ///< It starts with "# ", outside quotes, and names no file.
  std::vector<std::string> cells;  ///< Without any blank ones at its end.

  std::string_view operator[](std::size_t column) const {
    return column < cells.size() ? cells[column] : std::string_view();
  }
};

/// Splits a text into rows of cells. Quotes work as in RFC 4180, and spaces around cells go.
class CellReader {
 public:
  CellReader(const ListInput& input, char delimiter, std::size_t path_column)
      : input_(input),
        lines_(input.bytes, input.options.encoding),
        delimiter_(delimiter),
        path_column_(path_column) {}

  /// Reads the next row that is not blank, or returns false. Throws ConfigError for an open quote.
  bool next(TableRow& row) {
    for (row.cells.clear(); row.cells.empty();) {
      const std::optional<std::string_view> line = lines_.next();
      if (!line) return false;
      row.line = lines_.number();
      const bool is_marked = trim(*line).starts_with("# ");
      split(delimiter_ == kSpaces ? trim(*line) : *line, row.cells);
      while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
      row.is_comment = is_marked && !input_.names_file(row[0]);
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
      if (is_blank && input_.has_extension(line.substr(0, end))) return end;
    }
    return input_.has_extension(line) ? line.size() : find_delimiter(line);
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

  const ListInput& input_;
  LineReader lines_;
  char delimiter_;
  std::size_t path_column_;
  std::string unquoted_;
};

/// The first rows, as one delimiter splits them.
struct Head {
  Head(const ListInput& input, char candidate, std::size_t words)
      : list(&input), delimiter(candidate), words_before_path(words) {
    CellReader reader(input, delimiter, words);
    try {
      TableRow row;
      for (std::size_t count = 0; count < ListReader::kHeadRows && reader.next(row);) {
        count += row.is_comment ? 0 : 1;
        add(row, input);
      }
    } catch (const ConfigError&) {
      fault = std::current_exception();  // It may only show that the delimiter is wrong.
    }
    has_heading = anchor && !above.empty() && delimiter != kSpaces &&
                  is_path_heading(above.back()[*anchor], input);
  }

  void add(const TableRow& row, const ListInput& input) {
    for (std::size_t at = 0; at < row.cells.size() && !anchor && !row.is_comment; ++at) {
      if (at < kCellsLookedUp ? input.names_image(row[at]) : input.has_extension(row[at]))
        anchor = at;
    }
    if (!anchor) above.push_back(row);
    if (!anchor || row.is_comment || !input.names_image(row[*anchor])) return;
    samples.push_back(row);
    path_bytes += std::ssize(row[*anchor]);
  }

  /// `3,a.jpg` ends like an image as a whole, too; the comma leaves a shorter path.
  /// With no labels in the first rows, only the header shows the delimiter.
  auto merit() const { return std::tuple(samples.size(), -path_bytes, has_heading); }

  const ListInput* list;
  char delimiter;
  std::size_t words_before_path;
  std::optional<std::size_t> anchor;  // The column of the first path.
  std::vector<TableRow> above;        // The rows before that path.
  std::vector<TableRow> samples;      // The rows that name an image in that column.
  std::exception_ptr fault;
  bool has_heading = false;
  std::int64_t path_bytes = 0;
};

/// Only the files can tell `3 a.jpg` from `my photo.jpg`. The first path that leads to one decides.
std::size_t count_words_before_path(const Head& head, const ListInput& input) {
  for (std::size_t row = 0; row < std::min(head.samples.size(), kCellsLookedUp); ++row) {
    std::string_view path = head.samples[row][*head.anchor];
    for (std::size_t words = 0; words < kCellsLookedUp; ++words) {
      const std::size_t blank = path.find_first_of(" \t");
      if ((words == 0 && blank == std::string::npos) || input.names_file(path)) return words;
      if (blank == std::string::npos) break;
      path = trim(path.substr(blank));
    }
  }
  return 0;
}

Head read_head(const ListInput& input) {
  const std::optional<char> given = input.options.delimiter;
  const int* position = input.options.path ? std::get_if<int>(&*input.options.path) : nullptr;
  const std::size_t words = position != nullptr ? std::max(*position, 0) : 0;
  Head best(input, given.value_or(kDelimiters.front()), words);
  for (const char delimiter : given ? "" : kDelimiters.substr(1)) {
    Head head(input, delimiter, words);
    if (head.merit() > best.merit()) best = std::move(head);
  }
  if (!best.anchor && best.fault) std::rethrow_exception(best.fault);
  if (!best.anchor)
    refuse_list_without_images(best.above.empty() ? "" : join(best.above[0].cells), input);
  std::vector<std::string> paths;
  bool has_own_medium = false;
  for (const TableRow& row : best.samples) {
    paths.emplace_back(row[*best.anchor]);
    for (const std::string& cell : row.cells) has_own_medium |= input.has_extension(cell);
  }
  if (!has_own_medium && !input.options.path) refuse_other_medium(paths, input);
  const bool has_words = best.delimiter == kSpaces || (!given && best.samples[0].cells.size() == 1);
  const std::size_t found = has_words && words == 0 ? count_words_before_path(best, input) : 0;
  if (found == 0) return best;
  const Head parted(input, kSpaces, found);
  return parted.anchor ? parted : best;
}

bool has_digit(std::string_view cell) {
  return cell.find_first_of("0123456789") != std::string_view::npos;
}

/// What a row above the first image may be. If it may be both or neither, the user must say.
struct RowEvidence {
  RowEvidence(const TableRow& row, const Head& head) {
    const std::string_view path = row[*head.anchor];
    const std::string_view below = head.samples[0][*head.anchor];
    // So pandas heads columns that have no names.
    if (row[0] == "0" && row[1] == "1" && !parse_number(below)) return;
    header = head.list->has_extension(below) && path.find('.') == std::string::npos;
    sample = path.find_first_of("/\\") != std::string::npos ||
             (!head.list->has_extension(below) && has_digit(path) && has_digit(below));
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      const std::string_view cell = row[column];
      if (is_missing(cell)) continue;
      const auto is_numbered = [&](const TableRow& other) { return has_digit(other[column]); };
      const auto is_equal = [&](const TableRow& other) { return other[column] == cell; };
      header |= is_usual_heading(cell) ||
                (!has_digit(cell) && std::ranges::all_of(head.samples, is_numbered));
      recurs |= std::ranges::any_of(head.samples, is_equal);
      sample |= recurs || (parse_number(cell) && row.cells.size() > 1);
    }
  }

  bool header = true;
  bool sample = false;
  bool recurs = false;  // One of its cells comes again in that column.
};

/// As `# Bild,Rasse` is. Among spaces, any remark of two words would pass for one.
bool is_commented_header(const TableRow& row, const Head& head) {
  const RowEvidence evidence(row, head);
  return head.delimiter != kSpaces && row.cells.size() > 1 && evidence.header && !evidence.sample;
}

/// The header, if there is one, and the line on which the samples start. A sample whose file is
/// missing must not pass for a header or a title.
std::pair<const TableRow*, std::int64_t> find_header(const Head& head,
                                                     const ImageListOptions& options) {
  const TableRow& data = head.samples[0];
  const bool has_spaces = head.delimiter == kSpaces;
  const bool is_bare = !head.list->has_extension(data[*head.anchor]);
  const bool names_label = options.label && std::holds_alternative<std::string>(*options.label);
  const bool wants_header = options.header.value_or(names_label);
  // With extensions the candidate is the last row that is wide enough, since those above it can be
  // titles. With bare names it is the first, since those below it can be samples.
  const TableRow* candidate = &data;
  bool is_candidate_remark = false;
  bool is_above_header = false;
  for (auto row = head.above.rbegin(); row != head.above.rend(); ++row) {
    const std::size_t width = row->cells.size();
    if (options.header != false && (!has_spaces || width <= data.cells.size()) &&
        is_path_heading((*row)[*head.anchor], *head.list)) {
      // Lists that were joined have it more than once.
      return {&*row, std::ranges::find(head.above, row->cells, &TableRow::cells)->line + 1};
    }
    const bool is_narrow =
        has_spaces ? width != data.cells.size() : width < 2 && data.cells.size() > 1;
    const bool starts_with_id = is_bare && ascii::is_word((*row)[0], "_-/") && has_digit((*row)[0]);
    const bool is_title = is_narrow && !starts_with_id;
    const bool is_remark = row->is_comment && !is_commented_header(*row, head);
    if (is_title || (is_remark && (!wants_header || candidate != &data))) continue;
    const bool is_first = candidate == &data || is_candidate_remark;
    if (!is_first && !is_bare && !RowEvidence(*row, head).recurs) continue;
    is_above_header |= !is_first && RowEvidence(*candidate, head).header;
    candidate = &*row;
    is_candidate_remark = is_remark;
  }
  const std::int64_t line = candidate->line;
  if (options.header == false || (!options.header && candidate == &data)) return {nullptr, line};
  const RowEvidence evidence(*candidate, head);
  const bool is_certain = evidence.header != evidence.sample && !is_above_header;
  if (wants_header || (is_certain && evidence.header)) return {candidate, line + 1};
  if (is_certain && is_bare) return {nullptr, line};
  refuse_line(line, "is neither a header nor a sample for certain: ",
              quote(join(candidate->cells, {&head.delimiter, 1})),
              ". Pass header=True or header=False.");
}

class TableReader final : public ListReader {
 public:
  TableReader(const ListInput& input, const Head& head)
      : input_(input), reader_(input, head.delimiter, head.words_before_path) {
    const auto [header, first_line] = find_header(head, input.options);
    first_line_ = first_line;
    if (header != nullptr) header_ = *header;
    std::vector<ColumnSurvey> survey;
    for (const std::string& name : header_.cells) survey.push_back({name, true});
    for (const TableRow& row : head.samples) {
      survey.resize(std::max(survey.size(), header ? *head.anchor + 1 : row.cells.size()));
      for (std::size_t column = 0; column < survey.size(); ++column) {
        survey[column].is_used |= !row[column].empty();
        survey[column].names_images |= column == head.anchor || input.has_extension(row[column]);
      }
    }
    columns = choose_columns(survey, header != nullptr, input);
    width_ = survey.size();
    expects_extensions_ = input.has_extension(head.samples[0][columns.path]);
    // Spreadsheets part cells with semicolons where the comma is the decimal mark.
    has_decimal_commas = head.delimiter == ';';
  }

  bool next() override {
    while (reader_.next(row_)) {
      if (row_.line < first_line_ || row_.is_comment || !is_sample()) continue;
      if (row_.cells.size() <= width_) return true;
      refuse_line(row_.line, "has ", row_.cells.size(), " columns, and the list has ", width_,
                  ". Put a value that holds the delimiter in quotes.");
    }
    return false;
  }

  std::string_view cell(std::size_t column) const override { return row_[column]; }
  std::int64_t line() const override { return row_.line; }

 private:
  /// False for a remark such as `#todo`, and for the header again, as in lists that were joined.
  bool is_sample() const {
    const std::string_view path = cell(columns.path);
    if (input_.has_extension(path)) return true;
    // A row such as `#12,cat` has the shape of a sample.
    const bool fits_table = row_.cells.size() == width_ && (width_ > 1 || has_digit(path)) &&
                            !(expects_extensions_ && columns.path == 0);
    const bool is_remark = cell(0).starts_with('#') && !is_missing(cell(0)) && !fits_table;
    const auto is_same = [](const auto& a, const auto& b) {
      return ascii::lower(a) == ascii::lower(b);
    };
    const bool is_heading = !path.empty() && is_same(path, header_[columns.path]);
    if (!is_remark && !is_heading && (!expects_extensions_ || path.empty())) return true;
    if (input_.names_file(path)) return true;
    if (is_remark || std::ranges::equal(row_.cells, header_.cells, is_same)) return false;
    refuse_line(line(), "has ", quote(path), " where the path of ", input_.medium.one,
                " should be");
  }

  const ListInput& input_;
  CellReader reader_;
  TableRow row_;
  TableRow header_;
  std::size_t width_;
  std::int64_t first_line_;
  bool expects_extensions_;
};

}  // namespace

std::unique_ptr<ListReader> read_table(const ListInput& input) {
  return std::make_unique<TableReader>(input, read_head(input));
}

}  // namespace feedline
