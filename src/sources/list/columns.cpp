// Which column holds what: by the options, and else by the content and the usual names.
#include <algorithm>
#include <array>
#include <functional>

#include "io/ascii.h"
#include "sources/list/rows.h"
#include "sources/listing.h"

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

class Chooser {
 public:
  Chooser(std::span<const ColumnSurvey> columns, bool has_header)
      : columns_(columns), has_header_(has_header) {
    for (std::size_t at = 0; at < columns.size(); ++at) {
      by_name_[simplify(columns[at].name)].push_back(at);
    }
  }

  std::size_t find(const ListColumn& wanted, std::string_view option) const {
    if (const int* position = std::get_if<int>(&wanted)) {
      const std::int64_t count = std::ssize(columns_);
      if (*position >= -count && *position < count) return (*position + count) % count;
      refuse_list(option, "=", *position, " is beyond its ", count, " columns");
    }
    const auto& name = std::get<std::string>(wanted);
    if (!has_header_) {
      refuse_list("it has no header, so no column is named ", quote(name), ". Pass a position as ",
                  option, "=; the first column is 0.");
    }
    if (const auto alike = by_name_.find(simplify(name)); alike != by_name_.end()) {
      Positions equal = alike->second;
      std::erase_if(equal, [&](std::size_t at) { return columns_[at].name != name; });
      return only(equal.empty() ? alike->second : equal, option);
    }
    refuse_list("it has no column named ", quote(name), ", only ",
                describe(where([](auto&) { return true; })));
  }

  Positions where(const std::function<bool(const ColumnSurvey&)>& test) const {
    Positions found;
    for (std::size_t at = 0; at < columns_.size(); ++at) {
      if (test(columns_[at])) found.push_back(at);
    }
    return found;
  }

  std::size_t only(const Positions& found, std::string_view option) const {
    if (found.size() == 1) return found.front();
    refuse_list("it is ambiguous which column has the ", option, ": ", describe(found),
                ". Pass its ", has_header_ ? "name or position" : "position", " as ", option, "=",
                option == "label" ? ", a list for several, or [] for none." : ".");
  }

 private:
  std::string describe(const Positions& positions) const {
    std::vector<std::string> names;
    for (const auto at : positions)
      names.push_back(has_header_ ? quote(columns_[at].name) : concat(at));
    return first_few(names, 20);
  }

  std::span<const ColumnSurvey> columns_;
  bool has_header_;
  TextMap<Positions> by_name_;
};

}  // namespace

ChosenColumns choose_columns(std::span<const ColumnSurvey> columns, bool has_header,
                             const ImageListOptions& options) {
  const Chooser chooser(columns, has_header);
  ChosenColumns chosen;
  Positions found =
      chooser.where([](auto& c) { return c.names_images && is_among(c.name, kPathNames); });
  if (found.empty()) found = chooser.where(&ColumnSurvey::names_images);
  chosen.path = options.path ? chooser.find(*options.path, "path") : chooser.only(found, "path");
  if (options.caption) chosen.caption = chooser.find(*options.caption, "caption");
  if (options.label) chosen.labels = {chooser.find(*options.label, "label")};
  for (const ListColumn& label : options.labels.value_or(std::vector<ListColumn>())) {
    chosen.labels.push_back(chooser.find(label, "label"));
  }
  const std::function<bool(const ColumnSurvey&)> guesses[] = {
      [](auto& c) { return is_among(c.name, kBestLabelNames); },
      [](auto& c) { return is_among(c.name, kLabelNames); },
      [&](auto& c) {
        return c.is_used && !c.names_images && !(has_header && is_among(c.name, kNeverLabels));
      }};
  for (const auto& guess : guesses) {
    if (options.labels || !chosen.labels.empty()) break;
    found = chooser.where(guess);
    std::erase_if(found, [&](std::size_t at) { return at == chosen.path || at == chosen.caption; });
    if (!found.empty()) chosen.labels = {chooser.only(found, "label")};
    chosen.is_label_guessed = &guess == &guesses[2];
  }
  if (chosen.labels.size() == 1) chosen.label_heading = simplify(columns[chosen.labels[0]].name);
  found = chooser.where([](auto& c) { return is_among(c.name, kCaptionNames); });
  if (chosen.labels.empty() && !chosen.caption && !found.empty()) chosen.caption = found.front();
  for (const ListFilter& filter : options.where) {
    chosen.filtered.push_back(chooser.find(filter.column, "where"));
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
