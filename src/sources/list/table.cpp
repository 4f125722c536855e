// CSV, TSV and `path label` lines. The paths of images anchor the layout: the delimiter is the one
// that sets most of them apart, the data start with the first, and the header is above that.
#include <algorithm>
#include <array>
#include <exception>
#include <tuple>
#include <utility>

#include "core/text.h"
#include "sources/list/cell_reader.h"
#include "sources/list/columns.h"
#include "sources/list/faults.h"
#include "sources/list/rows.h"

namespace feedline {
namespace {

constexpr std::array kDelimiters = {CellReader::kWholeLines, '\t', ',', ';', '|',
                                    CellReader::kSpaces};
// Asking whether a cell names a file is slow, and a table may have thousands of columns.
constexpr std::size_t kCellsLookedUp = 8;

struct Row {
  std::int64_t line;
  std::vector<std::string> cells;

  std::string_view operator[](std::size_t column) const {
    return column < cells.size() ? cells[column] : std::string_view();
  }
};

CellReader open_cells(const ListInput& input, char delimiter) {
  return {LineReader(input.bytes, input.options.encoding), delimiter};
}

/// As `# a.jpg,3` is, which would pass for a sample.
bool is_commented_out(std::span<const std::string_view> cells, const ListInput& input) {
  return cells.front().starts_with("# ") && std::ranges::any_of(cells, has_image_extension) &&
         !input.names_file(cells.front());
}

/// The first rows, as one delimiter splits them.
struct Head {
  Head(const ListInput& input, char candidate) : delimiter(candidate) {
    CellReader reader = open_cells(input, delimiter);
    try {
      while (rows.size() < ListReader::kHeadRows) {
        const std::span<const std::string_view> cells = reader.next();
        if (cells.empty()) break;
        if (is_commented_out(cells, input)) continue;
        rows.push_back({reader.line(), {cells.begin(), cells.end()}});
      }
    } catch (const ConfigError&) {
      fault = std::current_exception();  // Perhaps only that of a wrong delimiter.
    }
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (paths == 0) find_anchor(input, row);
      if (anchor && input.names_image(rows[row][*anchor])) {
        ++paths;
        path_bytes += std::ssize(rows[row][*anchor]);
      }
    }
    has_heading = anchor && first_data > 0 && delimiter != CellReader::kSpaces &&
                  is_path_heading(rows[first_data - 1][*anchor], input.options);
  }

  void find_anchor(const ListInput& input, std::size_t row) {
    first_data = row;
    for (std::size_t column = 0; column < rows[row].cells.size() && !anchor; ++column) {
      const std::string_view cell = rows[row][column];
      if (column < kCellsLookedUp ? input.names_image(cell) : has_image_extension(cell)) {
        anchor = column;
      }
    }
  }

  /// `3,a.jpg` ends like an image as a whole, too; the comma leaves a shorter path.
  /// With no labels in the first rows, only the header shows the delimiter.
  auto merit() const { return std::tuple(paths, -path_bytes, has_heading); }

  char delimiter;
  std::vector<Row> rows;
  std::exception_ptr fault;
  std::size_t first_data = 0;
  std::optional<std::size_t> anchor;  // A column of paths.
  bool has_heading = false;
  std::int64_t paths = 0;
  std::int64_t path_bytes = 0;
};

Head read_head(const ListInput& input) {
  const std::optional<char> given = input.options.delimiter;
  Head best(input, given.value_or(kDelimiters.front()));
  for (const char delimiter : std::span(kDelimiters).subspan(given ? kDelimiters.size() : 1)) {
    Head head(input, delimiter);
    if (head.merit() > best.merit()) best = std::move(head);
  }
  if (best.anchor) return best;
  if (best.fault) std::rethrow_exception(best.fault);
  refuse_list_without_images(best.rows.empty() ? "" : join(best.rows.front().cells));
}

/// Of the rows above the data: the one that names the paths, else the nearest that is wide enough.
/// Those above it are titles.
const Row* find_header(const Head& head, const ListInput& input) {
  const auto first = std::make_reverse_iterator(head.rows.begin() + head.first_data);
  const Row& data = head.rows[head.first_data];
  auto header = std::find_if(first, head.rows.rend(), [&](const Row& row) {
    const bool is_sentence =
        head.delimiter == CellReader::kSpaces && row.cells.size() > data.cells.size();
    return !is_sentence && is_path_heading(row[*head.anchor], input.options);
  });
  if (header != head.rows.rend()) return &*header;
  header = std::find_if(first, head.rows.rend(), [&](const Row& row) {
    if (head.delimiter == CellReader::kSpaces) return row.cells.size() == data.cells.size();
    return row.cells.size() >= std::min<std::size_t>(data.cells.size(), 2);
  });
  if (header == head.rows.rend()) return nullptr;

  // A first row whose path is blank or wrong must not pass for a header, and vanish.
  const std::string_view heading = (*header)[*head.anchor];
  const bool has_number = std::any_of(header->cells.begin(), header->cells.end(), [&](auto& cell) {
    return !cell.empty() && cell.find_first_not_of("0123456789.-") == std::string::npos;
  });
  const bool is_unnamed = header->cells.size() > 1 && (*header)[0] == "0" && (*header)[1] == "1";
  const bool is_data = has_number || heading.find_first_of("/\\") != std::string_view::npos;
  if (is_data && !is_unnamed && data.cells.size() > 1) {
    refuse_line(header->line, concat("is neither a header nor a sample: ",
                                     quote(join(header->cells, {&head.delimiter, 1}))));
  }
  return &*header;
}

std::vector<ColumnSurvey> survey(const Head& head, const Row* header, const ListInput& input) {
  std::vector<ColumnSurvey> columns;
  if (header != nullptr) {
    for (const std::string& name : header->cells) columns.push_back({name, true});
  }
  for (const Row& row : std::span(head.rows).subspan(head.first_data)) {
    // Titles, comments and totals say nothing about the columns.
    if (!input.names_image(row[*head.anchor])) continue;
    const std::size_t width = header != nullptr ? *head.anchor + 1 : row.cells.size();
    columns.resize(std::max(columns.size(), width));
    for (std::size_t column = 0; column < columns.size(); ++column) {
      columns[column].is_used |= !row[column].empty();
      columns[column].names_images |= column == head.anchor || has_image_extension(row[column]);
    }
  }
  return columns;
}

class TableReader final : public ListReader {
 public:
  TableReader(const ListInput& input, const Head& head)
      : input_(&input), delimiter_(head.delimiter), cells_(open_cells(input, delimiter_)) {
    const Row* header = find_header(head, input);
    const std::vector<ColumnSurvey> columns = survey(head, header, input);
    chosen_ = choose_columns(columns, header != nullptr, input.options);
    width_ = columns.size();
    first_line_ = header != nullptr ? header->line + 1 : head.rows[head.first_data].line;
    if (header != nullptr) heading_ = (*header)[chosen_.path];
    expects_extensions_ = has_image_extension(head.rows[head.first_data][chosen_.path]);
  }

  const ListRow* next() override {
    for (std::span cells = cells_.next(); !cells.empty(); cells = cells_.next()) {
      const auto cell = [&](std::size_t column) {
        return column < cells.size() ? cells[column] : std::string_view();
      };
      row_.line = cells_.line();
      row_.path = cell(chosen_.path);
      if (row_.line < first_line_ || !is_sample(cells)) continue;
      if (cells.size() > width_) {
        refuse_line(row_.line, concat("has ", cells.size(), " columns, and the list has ", width_,
                                      ". Put a value that holds the delimiter in quotes."));
      }
      row_.labels.clear();
      for (const std::size_t column : chosen_.labels) row_.labels.push_back(cell(column));
      row_.filtered.clear();
      for (const std::size_t column : chosen_.filtered) row_.filtered.push_back(cell(column));
      return &row_;
    }
    return nullptr;
  }

  bool has_label_vectors() const override { return input_->options.labels.has_value(); }
  /// Spreadsheets part cells with semicolons where the comma is the decimal mark.
  bool has_decimal_commas() const override { return delimiter_ == ';'; }

 private:
  /// False for a comment, and for the header again, as in lists that were joined.
  bool is_sample(std::span<const std::string_view> cells) const {
    if (is_commented_out(cells, *input_)) return false;
    if (has_image_extension(row_.path)) return true;
    const bool is_remark =
        cells.front().starts_with('#') || (!heading_.empty() && row_.path == heading_);
    if (!is_remark && (!expects_extensions_ || row_.path.empty())) return true;
    if (input_->names_image(row_.path)) return true;
    if (is_remark) return false;
    refuse_line(row_.line,
                concat("has ", quote(row_.path), " where the path of an image should be"));
  }

  const ListInput* input_;
  char delimiter_;
  CellReader cells_;
  ChosenColumns chosen_;
  std::size_t width_;
  std::int64_t first_line_;
  std::string heading_;  // Of the paths.
  bool expects_extensions_;
  ListRow row_;
};

}  // namespace

std::unique_ptr<ListReader> read_table(const ListInput& input) {
  return std::make_unique<TableReader>(input, read_head(input));
}

}  // namespace feedline
