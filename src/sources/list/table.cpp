// CSV, TSV and `path label` lines. The paths of images anchor the layout: the delimiter is the one
// that sets most of them apart, the data start with the first, and the header is above that.
#include <algorithm>
#include <array>
#include <exception>
#include <tuple>

#include "io/ascii.h"
#include "sources/list/cell_reader.h"
#include "sources/list/cells.h"
#include "sources/list/rows.h"
#include "sources/plain_text.h"

namespace feedline {
namespace {

constexpr std::array kDelimiters = {CellReader::kWholeLines, '\t', ',', ';', '|',
                                    CellReader::kSpaces};
// Asking whether a cell names a file is slow, and a table may have thousands of columns.
constexpr std::size_t kCellsLookedUp = 8;

/// As `# a.jpg,3` is, which would pass for a sample.
bool is_commented_out(const TableRow& row, const ListInput& input) {
  return row.is_comment && std::ranges::any_of(row.cells, has_image_extension) &&
         !input.names_file(row[0]);
}

/// The first rows, as one delimiter splits them.
struct Head {
  Head(const ListInput& input, char candidate, std::size_t words)
      : delimiter(candidate), words_before_path(words) {
    CellReader reader = open(input);
    try {
      for (TableRow row; rows.size() < ListReader::kHeadRows && reader.next(row);) {
        if (!is_commented_out(row, input)) rows.push_back(row);
      }
    } catch (const ConfigError&) {
      fault = std::current_exception();  // Perhaps only that of a wrong delimiter.
    }
    for (const TableRow& row : rows) {
      for (std::size_t at = 0; at < row.cells.size() && !anchor; ++at) {
        if (at < kCellsLookedUp ? input.names_image(row[at]) : has_image_extension(row[at])) {
          anchor = at;
        }
      }
      if (!anchor) ++first_data;
      if (!anchor || !input.names_image(row[*anchor])) continue;
      samples.push_back(row);
      path_bytes += std::ssize(row[*anchor]);
    }
    has_heading = anchor && first_data > 0 && delimiter != CellReader::kSpaces &&
                  is_path_heading(rows[first_data - 1][*anchor], input.options);
  }

  CellReader open(const ListInput& input) const {
    return {LineReader(input.bytes, input.options.encoding), delimiter, words_before_path};
  }

  /// `3,a.jpg` ends like an image as a whole, too; the comma leaves a shorter path.
  /// With no labels in the first rows, only the header shows the delimiter.
  auto merit() const { return std::tuple(samples.size(), -path_bytes, has_heading); }

  char delimiter;
  std::size_t words_before_path;
  std::vector<TableRow> rows;
  std::vector<TableRow> samples;  // The rows that name an image.
  std::exception_ptr fault;
  std::size_t first_data = 0;
  std::optional<std::size_t> anchor;  // A column of paths.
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
  for (const char delimiter : std::span(kDelimiters).subspan(given ? kDelimiters.size() : 1)) {
    Head head(input, delimiter, words);
    if (head.merit() > best.merit()) best = std::move(head);
  }
  if (!best.anchor && best.fault) std::rethrow_exception(best.fault);
  if (!best.anchor) refuse_list_without_images(best.rows.empty() ? "" : join(best.rows[0].cells));
  const bool has_words = best.delimiter == CellReader::kSpaces || best.delimiter == kDelimiters[0];
  const std::size_t found = has_words && words == 0 ? count_words_before_path(best, input) : 0;
  if (found == 0) return best;
  const Head parted(input, CellReader::kSpaces, found);
  return parted.anchor ? parted : best;
}

bool has_digit(std::string_view cell) {
  return cell.find_first_of("0123456789") != std::string_view::npos;
}

/// What speaks for a row above the first image being the header, and for its being a sample.
struct Likeness {
  Likeness(const TableRow& row, const Head& head) {
    const std::string_view path = row[*head.anchor];
    const std::string_view below = head.samples[0][*head.anchor];
    const bool is_bare = !has_image_extension(below);
    const bool has_ending =
        ascii::is_word(path.substr(std::min(path.rfind('.'), path.size())), ".");
    header = !is_bare && (!has_ending || path.ends_with('.'));
    sample = path.find_first_of("/\\") != std::string::npos ||
             (is_bare && has_digit(path) && has_digit(below));
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      const std::string_view cell = row[column];
      if (is_missing(cell)) continue;
      const auto is_numbered = [&](const TableRow& other) { return has_digit(other[column]); };
      const auto is_equal = [&](const TableRow& other) { return other[column] == cell; };
      header |= is_usual_heading(cell) ||
                (!has_digit(cell) && std::ranges::all_of(head.samples, is_numbered));
      recurs |= std::ranges::any_of(head.samples, is_equal);
      sample |= recurs || (parse_number(cell) && head.samples[0].cells.size() > 1);
    }
    // So pandas heads columns that have no names.
    const bool is_unnamed = row[0] == "0" && row[1] == "1";
    header |= is_unnamed;
    if (is_unnamed) sample = parse_number(below).has_value();
  }

  bool header;
  bool sample;
  bool recurs = false;  // One of its cells comes again in that column.
};

/// The header, if there is one, and the line on which the samples start. Rows that are too narrow
/// to be either are titles. A sample whose file is missing must not pass for a header or a title.
std::pair<const TableRow*, std::int64_t> find_header(const Head& head,
                                                     const ImageListOptions& options) {
  const TableRow& data = head.samples[0];
  const bool has_spaces = head.delimiter == CellReader::kSpaces;
  const bool is_bare = !has_image_extension(data[*head.anchor]);
  const TableRow* first = nullptr;  // Of the rows that are wide enough.
  const TableRow* header = nullptr;
  bool hides_samples = false;
  for (std::size_t at = head.first_data; at-- > 0;) {
    const TableRow& row = head.rows[at];
    const std::size_t width = row.cells.size();
    if (options.header != false && (!has_spaces || width <= data.cells.size()) &&
        is_path_heading(row[*head.anchor], options)) {
      // Lists that were joined have it more than once.
      return {&row, std::ranges::find(head.rows, row.cells, &TableRow::cells)->line + 1};
    }
    const bool is_narrow =
        has_spaces ? width != data.cells.size() : width < 2 && data.cells.size() > 1;
    if (is_narrow && !(is_bare && ascii::is_word(row[0], "_-/") && has_digit(row[0]))) continue;
    const Likeness likeness(row, head);
    hides_samples |= header != nullptr && !row.is_comment && (is_bare || likeness.recurs);
    if (header == nullptr && likeness.header) header = &row;
    if (!row.is_comment) first = &row;
  }
  if (options.header == false) return {nullptr, first != nullptr ? first->line : data.line};
  if (first == nullptr && header == nullptr && !options.header) return {nullptr, data.line};
  const TableRow* row = header != nullptr && !hides_samples ? header : first ? first : &data;
  if (options.header || (options.label && options.label->index() == 0)) return {row, row->line + 1};
  const bool is_sample = Likeness(*row, head).sample;
  if (row == header && !is_sample) return {row, row->line + 1};
  if (header == nullptr && is_bare && is_sample) return {nullptr, row->line};
  refuse_line(row->line, "is neither a header nor a sample for certain: ",
              quote(join(row->cells, {&head.delimiter, 1})), ". Pass header=True or header=False.");
}

class TableReader final : public ListReader {
 public:
  TableReader(const ListInput& input, const Head& head) : input_(input), reader_(head.open(input)) {
    const auto [header, first_line] = find_header(head, input.options);
    first_line_ = first_line;
    if (header != nullptr) header_ = *header;
    std::vector<ColumnSurvey> survey;
    for (const std::string& name : header_.cells) survey.push_back({name, true});
    for (const TableRow& row : head.samples) {
      survey.resize(std::max(survey.size(), header ? *head.anchor + 1 : row.cells.size()));
      for (std::size_t column = 0; column < survey.size(); ++column) {
        survey[column].is_used |= !row[column].empty();
        survey[column].names_images |= column == head.anchor || has_image_extension(row[column]);
      }
    }
    columns = choose_columns(survey, header != nullptr, input.options);
    width_ = survey.size();
    expects_extensions_ = has_image_extension(head.samples[0][columns.path]);
    // Spreadsheets part cells with semicolons where the comma is the decimal mark.
    has_decimal_commas = head.delimiter == ';';
  }

  bool next() override {
    while (reader_.next(row_)) {
      if (row_.line < first_line_ || !is_sample()) continue;
      if (row_.cells.size() <= width_) return true;
      refuse_line(row_.line, "has ", row_.cells.size(), " columns, and the list has ", width_,
                  ". Put a value that holds the delimiter in quotes.");
    }
    return false;
  }

  std::string_view cell(std::size_t column) const override { return row_[column]; }
  std::int64_t line() const override { return row_.line; }

 private:
  /// False for a comment, and for the header again, as in lists that were joined.
  bool is_sample() const {
    const std::string_view path = cell(columns.path);
    if (is_commented_out(row_, input_)) return false;
    if (has_image_extension(path)) return true;
    // A row such as `#12,cat` has the shape of a sample.
    const bool fits_table = row_.cells.size() == width_ && (width_ > 1 || has_digit(path)) &&
                            !(expects_extensions_ && columns.path == 0);
    const bool is_remark =
        row_.is_comment || (cell(0).starts_with('#') && !is_missing(cell(0)) && !fits_table);
    const auto is_same = [](auto& a, auto& b) { return ascii::lower(a) == ascii::lower(b); };
    const std::string_view heading = header_[columns.path];
    const bool is_heading = !path.empty() && is_same(path, heading);
    if (!is_remark && !is_heading && (!expects_extensions_ || path.empty())) return true;
    if (width_ > 1 && std::ranges::equal(row_.cells, header_.cells, is_same)) return false;
    if (input_.names_file(path)) return true;
    if (is_remark || (is_heading && width_ == 1)) return false;
    refuse_line(line(), "has ", quote(path), " where the path of an image should be");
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
