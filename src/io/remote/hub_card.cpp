#include "io/remote/hub_card.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/text.h"
#include "feedline/error.h"
#include "io/ascii.h"

namespace feedline {
namespace {

/// `  - key: value`, in which each part may be absent.
struct CardLine {
  explicit CardLine(std::string_view text) : indent(text.find_first_not_of(' ')), column(indent) {
    value = ascii::trim(text);
    is_item = value == "-" || value.starts_with("- ");
    if (is_item) {
      value = ascii::trim(value.substr(1));
      column = value.empty() ? indent + 2 : value.data() - text.data();
    }
    const auto [before, after] = ascii::split(value, ':');
    if (before.size() < value.size() && ascii::is_word(before, "_-") &&
        (after.empty() || after.front() == ' ')) {
      key = before;
      value = ascii::trim(after);
    }
    if (value.starts_with('#')) value = {};
  }

  std::size_t indent;
  std::size_t column;  ///< Of what follows the dash.
  bool is_item;
  std::string_view key;
  std::string_view value;
};

[[noreturn]] void refuse_card() {
  throw DataError(
      "the configs in its README.md are in a form of YAML that is not read. Name the files with a "
      "pattern.");
}

/// Takes a scalar from the start of `text`. One without quotes ends at one of `ends`.
std::string take_scalar(std::string_view& text, std::string_view ends) {
  text = ascii::trim(text);
  if (text.empty() || std::string_view("{[&*!|>").find(text.front()) != std::string_view::npos)
    refuse_card();
  std::string_view scalar;
  if (text.front() == '"' || text.front() == '\'') {
    const std::size_t close = text.find(text.front(), 1);
    if (close == std::string_view::npos) refuse_card();
    scalar = text.substr(1, close - 1);
    if (text.front() == '"' && scalar.find('\\') != std::string_view::npos) refuse_card();
    text.remove_prefix(close + 1);
  } else {
    scalar = text.substr(0, std::min(text.find(" #"), text.find_first_of(ends)));
    text.remove_prefix(scalar.size());
    scalar = ascii::trim(scalar);
  }
  text = ascii::trim(text);
  return std::string(scalar);
}

/// A scalar, a list in brackets, or nothing.
std::vector<std::string> read_scalars(std::string_view text) {
  std::vector<std::string> scalars;
  if (text.starts_with('[')) {
    do {
      text = ascii::trim(text.substr(1));
      if (!text.starts_with(']')) scalars.push_back(take_scalar(text, ",]"));
    } while (text.starts_with(','));
    if (!text.starts_with(']')) refuse_card();
    text = ascii::trim(text.substr(1));
  } else if (!text.empty()) {
    scalars.push_back(take_scalar(text, ""));
  }
  if (!text.empty() && !text.starts_with('#')) refuse_card();
  return scalars;
}

std::string read_scalar(std::string_view text) {
  std::vector<std::string> scalars = read_scalars(text);
  if (scalars.size() != 1) refuse_card();
  return std::move(scalars.front());
}

void add_patterns(std::string_view text, CardConfig& config) {
  for (std::string& pattern : read_scalars(text)) {
    if (config.splits.empty()) config.splits.emplace_back();
    config.splits.back().patterns.push_back(std::move(pattern));
  }
}

void read_setting(const CardLine& line, CardConfig& config) {
  if (line.key.empty() && !line.value.empty()) refuse_card();
  if (line.key == "config_name") config.name = read_scalar(line.value);
  if (line.key == "default") config.is_default = ascii::lower(read_scalar(line.value)) == "true";
  if (line.key == "data_dir") config.folder = read_scalar(line.value);
  if (line.key == "data_files") add_patterns(line.value, config);
}

void read_data_files(const CardLine& line, CardConfig& config) {
  if (line.key.empty()) return add_patterns(line.value, config);
  if (line.is_item) config.splits.emplace_back();
  if (config.splits.empty() || (line.key != "split" && line.key != "path")) refuse_card();
  if (line.key == "split") config.splits.back().name = read_scalar(line.value);
  if (line.key == "path") add_patterns(line.value, config);
}

/// The lines under the header's `configs:`, without blank ones and comments.
std::vector<CardLine> lines_of_configs(std::string_view readme) {
  if (readme.starts_with(ascii::kByteOrderMark)) readme.remove_prefix(ascii::kByteOrderMark.size());
  std::vector<CardLine> lines;
  bool is_in_header = false;
  bool is_in_configs = false;
  for (std::string_view text; !readme.empty();) {
    std::tie(text, readme) = ascii::split(readme, '\n');
    if (ascii::trim(text).empty() || (is_in_header && ascii::trim(text).starts_with('#'))) continue;
    if ((ascii::trim(text) == "---" && text.front() == '-') == is_in_header) break;
    if (!std::exchange(is_in_header, true)) continue;
    const CardLine line(text);
    if (line.indent == 0 && !line.is_item) {
      is_in_configs = line.key == "configs";
      if (is_in_configs && !read_scalars(line.value).empty()) refuse_card();
    } else if (is_in_configs) {
      lines.push_back(line);
    }
  }
  return lines;
}

}  // namespace

std::vector<CardConfig> parse_card(std::string_view readme) {
  const std::vector<CardLine> lines = lines_of_configs(readme);
  std::vector<CardConfig> configs;
  std::size_t column = 0;  // Of the current configuration's settings.
  std::string_view setting;
  for (const CardLine& line : lines) {
    if (line.is_item && line.indent == lines.front().indent) {
      configs.emplace_back();
      column = line.column;
    }
    if (configs.empty() || line.column < column) refuse_card();
    if (line.column == column) {
      setting = line.key;
      read_setting(line, configs.back());
    } else if (setting == "data_files") {
      read_data_files(line, configs.back());
    }
  }
  return configs;
}

}  // namespace feedline
