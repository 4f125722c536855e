#include "sources/list/rows.h"

#include <algorithm>

#include "core/text.h"
#include "io/remote/address.h"
#include "sources/file_names.h"
#include "sources/list/faults.h"
#include "sources/list/line_reader.h"
#include "sources/plain_text.h"

namespace feedline {
namespace {

/// The first two marks that are not white space. A path may start with a bracket too.
std::string first_marks(const ListInput& input) {
  LineReader lines(input.bytes, input.options.encoding);
  std::string marks;
  while (const std::optional<std::string_view> line = lines.next()) {
    for (std::string_view rest = trim(*line); !rest.empty(); rest = trim(rest.substr(1))) {
      marks += rest.front();
      if (marks.size() == 2) return marks;
    }
  }
  return marks;
}

}  // namespace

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
  const std::string marks = first_marks(input);
  if (marks.empty()) throw ConfigError("it is empty");
  if (marks == "[{" || marks == "[[" || marks == "[\"") {
    throw ConfigError(
        "it is a JSON array, and JSON Lines has one object on each line. `jq -c '.[]'` converts "
        "it.");
  }
  return marks == "{\"" ? read_json_lines(input) : read_table(input);
}

void refuse_list_without_images(std::string_view first_row) {
  throw ConfigError(concat(
      "none of its first rows has a path with an image's extension, or one that leads to a file. "
      "It starts with ",
      quote(first_row),
      R"(. Pass root= if the images lie elsewhere, and suffix=".jpg" if the list leaves that out.)"));
}

}  // namespace feedline
