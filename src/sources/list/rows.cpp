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

// These are for videos and sounds alone.
constexpr auto kMediaPathNames = std::to_array<std::string_view>(
    {"audio", "audiofile", "audiofilepath", "audiopath", "slicefilename", "video", "videofile",
     "videofilepath", "videoname", "videopath", "wav", "wavfilename", "wavpath"});
constexpr auto kMediaIdentifierNames =
    std::to_array<std::string_view>({"audioid", "clipid", "videoid", "youtubeid", "ytid"});
constexpr auto kTranscriptNames =
    std::to_array<std::string_view>({"sentence", "transcript", "transcription"});
constexpr auto kMediaFacts = std::to_array<std::string_view>(
    {"channels", "duration", "end", "endseconds", "endtime", "fps", "frames", "length", "nframes",
     "numframes", "samplerate", "samplingrate", "stop", "timeend"});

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

/// Times choose parts of whole recordings in some lists, and in others tell where clips that are
/// cut already came from. So only the plainest names are taken without asking.
void choose_times(const ColumnFinder& finder, const ListInput& input, ChosenColumns& chosen) {
  const ImageListOptions& options = input.options;
  const auto find = [&](const std::optional<ListColumn>& given, std::string_view option) {
    if (!given) return std::optional<std::size_t>();
    const std::size_t column = finder.find(*given, option);
    const std::string name = simplify(finder.columns[column].name);
    const auto has = [&](const char* word) { return name.find(word) != std::string::npos; };
    if (has("frame") || has("sample") || has("milli") || name.ends_with("ms")) {
      refuse_list(option, "= must be in seconds, which ", quote(finder.columns[column].name),
                  " does not seem to be. Convert that column, or rename it.");
    }
    return std::optional(column);
  };
  const auto named = [&](const std::string& name) {
    const Positions found = finder.where([&](auto& c) { return simplify(c.name) == name; });
    return found.empty() ? std::nullopt : std::optional(finder.only(found, "start and end"));
  };
  chosen.start = find(options.start, "start");
  chosen.end = find(options.end, "end");
  chosen.duration = find(options.duration, "duration");
  if (chosen.has_times() || options.whole_files || !is_media(input.medium.kind)) return;
  chosen.start = named(concat(input.medium.name, "start"));
  chosen.end = named(concat(input.medium.name, "end"));
  if (chosen.has_times()) return;
  if (named("start") && named("end")) {
    chosen.start = named("start");
    chosen.end = named("end");
  } else if (named("offset") && named("duration") && !named("onset") && !named("start")) {
    chosen.start = named("offset");
    chosen.duration = named("duration");
  } else if (const Positions starts =
                 finder.where([](auto& c) { return is_start_heading(c.name); });
             !starts.empty()) {
    refuse_list("it is ambiguous whether its column ", finder.describe({starts.front()}),
                " chooses a part of each file. If so, name the columns as start=, and end= or "
                "duration=. If the files are cut to those times already, pass whole_files=True.");
  }
}

bool is_path_name(std::string_view name, const Medium& medium) {
  return is_among(name, kPathNames) || (is_media(medium.kind) && is_among(name, kMediaPathNames));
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
  return has_extension(cell) || names_file(cell);
}

bool ListInput::has_extension(std::string_view cell) const {
  return has_medium_extension(cell, medium);
}

bool has_medium_extension(std::string_view cell, const Medium& medium) {
  if (is_address(cell)) cell = cell.substr(0, cell.find('?'));
  return medium.is_listed_as_one(cell);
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

void refuse_list_without_images(std::string_view first_row, const ListInput& input) {
  const Medium& medium = input.medium;
  refuse_list("none of its first rows has a path with ", medium.one,
              "'s extension, or one that leads to a file. It starts with ", quote(first_row),
              ". Pass root= if the ", medium.plural, " lie elsewhere, and suffix=\"",
              medium.extensions.front(), "\" if the list leaves that out.");
}

void refuse_other_medium(std::span<const std::string> paths, const ListInput& input) {
  const auto medium_of = [&](std::string_view path) {
    return Medium::of_name(
        concat(is_address(path) ? path.substr(0, path.find('?')) : path, input.options.suffix));
  };
  const Medium* other = paths.empty() ? nullptr : medium_of(paths.front());
  if (other == nullptr || input.has_extension(other->extensions.front())) return;
  if (std::ranges::all_of(paths,
                          [&](const std::string& path) { return medium_of(path) == other; })) {
    refuse_list("it names ", other->plural, ", such as ", quote(paths.front()), ". ", other->title,
                "List reads those.");
  }
}

ChosenColumns choose_columns(std::span<const ColumnSurvey> columns, bool has_header,
                             const ListInput& input) {
  const ImageListOptions& options = input.options;
  const bool has_media = is_media(input.medium.kind);
  const ColumnFinder finder = {columns, has_header};
  ChosenColumns chosen;
  Positions paths =
      finder.where([&](auto& c) { return c.names_images && is_path_name(c.name, input.medium); });
  // A list may name a video, its sound and a still.
  const auto is_of_other = [&](std::size_t at) {
    return !simplify(columns[at].name).starts_with(input.medium.name);
  };
  if (has_media && !std::ranges::all_of(paths, is_of_other)) std::erase_if(paths, is_of_other);
  if (paths.empty()) paths = finder.where(&ColumnSurvey::names_images);
  chosen.path = options.path ? finder.find(*options.path, "path") : finder.only(paths, "path");
  choose_times(finder, input, chosen);
  if (options.caption) chosen.caption = finder.find(*options.caption, "caption");
  if (options.label) chosen.labels = {finder.find(*options.label, "label")};
  for (const ListColumn& label : options.labels.value_or(std::vector<ListColumn>())) {
    chosen.labels.push_back(finder.find(label, "label"));
  }
  const auto guess_label = [&](const auto& test) {
    if (options.labels || !chosen.labels.empty()) return false;
    Positions found = finder.where(test);
    std::erase_if(found, [&](std::size_t at) {
      return at == chosen.path || at == chosen.caption || at == chosen.start || at == chosen.end ||
             at == chosen.duration;
    });
    if (!found.empty()) chosen.labels = {finder.only(found, "label")};
    return !found.empty();
  };
  guess_label([](auto& c) { return is_among(c.name, kBestLabelNames); });
  guess_label([](auto& c) { return is_among(c.name, kLabelNames); });
  const Positions texts = finder.where([&](auto& c) {
    return is_among(c.name, kCaptionNames) || (has_media && is_among(c.name, kTranscriptNames));
  });
  chosen.is_label_guessed = guess_label([&](auto& c) {
    // Beside a transcript stand the speaker, the language and the like.
    const bool is_fact =
        has_media && (!texts.empty() || is_start_heading(c.name) || is_among(c.name, kMediaFacts) ||
                      is_among(c.name, kMediaIdentifierNames));
    if (is_fact) return false;
    return c.is_used && !c.names_images && !(has_header && is_among(c.name, kNeverLabels));
  });
  if (chosen.labels.size() == 1) chosen.label_heading = simplify(columns[chosen.labels[0]].name);
  if (chosen.labels.empty() && !chosen.caption && !texts.empty()) chosen.caption = texts.front();
  for (const ListFilter& filter : options.where) {
    chosen.filtered.push_back(finder.find(filter.column, "where"));
  }
  return chosen;
}

bool is_start_heading(std::string_view cell) {
  const std::string name = simplify(cell);
  if (name == "from") return true;
  return std::ranges::any_of(
      std::array{"start", "begin", "onset", "offset"},
      [&](const char* word) { return name.find(word) != std::string::npos; });
}

bool is_path_heading(std::string_view cell, const ListInput& input) {
  const ImageListOptions& options = input.options;
  const std::string* given = options.path ? std::get_if<std::string>(&*options.path) : nullptr;
  if (given != nullptr) return simplify(cell) == simplify(*given);
  return is_path_name(cell, input.medium) || is_among(cell, kIdentifierNames) ||
         (is_media(input.medium.kind) && is_among(cell, kMediaIdentifierNames));
}

bool is_usual_heading(std::string_view cell) {
  const auto ends_it = [&](std::string_view ending) { return cell.ends_with(ending); };
  return is_among(cell, kBestLabelNames) || is_among(cell, kLabelNames) ||
         std::ranges::any_of(std::array{"_id", "Id", "_code", "_name", "_path"}, ends_it);
}

}  // namespace feedline
