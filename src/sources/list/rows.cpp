#include "sources/list/rows.h"

#include <algorithm>
#include <array>

#include "io/ascii.h"
#include "sources/file_names.h"
#include "sources/listing.h"
#include "sources/plain_text.h"

namespace feedline {
namespace {

using Positions = std::vector<std::size_t>;

// In the form that simplify() gives.
constexpr auto kPathNames =
    std::to_array<std::string_view>({"path", "file", "filename", "filepath", "fname", "image",
                                     "imagefile", "imagename", "imagepath", "img", "imgpath"});
constexpr auto kIdentifierNames = std::to_array<std::string_view>({"id", "imageid", "name"});
constexpr auto kBestLabelNames = std::to_array<std::string_view>({"label", "labels"});
constexpr auto kLabelNames = std::to_array<std::string_view>(
    {"category", "categoryid", "class", "classid", "classname", "cls", "labelid", "target"});
constexpr auto kCaptionNames = std::to_array<std::string_view>({"caption", "captions", "text"});
constexpr auto kNeverLabels = std::to_array<std::string_view>(
    {"", "caption", "captions", "comment", "comments", "fold", "height", "id", "imageid", "index",
     "note", "notes", "remarks", "split", "text", "unnamed:0", "url", "width"});

std::string simplify(std::string_view name) {
  std::string simple = ascii::lower(name);
  std::erase_if(simple, [](char c) { return c == ' ' || c == '_' || c == '-' || c == '#'; });
  return simple;
}

bool is_among(std::string_view name, std::span<const std::string_view> names) {
  return std::find(names.begin(), names.end(), simplify(name)) != names.end();
}

/// Looks columns up. Every failure is a ConfigError that names the option to pass.
struct ColumnFinder {
  Positions where(const std::function<bool(const ColumnSurvey&)>& test) const {
    Positions found;
    for (std::size_t at = 0; at < columns.size(); ++at) {
      if (test(columns[at])) found.push_back(at);
    }
    return found;
  }

  std::string describe(const Positions& positions) const {
    std::vector<std::string> names;
    for (const auto at : positions)
      names.push_back(has_header ? quote(columns[at].name) : concat(at));
    return first_few(names, 20);
  }

  std::size_t only(const Positions& found, std::string_view option) const {
    if (found.size() == 1) return found.front();
    refuse_list("it is ambiguous which column has the ", option, ": ", describe(found),
                ". Pass its ", has_header ? "name or position" : "position", " as ", option, "=",
                option == "label" ? ", a list for several, or [] for none." : ".");
  }

  std::size_t find(const ListColumn& wanted, std::string_view option) const {
    if (const int* position = std::get_if<int>(&wanted)) {
      const std::int64_t count = std::ssize(columns);
      if (*position >= -count && *position < count) return (*position + count) % count;
      refuse_list(option, "=", *position, " is beyond its ", count, " columns");
    }
    const auto& name = std::get<std::string>(wanted);
    if (!has_header) {
      refuse_list("it has no header, so no column is named ", quote(name), ". Pass a position as ",
                  option, "=; the first column is 0.");
    }
    Positions found = where([&](auto& c) { return c.name == name; });
    if (found.empty()) found = where([&](auto& c) { return simplify(c.name) == simplify(name); });
    if (!found.empty()) return only(found, option);
    refuse_list("it has no column named ", quote(name), ", only ",
                describe(where([](auto&) { return true; })));
  }

  std::span<const ColumnSurvey> columns;
  bool has_header;
};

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

void refuse_list_without_images(std::string_view first_row) {
  refuse_list(
      "none of its first rows has a path with an image's extension, or one that leads to a file. "
      "It starts with ",
      quote(first_row),
      R"(. Pass root= if the images lie elsewhere, and suffix=".jpg" if the list leaves that out.)");
}

ChosenColumns choose_columns(std::span<const ColumnSurvey> columns, bool has_header,
                             const ImageListOptions& options) {
  const ColumnFinder finder = {columns, has_header};
  ChosenColumns chosen;
  Positions paths =
      finder.where([](auto& c) { return c.names_images && is_among(c.name, kPathNames); });
  if (paths.empty()) paths = finder.where(&ColumnSurvey::names_images);
  chosen.path = options.path ? finder.find(*options.path, "path") : finder.only(paths, "path");
  if (options.caption) chosen.caption = finder.find(*options.caption, "caption");
  if (options.label) chosen.labels = {finder.find(*options.label, "label")};
  for (const ListColumn& label : options.labels.value_or(std::vector<ListColumn>())) {
    chosen.labels.push_back(finder.find(label, "label"));
  }
  const auto guess_label = [&](const auto& test) {
    if (options.labels || !chosen.labels.empty()) return false;
    Positions found = finder.where(test);
    std::erase_if(found, [&](std::size_t at) { return at == chosen.path || at == chosen.caption; });
    if (!found.empty()) chosen.labels = {finder.only(found, "label")};
    return !found.empty();
  };
  guess_label([](auto& c) { return is_among(c.name, kBestLabelNames); });
  guess_label([](auto& c) { return is_among(c.name, kLabelNames); });
  chosen.is_label_guessed = guess_label([&](auto& c) {
    return c.is_used && !c.names_images && !(has_header && is_among(c.name, kNeverLabels));
  });
  if (chosen.labels.size() == 1) chosen.label_heading = simplify(columns[chosen.labels[0]].name);
  const Positions texts = finder.where([](auto& c) { return is_among(c.name, kCaptionNames); });
  if (chosen.labels.empty() && !chosen.caption && !texts.empty()) chosen.caption = texts.front();
  for (const ListFilter& filter : options.where) {
    chosen.filtered.push_back(finder.find(filter.column, "where"));
  }
  return chosen;
}

bool is_path_heading(std::string_view cell, const ImageListOptions& options) {
  const std::string* given = options.path ? std::get_if<std::string>(&*options.path) : nullptr;
  if (given != nullptr) return simplify(cell) == simplify(*given);
  return is_among(cell, kPathNames) || is_among(cell, kIdentifierNames);
}

bool is_usual_heading(std::string_view cell) {
  const auto ends_it = [&](std::string_view ending) { return cell.ends_with(ending); };
  return is_among(cell, kBestLabelNames) || is_among(cell, kLabelNames) ||
         std::ranges::any_of(std::array{"_id", "Id", "_code", "_name", "_path"}, ends_it);
}

}  // namespace feedline
