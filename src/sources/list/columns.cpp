#include "sources/list/columns.h"

#include <algorithm>
#include <array>
#include <functional>

#include "core/text.h"
#include "io/ascii.h"
#include "sources/list/faults.h"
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
constexpr auto kNeverLabels = std::to_array<std::string_view>(
    {"", "caption", "comment", "comments", "fold", "height", "id", "imageid", "index", "note",
     "notes", "remarks", "split", "text", "unnamed:0", "url", "width"});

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
      : columns_(columns), has_header_(has_header) {}

  std::size_t find(const ListColumn& wanted, std::string_view option) const {
    if (const int* position = std::get_if<int>(&wanted)) {
      const std::int64_t count = std::ssize(columns_);
      if (*position >= -count && *position < count) return (*position + count) % count;
      throw ConfigError(concat(option, "=", *position, " is beyond its ", count, " columns"));
    }
    const auto& name = std::get<std::string>(wanted);
    if (!has_header_) {
      throw ConfigError(concat("it has no header, so no column is named ", quote(name),
                               ". Pass a position as ", option, "=; the first column is 0."));
    }
    Positions found = where([&](const ColumnSurvey& c) { return c.name == name; });
    if (found.empty()) {
      found = where([&](const ColumnSurvey& c) { return simplify(c.name) == simplify(name); });
    }
    if (!found.empty()) return only(found, option);
    throw ConfigError(concat("it has no column named ", quote(name), ", only ",
                             describe(where([](const ColumnSurvey&) { return true; }))));
  }

  std::size_t guess_path() const {
    const Positions named =
        where([](const ColumnSurvey& c) { return c.names_images && is_among(c.name, kPathNames); });
    return only(named.empty() ? where(&ColumnSurvey::names_images) : named, "path");
  }

  Positions guess_label(std::size_t path) const {
    const std::function<bool(const ColumnSurvey&)> tests[] = {
        [](const ColumnSurvey& c) { return is_among(c.name, kBestLabelNames); },
        [](const ColumnSurvey& c) { return is_among(c.name, kLabelNames); },
        [&](const ColumnSurvey& c) {
          return c.is_used && !c.names_images && !(has_header_ && is_among(c.name, kNeverLabels));
        }};
    for (const auto& test : tests) {
      Positions found = where(test);
      std::erase(found, path);
      if (!found.empty()) return {only(found, "label")};
    }
    return {};
  }

 private:
  Positions where(const std::function<bool(const ColumnSurvey&)>& test) const {
    Positions found;
    for (std::size_t position = 0; position < columns_.size(); ++position) {
      if (test(columns_[position])) found.push_back(position);
    }
    return found;
  }

  std::size_t only(const Positions& found, std::string_view option) const {
    if (found.size() == 1) return found.front();
    throw ConfigError(concat("it is ambiguous which column has the ", option, ": ", describe(found),
                             ". Pass its ", has_header_ ? "name or position" : "position", " as ",
                             option, "=",
                             option == "label" ? ", a list for several, or [] for none." : "."));
  }

  std::string describe(const Positions& positions) const {
    constexpr std::size_t kShown = 20;
    std::vector<std::string> names;
    for (const std::size_t position : positions) {
      names.push_back(has_header_ ? quote(columns_[position].name) : concat(position));
    }
    return first_few(names, kShown);
  }

  std::span<const ColumnSurvey> columns_;
  bool has_header_;
};

}  // namespace

ChosenColumns choose_columns(std::span<const ColumnSurvey> columns, bool has_header,
                             const ImageListOptions& options) {
  const Chooser chooser(columns, has_header);
  ChosenColumns chosen;
  chosen.path = options.path ? chooser.find(*options.path, "path") : chooser.guess_path();
  if (options.labels) {
    for (const ListColumn& label : *options.labels) {
      chosen.labels.push_back(chooser.find(label, "label"));
    }
  } else if (options.label) {
    chosen.labels = {chooser.find(*options.label, "label")};
  } else {
    chosen.labels = chooser.guess_label(chosen.path);
  }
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

}  // namespace feedline
