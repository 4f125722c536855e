#include "sources/list/rows.h"

#include <algorithm>

#include "io/remote/address.h"
#include "sources/file_names.h"
#include "sources/list/line_reader.h"
#include "sources/plain_text.h"

namespace feedline {

std::string_view ListInput::to_path(std::string_view cell, std::string& storage) const {
  storage.assign(cell).append(options.suffix);
  std::replace(storage.begin(), storage.end(), '\\', '/');
  return without_leading_dots(storage);
}

bool ListInput::names_file(std::string_view cell) const {
  std::string storage;
  return !cell.empty() && exists(std::string(to_path(cell, storage)));
}

bool ListInput::names_image(std::string_view cell) const {
  return has_image_extension(cell) || names_file(cell);
}

bool has_image_extension(std::string_view cell) {
  if (is_address(cell)) cell = cell.substr(0, cell.find('?'));
  return has_extension(cell, image_extensions()) || is_foreign_image(cell);
}

std::unique_ptr<ListReader> read_rows(const ListInput& input) {
  // The first two marks that are not white space decide. A path may start with a bracket too.
  LineReader lines(input.bytes, input.options.encoding);
  std::string marks;
  for (std::optional<std::string_view> line; marks.size() < 2 && (line = lines.next());) {
    for (*line = trim(*line); !line->empty() && marks.size() < 2; *line = trim(line->substr(1)))
      marks += line->front();
  }
  if (marks.empty()) refuse_list("it is empty");
  if (marks == "[{" || marks == "[[" || marks == "[\"") {
    refuse_list("it is a JSON array, and not one object on each line. `jq -c '.[]'` converts it.");
  }
  return marks == "{\"" ? read_json_lines(input) : read_table(input);
}

void refuse_encoding(std::int64_t line, std::string_view what) {
  refuse_line(line, "has ", what, " that is not UTF-8. Save the list as UTF-8, or name its ",
              R"(encoding, as in encoding="cp1252".)");
}

std::string quote(std::string_view text) {
  constexpr std::size_t kShown = 120;
  const std::string clean = without_credentials(text);
  return concat('"', clean.substr(0, kShown), clean.size() > kShown ? "...\"" : "\"");
}

void refuse_list_without_images(std::string_view first_row) {
  refuse_list(
      "none of its first rows has a path with an image's extension, or one that leads to a file. "
      "It starts with ",
      quote(first_row),
      R"(. Pass root= if the images lie elsewhere, and suffix=".jpg" if the list leaves that out.)");
}

}  // namespace feedline
