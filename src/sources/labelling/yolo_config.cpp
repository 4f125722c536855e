#include "sources/labelling/yolo_config.h"

#include <yaml.h>

#include <algorithm>
#include <memory>
#include <new>
#include <nlohmann/json.hpp>
#include <set>
#include <span>

#include "io/ascii.h"
#include "sources/labelling/text_lines.h"
#include "sources/plain_text.h"
#include "sources/splits.h"

namespace feedline {
namespace {

constexpr int kMostYoloClasses = 100'000;

class YamlParser {
 public:
  explicit YamlParser(std::string_view text) : text_(text.empty() ? "" : text) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text_.data()),
                                 text_.size());
  }
  YamlParser(const YamlParser&) = delete;
  YamlParser& operator=(const YamlParser&) = delete;
  ~YamlParser() { yaml_parser_delete(&parser_); }

  /// libyaml takes quadratic time for deep nesting, and for many anchors.
  void check_limits() {
    constexpr int kDeepest = 32;
    constexpr int kMostAnchors = 100;
    int depth = 0;
    int anchors = 0;
    for (yaml_token_type_t type = YAML_NO_TOKEN; type != YAML_STREAM_END_TOKEN;) {
      yaml_token_t token;
      if (yaml_parser_scan(&parser_, &token) == 0) refuse();
      type = token.type;
      const auto line = static_cast<std::int64_t>(token.start_mark.line) + 1;
      yaml_token_delete(&token);
      if (type == YAML_BLOCK_SEQUENCE_START_TOKEN || type == YAML_BLOCK_MAPPING_START_TOKEN ||
          type == YAML_FLOW_SEQUENCE_START_TOKEN || type == YAML_FLOW_MAPPING_START_TOKEN) {
        if (++depth > kDeepest) refuse_at_line(line, "is nested more than ", kDeepest, " deep");
      } else if (type == YAML_BLOCK_END_TOKEN || type == YAML_FLOW_SEQUENCE_END_TOKEN ||
                 type == YAML_FLOW_MAPPING_END_TOKEN) {
        depth = std::max(depth - 1, 0);
      } else if (type == YAML_ANCHOR_TOKEN || type == YAML_TAG_DIRECTIVE_TOKEN) {
        if (++anchors > kMostAnchors) refuse_at_line(line, "is past ", kMostAnchors, " anchors");
      }
    }
  }

  /// An alias stays a reference to its anchor's node.
  void load(yaml_document_t& document) {
    if (yaml_parser_load(&parser_, &document) == 0) refuse();
  }

 private:
  [[noreturn]] void refuse() const {
    if (parser_.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
    const std::string_view problem = parser_.problem;
    if (parser_.error == YAML_READER_ERROR) {
      refuse_at_line(std::ranges::count(text_.substr(0, parser_.problem_offset), '\n') + 1,
                     "is not UTF-8 text (", problem, "). Save the file as UTF-8.");
    }
    const bool is_escape = problem.find("escape") != std::string_view::npos ||
                           problem.find("hexdecimal") != std::string_view::npos;
    refuse_at_line(static_cast<std::int64_t>(parser_.problem_mark.line) + 1,
                   "is not valid YAML: ", problem,
                   is_escape ? ". Put a Windows path in single quotes, or in none." : "",
                   problem.ends_with("start any token") ? ", such as a tab" : "");
  }

  std::string_view text_;
  yaml_parser_t parser_ = {};
};

class YamlNode {
 public:
  YamlNode(yaml_document_t& document, int index)
      : document_(&document), node_(yaml_document_get_node(&document, index)) {}

  std::int64_t line() const { return static_cast<std::int64_t>(node_->start_mark.line) + 1; }
  bool is_scalar() const { return node_->type == YAML_SCALAR_NODE; }
  bool is_list() const { return node_->type == YAML_SEQUENCE_NODE; }
  bool is_map() const { return node_ != nullptr && node_->type == YAML_MAPPING_NODE; }
  bool is_null() const {
    if (!is_scalar() || node_->data.scalar.style != YAML_PLAIN_SCALAR_STYLE) return false;
    return raw().empty() || raw() == "~" || raw() == "null" || raw() == "None";
  }

  /// It is short, since aliases may repeat it.
  std::string text(std::string_view what) const {
    constexpr std::size_t kLongest = 1000;
    if (!is_scalar()) refuse_at_line(line(), "has a list or a map where ", what, " belongs");
    if (raw().size() > kLongest || raw().find('\0') != std::string_view::npos) {
      refuse_at_line(line(), "has ", excerpt(raw()), " where ", what, " belongs");
    }
    return std::string(trim(raw()));
  }

  int count(std::string_view what) const {
    const std::optional<Number> number = parse_number(text(what));
    const std::int64_t whole = number ? number->integer.value_or(-1) : -1;
    if (whole < 0 || whole > kMostYoloClasses) {
      refuse_at_line(line(), "has ", excerpt(raw()), " where ", what, " belongs, from 0 to ",
                     kMostYoloClasses);
    }
    return static_cast<int>(whole);
  }

  /// Itself, unless it is a list.
  std::vector<YamlNode> items() const {
    if (!is_list()) return {*this};
    const std::span indices(node_->data.sequence.items.start, node_->data.sequence.items.top);
    if (indices.size() > kMostYoloClasses) refuse_at_line(line(), "has too long a list");
    std::vector<YamlNode> nodes;
    for (const int index : indices) nodes.emplace_back(*document_, index);
    return nodes;
  }

  std::vector<int> counts(std::string_view what) const {
    std::vector<int> numbers;
    for (const YamlNode& item : items()) numbers.push_back(item.count(what));
    return numbers;
  }

  void for_each_pair(const std::function<void(YamlNode key, YamlNode value)>& visit) const {
    for (const auto& pair :
         std::span(node_->data.mapping.pairs.start, node_->data.mapping.pairs.top)) {
      visit({*document_, pair.key}, {*document_, pair.value});
    }
  }

 private:
  std::string_view raw() const {
    return {reinterpret_cast<const char*>(node_->data.scalar.value), node_->data.scalar.length};
  }

  yaml_document_t* document_;
  const yaml_node_t* node_;
};

void set_class_name(std::vector<std::string>& names, std::size_t number, std::string_view name,
                    std::int64_t line) {
  if (number >= kMostYoloClasses) refuse_at_line(line, "is past ", kMostYoloClasses, " classes");
  if (number >= names.size()) names.resize(number + 1);
  if (!names[number].empty()) refuse_at_line(line, "names class ", number, " a second time");
  names[number] = class_name(name, line);
}

void read_yaml_names(const YamlNode& value, YoloConfig& config) {
  const auto add = [&](const YamlNode& number, const YamlNode& name) {
    set_class_name(config.names, number.count("a class number"), name.text("a name"), name.line());
  };
  if (value.is_scalar()) {
    config.names_file = value.text("a path");
  } else if (value.is_map()) {
    value.for_each_pair(add);
  } else {
    for (const YamlNode& item : value.items()) {
      if (item.is_map()) {
        item.for_each_pair(add);  // As in "- 0: cat".
      } else {
        set_class_name(config.names, config.names.size(), item.text("a name"), item.line());
      }
    }
  }
}

/// Whether it is a split's, as are "Train", "minival" and "test_night".
bool is_split_key(const std::string& key) {
  const std::string lower = ascii::lower(key);
  const auto has = [&](const char* word) { return lower.find(word) != std::string::npos; };
  return is_split_name(key) || lower == "default" || has("train") || has("val") || has("test");
}

/// Returns whether the setting is one that matters here.
bool read_yaml_setting(const std::string& key, const YamlNode& value, YoloConfig& config) {
  if (key == "path") {
    config.root = value.text("a path");
  } else if (key == "names") {
    read_yaml_names(value, config);
  } else if (key == "nc") {
    config.class_count = value.count("the number of classes");
  } else if (key == "flip_idx") {
    config.flip_idx = value.counts("a point's number");
  } else if (key == "kpt_shape") {
    config.keypoints = checked_keypoint_shape(value.counts("an extent of kpt_shape"));
  } else if (key == "roboflow") {
    config.is_from_roboflow = true;
  } else if (is_split_key(key) && !value.is_map()) {
    constexpr std::size_t kMostSplits = 100;
    constexpr std::size_t kMostEntries = 1000;
    const std::vector<YamlNode> items = value.items();
    if (config.splits.size() == kMostSplits || items.size() > kMostEntries) {
      refuse_at_line(value.line(), "is past ", kMostSplits, " splits, or ", kMostEntries,
                     " paths in one. List the images in a text file.");
    }
    YoloSplit split = {key, {}};
    for (const YamlNode& item : items) split.entries.push_back(item.text("a path"));
    std::erase(split.entries, "");
    if (!split.entries.empty()) config.splits.push_back(std::move(split));
  } else {
    return false;
  }
  return true;
}

void check_flip_idx(const YoloConfig& config) {
  std::vector<int> sorted = config.flip_idx;
  if (sorted.empty() || config.keypoints.points == 0) return;
  std::ranges::sort(sorted);
  if (std::ssize(sorted) == config.keypoints.points && sorted.back() == std::ssize(sorted) - 1 &&
      std::ranges::adjacent_find(sorted) == sorted.end()) {
    return;
  }
  throw DataError(concat("its flip_idx must have each number from 0 to ",
                         config.keypoints.points - 1, " once, as its kpt_shape has ",
                         config.keypoints.points, " points"));
}

}  // namespace

KeypointShape checked_keypoint_shape(const std::vector<int>& extents) {
  constexpr int kMostPoints = 10'000;
  if (extents.size() != 2 || extents[0] < 1 || extents[0] > kMostPoints ||
      (extents[1] != 2 && extents[1] != 3)) {
    throw DataError("kpt_shape must be the number of points, and then 2 or 3, as in [17, 3]");
  }
  return {extents[0], extents[1]};
}

YoloConfig parse_data_yaml(std::string_view text) {
  YamlParser(text).check_limits();
  yaml_document_t document;
  YamlParser(text).load(document);
  const std::unique_ptr<yaml_document_t, void (*)(yaml_document_t*)> owner(&document,
                                                                           yaml_document_delete);
  const YamlNode top(document, 1);
  if (!top.is_map()) throw DataError(R"(it has no settings, such as "train: images/train")");
  YoloConfig config;
  std::set<std::string> seen;
  top.for_each_pair([&](YamlNode key, YamlNode value) {
    const std::string name = key.text("a setting's name");
    if (value.is_null()) return;
    if (seen.contains(name)) refuse_at_line(key.line(), "sets ", excerpt(name), " a second time");
    if (read_yaml_setting(name, value, config)) seen.insert(name);
  });
  check_flip_idx(config);
  return config;
}

YoloConfig parse_darknet_data(std::string_view text) {
  YoloConfig config;
  for_each_line(text, [&](std::int64_t number, std::string_view line) {
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) return;
    const auto [before, after] = ascii::split(line.substr(0, line.find(" #")), '=');
    if (before.size() == line.size()) refuse_at_line(number, R"(is not as in "train = train.txt")");
    const std::string key(trim(before));
    const std::string value(trim(after));
    if (key == "names") config.names_file = value;
    if (key == "classes") {
      config.class_count = ascii::parse<int>(value).value_or(-1);
      if (config.class_count < 0 || config.class_count > kMostYoloClasses) {
        refuse_at_line(number, "has ", excerpt(value), " where the number of classes belongs");
      }
    }
    // Its "eval" names a metric.
    if (key != "eval" && is_split_key(key) && !value.empty())
      config.splits.push_back({key, {value}});
  });
  return config;
}

std::vector<std::string> parse_class_names(std::string_view text) {
  std::vector<std::string> names;
  for_each_line(text, [&](std::int64_t number, std::string_view line) {
    if (line.empty()) return;
    if (number > std::ssize(names) + 1) {
      refuse_at_line(std::ssize(names) + 1, "is empty, so the numbers of the classes after it ",
                     "are in doubt. Remove it, or give it a name.");
    }
    set_class_name(names, names.size(), line, number);
  });
  return names;
}

std::vector<std::string> parse_label_studio_notes(std::string_view text) {
  const nlohmann::json notes = nlohmann::json::parse(text, nullptr, false);
  const auto categories = notes.find("categories");
  std::vector<std::string> names;
  if (categories == notes.end() || !categories->is_array()) return names;
  for (const nlohmann::json& category : *categories) {
    const auto id = category.find("id");
    const auto name = category.find("name");
    if (id == category.end() || name == category.end() || !id->is_number_unsigned() ||
        !name->is_string() || id->get<std::uint64_t>() >= kMostYoloClasses) {
      return {};
    }
    names.resize(std::max(names.size(), id->get<std::size_t>() + 1));
    names[id->get<std::size_t>()] = class_name(name->get_ref<const std::string&>(), 1);
  }
  return names;
}

}  // namespace feedline
