#include "sources/coco/coco_file.h"

#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>
#include <vector>

#include "core/sample_limits.h"
#include "core/text.h"
#include "feedline/error.h"
#include "feedline/limits.h"
#include "io/ascii.h"
#include "sources/coco/json_pieces.h"

namespace feedline {
namespace {

using Json = simdjson::dom::element;
using JsonList = simdjson::dom::array;

template <typename T>
std::optional<T> as(Json json) {
  T value = {};
  if (json.get(value) != simdjson::SUCCESS) return std::nullopt;
  return value;
}

/// Null counts as absent.
std::optional<Json> find(Json object, std::string_view key) {
  Json member;
  if (object[key].get(member) != simdjson::SUCCESS || member.is_null()) return std::nullopt;
  return member;
}

Json need(Json object, std::string_view key) {
  if (const std::optional<Json> member = find(object, key)) return *member;
  throw DataError(concat("it has no \"", key, "\""));
}

[[noreturn]] void refuse(std::string_view key, Json found, std::string_view wanted) {
  constexpr std::size_t kShown = 60;
  std::string text = simdjson::minify(found);
  if (text == R"("")") text = "NaN, Infinity or an empty string";  // See cut_json().
  if (text.size() > kShown) text.replace(kShown, std::string::npos, "...");
  throw DataError(concat("its \"", key, "\" has ", text, ", where ", wanted, " should be"));
}

/// Converters write 7, 7.0 or "7".
template <typename T>
std::optional<T> as_number(Json json) {
  const std::optional<std::string_view> text = as<std::string_view>(json);
  if (!text) return as<T>(json);
  const std::optional<T> number = ascii::parse<T>(*text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

double real(std::string_view key, Json json) {
  if (const std::optional<double> number = as_number<double>(json)) return *number;
  refuse(key, json, "a finite number");
}

std::int64_t integer(std::string_view key, Json json) {
  constexpr double kExactUpTo = 0x1p53;
  if (const std::optional<std::int64_t> number = as_number<std::int64_t>(json)) return *number;
  const std::optional<double> number = as_number<double>(json);
  if (!number || std::abs(*number) > kExactUpTo || *number != std::floor(*number)) {
    refuse(key, json, "an integer");
  }
  return static_cast<std::int64_t>(*number);
}

std::int64_t integer_at(Json object, std::string_view key) {
  return integer(key, need(object, key));
}

int side(std::string_view key, Json json) {
  const std::int64_t pixels = integer(key, json);
  if (pixels < 1 || pixels > kMaxSide) refuse(key, json, "a number of pixels");
  return static_cast<int>(pixels);
}

JsonList list(std::string_view key, Json json, std::optional<std::size_t> length = std::nullopt) {
  const std::optional<JsonList> items = as<JsonList>(json);
  if (items && items->size() == length.value_or(items->size())) return *items;
  refuse(key, json, length ? concat("a list of ", *length, " numbers") : "a list");
}

std::string file_name_of(Json image) {
  // LVIS has only an address, which ends with COCO's folder and name.
  const std::optional<Json> address =
      find(image, "file_name") ? std::nullopt : find(image, "coco_url");
  const Json json = address ? *address : need(image, "file_name");
  std::string name(as<std::string_view>(json).value_or(""));
  if (address) name.erase(0, name.rfind('/', name.rfind('/') - 1) + 1);
  if (name.empty() || name.find('\0') != std::string::npos) refuse("file_name", json, "a path");
  std::ranges::replace(name, '\\', '/');
  return name;
}

/// simdjson does not tell where a fault is, so a slower parser is asked.
[[noreturn]] void refuse_syntax(const JsonPiece& piece, simdjson::error_code code) {
  try {
    std::ignore = nlohmann::json::parse(piece.text);
  } catch (const nlohmann::json::parse_error& error) {
    const std::string_view message = error.what();
    const std::string_view cause = message.substr(message.find(": ") + 2);
    throw DataError(concat("it is not valid JSON at byte ",
                           piece.offset + static_cast<std::int64_t>(error.byte), ": ",
                           cause.substr(0, cause.find("; last read"))));
  } catch (const nlohmann::json::exception&) {
    // It is no help, then.
  }
  throw DataError(concat("its JSON cannot be read: ", simdjson::error_message(code)));
}

class Parser {
 public:
  explicit Parser(bool with_regions) : with_regions_(with_regions) {}

  void add(JsonPiece& piece) {
    piece.text.reserve(piece.text.size() + simdjson::SIMDJSON_PADDING);
    // It sets memory aside for each level, and no text has more levels than bytes.
    const std::size_t depth = std::min<std::size_t>(limits().max_json_depth, piece.text.size()) + 1;
    simdjson::error_code code = simdjson::SUCCESS;
    if (depth > json_.max_depth()) code = json_.allocate(piece.text.size(), depth);
    simdjson::dom::object root;
    if (code == simdjson::SUCCESS) code = json_.parse(piece.text).get(root);
    if (code != simdjson::SUCCESS) refuse_syntax(piece, code);

    for (const auto [key, entries] : root) {
      if (key == "images") add_each(key, entries, file_.images, &Parser::add_image);
      if (key == "annotations") add_each(key, entries, file_.annotations, &Parser::add_annotation);
      if (key == "categories") add_each(key, entries, file_.categories, &Parser::add_category);
    }
  }

  CocoFile take() { return std::move(file_); }

 private:
  template <typename Added>
  void add_each(std::string_view key, Json entries, const Added& added,
                void (Parser::*add_one)(Json)) {
    if (entries.is_null()) return;
    for (const Json entry : list(key, entries)) {
      try {
        if (!entry.is_null()) (this->*add_one)(entry);
      } catch (const DataError& error) {
        const std::optional<Json> id = find(entry, "id");
        throw DataError(concat(key, "[", added.size(), "]",
                               id ? concat(" (id ", simdjson::minify(*id), ")") : "", ": ",
                               error.cause()));
      }
    }
  }

  void add_image(Json json) {
    CocoImage image;
    image.id = integer_at(json, "id");
    image.size = {side("height", need(json, "height")), side("width", need(json, "width"))};
    image.file_name = file_name_of(json);
    file_.images.push_back(std::move(image));
  }

  void add_category(Json json) {
    const std::int64_t id = integer_at(json, "id");
    const Json given = find(json, "name").value_or(need(json, "id"));
    const std::string name(as<std::string_view>(given).value_or(simdjson::minify(given).c_str()));
    const std::string& known = file_.categories.emplace(id, name).first->second;
    if (known != name) throw DataError(concat("\"", name, "\" has the same id as \"", known, "\""));
  }

  void add_annotation(Json json) {
    CocoAnnotation annotation;
    annotation.image_id = integer_at(json, "image_id");
    read_reals("bbox", list("bbox", need(json, "bbox"), 4));
    reals_[2] += reals_[0];
    reals_[3] += reals_[1];
    for (std::size_t edge = 0; edge < annotation.box.size(); ++edge) {
      if (std::abs(reals_[edge]) > kMaxSide) refuse("bbox", need(json, "bbox"), "pixels");
      annotation.box[edge] = static_cast<float>(reals_[edge]);
    }
    annotation.category_id = integer_at(json, "category_id");
    if (const std::optional<Json> crowd = find(json, "iscrowd")) {
      annotation.is_crowd =
          crowd->is_bool() ? as<bool>(*crowd) == true : integer("iscrowd", *crowd) != 0;
    }
    annotation.region.begin = file_.regions.end();
    if (with_regions_) {
      if (const std::optional<Json> shapes = find(json, "segmentation")) add_shapes(*shapes);
    }
    annotation.region.end = file_.regions.end();
    file_.annotations.push_back(annotation);
  }

  void add_shapes(Json json) {
    if (json.is_object()) return add_counts(json);
    const JsonList items = list("segmentation", json);
    if (items.size() == 0) return;
    if (const Json first = *items.begin(); !first.is_array() && !first.is_object()) {
      return add_polygon(json);
    }
    for (const Json item : items) item.is_object() ? add_counts(item) : add_polygon(item);
  }

  void add_polygon(Json json) {
    read_reals("segmentation", list("segmentation", json));
    if (!reals_.empty()) file_.regions.add_polygon(reals_);
  }

  void add_counts(Json json) {
    JsonList::iterator sides = list("size", need(json, "size"), 2).begin();
    const Size size = {side("size", *sides), side("size", *++sides)};
    const Json given = need(json, "counts");
    std::vector<std::int64_t> counts;
    if (const std::optional<std::string_view> text = as<std::string_view>(given)) {
      counts = expand_counts(*text);
    } else {
      for (const Json count : list("counts", given)) counts.push_back(integer("counts", count));
    }
    file_.regions.add_counts(size, counts);
  }

  void read_reals(std::string_view key, JsonList items) {
    reals_.clear();
    for (const Json item : items) reals_.push_back(real(key, item));
  }

  bool with_regions_;
  simdjson::dom::parser json_;
  std::vector<double> reals_;
  CocoFile file_;
};

}  // namespace

CocoFile parse_coco(const ByteSource& file, bool with_regions, std::size_t piece_bytes) {
  Parser parser(with_regions);
  cut_json(file, piece_bytes, [&](JsonPiece& piece) { parser.add(piece); });
  return parser.take();
}

}  // namespace feedline
