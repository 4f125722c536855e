#include "sources/coco/coco_file.h"

#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <sstream>
#include <utility>
#include <vector>

#include "core/sample_limits.h"
#include "core/text.h"
#include "feedline/error.h"
#include "feedline/limits.h"
#include "io/ascii.h"
#include "sources/coco/json_pieces.h"
#include "sources/listing.h"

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

std::optional<std::int64_t> as_integer(Json json) {
  constexpr double kExactUpTo = 0x1p53;
  if (const std::optional<std::int64_t> number = as_number<std::int64_t>(json)) return number;
  const std::optional<double> number = as_number<double>(json);
  if (!number || std::abs(*number) > kExactUpTo || *number != std::floor(*number)) {
    return std::nullopt;
  }
  return static_cast<std::int64_t>(*number);
}

std::int64_t integer(std::string_view key, Json json) {
  if (const std::optional<std::int64_t> number = as_integer(json)) return *number;
  refuse(key, json, "an integer");
}

std::string text_in(Json json) {
  const std::optional<std::string_view> text = as<std::string_view>(json);
  return text ? std::string(*text) : simdjson::minify(json);
}

/// The ids of images, or those of categories. While a file is read, a name stands as a number that
/// is below all others.
class Ids {
 public:
  std::int64_t read(Json object, std::string_view key) {
    const Json json = need(object, key);
    const std::optional<std::int64_t> number = as_integer(json);
    // "1e5" may well be a hash.
    const std::string_view text = as<std::string_view>(json).value_or("");
    const bool is_plain = text.find_first_of("eE") == std::string_view::npos;
    if (number && *number >= kFirstNumber && is_plain) return *number;
    if (text.empty() && !json.is_uint64()) refuse(key, json, "an integer or a name");
    return kFirstName + number_of(text_in(json), names_);
  }

  /// As read(), for the entry that the id stands for.
  std::int64_t define(Json object) {
    const std::int64_t id = read(object, "id");
    if (const std::optional<std::string_view> text = as<std::string_view>(need(object, "id"))) {
      spellings_.emplace(id, *text);
    }
    return id;
  }

  static bool is_name(std::int64_t id) { return id < kFirstNumber; }

  /// Sorts these ids as text, and returns their texts. Each gets its position, plus `first`.
  std::vector<std::string> renumber(const std::vector<std::int64_t>& ids, std::int64_t first) {
    const std::vector<std::string> names = texts_of(names_);
    std::map<std::string, std::int64_t> sorted;
    for (const std::int64_t id : ids) {
      const auto spelled = spellings_.find(id);
      sorted.emplace(is_name(id)                   ? names[id - kFirstName]
                     : spelled != spellings_.end() ? spelled->second
                                                   : std::to_string(id),
                     id);
    }
    std::vector<std::string> texts;
    for (const auto& [text, id] : sorted) {
      numbers_.emplace(id, first + std::ssize(texts));
      texts.push_back(text);
    }
    return texts;
  }

  /// After renumber(): -1 for an id that it was not given.
  std::int64_t renumbered(std::int64_t id) const {
    const auto found = numbers_.find(id);
    return found != numbers_.end() ? found->second : -1;
  }

 private:
  static constexpr std::int64_t kFirstName = std::numeric_limits<std::int64_t>::min();
  static constexpr std::int64_t kFirstNumber = kFirstName + (std::int64_t{1} << 32);

  TextMap<std::int64_t> names_;
  std::unordered_map<std::int64_t, std::string> spellings_;
  std::unordered_map<std::int64_t, std::int64_t> numbers_;
};

/// The smallest box around some points.
struct PointBounds {
  void add(double x, double y) {
    edges = {std::min(edges[0], x), std::min(edges[1], y), std::max(edges[2], x),
             std::max(edges[3], y)};
  }
  bool is_empty() const { return edges[0] > edges[2]; }

  static constexpr double kFar = std::numeric_limits<double>::infinity();
  std::array<double, 4> edges = {kFar, kFar, -kFar, -kFar};
};

int side(std::string_view key, Json json) {
  const std::int64_t pixels = integer(key, json);
  if (pixels < 1 || pixels > kMaxSide) refuse(key, json, "a number of pixels");
  return static_cast<int>(pixels);
}

/// Converters that do not know an image's size write nothing, NaN, 0 or -1.
int stated_side(Json image, std::string_view key) {
  const std::optional<Json> json = find(image, key);
  if (!json || as<std::string_view>(*json) == "" || as_integer(*json).value_or(1) < 1) return 0;
  return side(key, *json);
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

void set_box(CocoAnnotation& annotation, const std::array<double, 4>& edges) {
  annotation.has_box = true;
  std::ranges::transform(edges, annotation.box.begin(),
                         [](double edge) { return static_cast<float>(edge); });
}

/// It is only drawn, so whatever is no pair of integers is passed over.
std::vector<std::array<std::int64_t, 2>> skeleton_of(Json category) {
  std::vector<std::array<std::int64_t, 2>> skeleton;
  const std::optional<Json> json = find(category, "skeleton");
  if (!json || !json->is_array()) return skeleton;
  for (const Json pair : list("skeleton", *json)) {
    const std::optional<JsonList> ends = as<JsonList>(pair);
    if (!ends || ends->size() != 2) continue;
    const std::optional<std::int64_t> from = as_integer(*ends->begin());
    const std::optional<std::int64_t> to = as_integer(*++ends->begin());
    if (from && to) skeleton.push_back({*from, *to});
  }
  return skeleton;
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
  /// Without `parts`, it reads the categories alone.
  explicit Parser(std::optional<CocoParts> parts)
      : reads_all_(parts.has_value()), parts_(parts.value_or(CocoParts())) {}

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
      if (key == "categories") add_each(key, entries, categories_, &Parser::add_category);
      if (!reads_all_) continue;
      if (key == "images") add_each(key, entries, images_, &Parser::add_image);
      if (key == "annotations") add_each(key, entries, annotations_, &Parser::add_entry);
    }
  }

  CocoFile take() {
    // Some converters give each caption a category, since pycocotools may ask for one.
    if (objects_ > 0 && captions_of_objects_.size() == objects_ && file_.captions.empty()) {
      file_.captions = std::move(captions_of_objects_);
      file_.annotations.clear();
      objects_ = 0;
    }
    if ((objects_ > 0) + !file_.captions.empty() + !file_.segment_files.empty() > 1) {
      throw DataError(concat("its annotations are ", objects_, " objects with a \"category_id\", ",
                             file_.captions.size(), " captions and ", file_.segment_files.size(),
                             " panoptic ones. Give each sort a file of its own"));
    }
    number_images();
    number_categories();
    return std::move(file_);
  }

 private:
  void add_each(std::string_view key, Json entries, std::size_t& added,
                void (Parser::*add_one)(Json)) {
    if (entries.is_null()) return;
    for (const Json entry : list(key, entries)) {
      try {
        if (entry.is_null()) continue;
        (this->*add_one)(entry);
        ++added;
      } catch (const DataError& error) {
        const std::optional<Json> id = find(entry, "id");
        throw DataError(concat(key, "[", added, "]",
                               id ? concat(" (id ", simdjson::minify(*id), ")") : "", ": ",
                               error.cause()));
      }
    }
  }

  void add_image(Json json) {
    CocoImage image;
    image.id = image_ids_.define(json);
    const Size size = {stated_side(json, "height"), stated_side(json, "width")};
    if (size.height > 0 && size.width > 0) image.size = size;
    image.file_name = file_name_of(json);
    file_.images.push_back(std::move(image));
  }

  void add_category(Json json) {
    const std::int64_t id = category_ids_.define(json);
    const std::string name = text_in(find(json, "name").value_or(need(json, "id")));
    const std::string& known = file_.categories.emplace(id, name).first->second;
    if (known != name) throw DataError(concat("\"", name, "\" has the same id as \"", known, "\""));
    CocoCategoryDetails& details = file_.details[id] = {};
    if (const std::optional<Json> thing = find(json, "isthing")) {
      details.is_thing = as<bool>(*thing).value_or(as_integer(*thing) != 0);
    }
    if (!parts_.keypoints) return;
    if (const std::optional<Json> names = find(json, "keypoints")) {
      for (const Json each : list("keypoints", *names)) details.keypoints.push_back(text_in(each));
    }
    details.skeleton = skeleton_of(json);
  }

  /// An entry of "annotations" is an object, a caption, or an image's panoptic segments.
  void add_entry(Json json) {
    const std::int64_t image_id = image_ids_.read(json, "image_id");
    const std::optional<Json> caption = find(json, "caption");
    if (find(json, "category_id")) {
      add_object(json, image_id);
      if (!caption || !caption->is_string() || file_.annotations.back().has_box) return;
      return captions_of_objects_.push_back({image_id, text_in(*caption)});
    }
    if (caption) {
      if (!caption->is_string()) refuse("caption", *caption, "a string");
      return file_.captions.push_back({image_id, text_in(*caption)});
    }
    const std::optional<Json> segments = find(json, "segments_info");
    if (!segments) throw DataError(R"(it has no "category_id", "caption" or "segments_info")");
    file_.segment_files.push_back({image_id, file_name_of(json)});
    std::size_t position = 0;
    for (const Json segment : list("segments_info", *segments)) {
      try {
        const std::int64_t id = integer("id", need(segment, "id"));
        if (id < 0 || id >= 1 << 24) refuse("id", need(segment, "id"), "a colour's number");
        add_annotation(segment, image_id).number = static_cast<std::uint32_t>(id);
      } catch (const DataError& error) {
        throw DataError(concat("segments_info[", position, "]: ", error.cause()));
      }
      ++position;
    }
  }

  void add_object(Json json, std::int64_t image_id) {
    ++objects_;
    CocoAnnotation& annotation = add_annotation(json, image_id);
    if (!parts_.keypoints) return;
    annotation.number = static_cast<std::uint32_t>(file_.poses.size());
    const std::size_t first = file_.keypoints.size();
    if (const std::optional<Json> points = find(json, "keypoints")) add_keypoints(*points);
    file_.poses.push_back({first, file_.keypoints.size() - first});
    if (annotation.has_box && annotation.box != std::array<float, 4>{}) return;
    PointBounds bounds;
    for (std::size_t at = first; at < file_.keypoints.size(); ++at) {
      const auto [x, y, visibility] = file_.keypoints[at];
      if (visibility > 0) bounds.add(x, y);
    }
    if (!bounds.is_empty()) set_box(annotation, bounds.edges);
  }

  /// One flat list, or a list for each point. Null and NaN mark a point that is missing.
  void add_keypoints(Json json) {
    reals_.clear();
    const auto add_number = [&](Json number) {
      const bool is_missing = number.is_null() || as<std::string_view>(number) == "";
      reals_.push_back(is_missing ? std::nan("") : real("keypoints", number));
    };
    for (const Json item : list("keypoints", json)) {
      if (!item.is_array()) {
        add_number(item);
        continue;
      }
      for (const Json number : list("keypoints", item, 3)) add_number(number);
    }
    if (reals_.size() % 3 != 0) {
      throw DataError(concat("its \"keypoints\" has ", reals_.size(),
                             " numbers, and each point needs x, y and a visibility"));
    }
    for (std::size_t at = 0; at < reals_.size(); at += 3) {
      const double x = reals_[at];
      const double y = reals_[at + 1];
      const double visibility = reals_[at + 2];
      std::array<float, 3>& point = file_.keypoints.emplace_back();
      if (std::isnan(x + y + visibility) || visibility <= 0) continue;
      if (std::max(std::abs(x), std::abs(y)) > kMaxSide || visibility > 2) {
        throw DataError(concat("its point ", at / 3, " is (", x, ", ", y, ", ", visibility,
                               "), where pixels and a visibility of 0, 1 or 2 should be"));
      }
      point = {static_cast<float>(x), static_cast<float>(y), static_cast<float>(visibility)};
    }
  }

  CocoAnnotation& add_annotation(Json json, std::int64_t image_id) {
    CocoAnnotation annotation;
    annotation.image_id = image_id;
    std::optional<std::array<double, 4>> box = stated_box(json);
    annotation.category_id = category_ids_.read(json, "category_id");
    if (const std::optional<Json> crowd = find(json, "iscrowd")) {
      annotation.is_crowd =
          crowd->is_bool() ? as<bool>(*crowd) == true : integer("iscrowd", *crowd) != 0;
    }
    // Converters that work out no box write none, or zeros.
    const bool needs_box = !box || *box == std::array<double, 4>{};
    annotation.region.begin = file_.regions.end();
    bounds_ = {};
    if (parts_.regions || needs_box) {
      if (const std::optional<Json> shapes = find(json, "segmentation")) add_shapes(*shapes);
    }
    if (!parts_.regions || bounds_.is_empty()) {
      file_.regions.truncate(annotation.region.begin);
    }
    annotation.region.end = file_.regions.end();
    if (needs_box && !bounds_.is_empty()) box = bounds_.edges;
    if (box) set_box(annotation, *box);
    return file_.annotations.emplace_back(annotation);
  }

  std::optional<std::array<double, 4>> stated_box(Json annotation) {
    const std::optional<Json> json = find(annotation, "bbox");
    if (!json || as<std::string_view>(*json) == "" || list("bbox", *json).size() == 0) {
      return std::nullopt;
    }
    read_reals("bbox", list("bbox", *json, 4));
    const std::array box = {reals_[0], reals_[1], reals_[0] + reals_[2], reals_[1] + reals_[3]};
    for (const double edge : box) {
      if (std::abs(edge) > kMaxSide) refuse("bbox", *json, "pixels");
    }
    return box;
  }

  void number_images() {
    std::vector<std::int64_t> ids;
    for (const CocoImage& image : file_.images) ids.push_back(image.id);
    if (std::ranges::none_of(ids, Ids::is_name)) return;
    file_.image_ids = image_ids_.renumber(ids, 0);
    for (CocoImage& image : file_.images) image.id = image_ids_.renumbered(image.id);
    for (CocoAnnotation& each : file_.annotations) {
      each.image_id = image_ids_.renumbered(each.image_id);
    }
    for (std::deque<CocoText>* texts : {&file_.captions, &file_.segment_files}) {
      for (CocoText& each : *texts) each.image_id = image_ids_.renumbered(each.image_id);
    }
  }

  void number_categories() {
    std::vector<std::int64_t> ids;
    for (const auto& [id, name] : file_.categories) ids.push_back(id);
    const bool are_names = std::ranges::any_of(ids, Ids::is_name);
    for (std::size_t at = 0; at < file_.annotations.size(); ++at) {
      const std::int64_t id = file_.annotations[at].category_id;
      if (!(are_names || Ids::is_name(id)) || file_.categories.contains(id)) continue;
      throw DataError(concat("annotations[", at,
                             R"(]: its "category_id" is the id of none of the "categories")"));
    }
    if (!are_names) return;
    file_.category_ids = category_ids_.renumber(ids, 1);
    for (auto& [id, name] : std::exchange(file_.categories, {})) {
      file_.categories.emplace(category_ids_.renumbered(id), std::move(name));
    }
    for (auto& [id, details] : std::exchange(file_.details, {})) {
      file_.details.emplace(category_ids_.renumbered(id), std::move(details));
    }
    for (CocoAnnotation& each : file_.annotations) {
      each.category_id = category_ids_.renumbered(each.category_id);
    }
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
    if (reals_.size() < 2) return;
    file_.regions.add_polygon(reals_);
    for (std::size_t at = 0; at + 1 < reals_.size(); at += 2)
      bounds_.add(reals_[at], reals_[at + 1]);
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
    std::int64_t pixel = 0;
    for (std::size_t at = 0; at < counts.size(); pixel += counts[at++]) {
      if (at % 2 == 0 || counts[at] == 0) continue;
      const auto [left, top] = std::div(pixel, std::int64_t{size.height});
      const auto [right, bottom] = std::div(pixel + counts[at] - 1, std::int64_t{size.height});
      const bool wraps = right > left;
      bounds_.add(static_cast<double>(left), wraps ? 0 : static_cast<double>(top));
      bounds_.add(static_cast<double>(right + 1),
                  static_cast<double>(wraps ? size.height : bottom + 1));
    }
  }

  void read_reals(std::string_view key, JsonList items) {
    reals_.clear();
    for (const Json item : items) reals_.push_back(real(key, item));
  }

  bool reads_all_;
  CocoParts parts_;
  // How many entries of each list have been read, and how many annotations were objects.
  std::size_t images_ = 0;
  std::size_t categories_ = 0;
  std::size_t annotations_ = 0;
  std::size_t objects_ = 0;
  std::deque<CocoText> captions_of_objects_;  // Of those with no box.
  Ids image_ids_;
  Ids category_ids_;
  PointBounds bounds_;  // Of the segmentation that is being read.
  simdjson::dom::parser json_;
  std::vector<double> reals_;
  CocoFile file_;
};

/// A document with the list of categories that lies whole in a stretch of a file, if one does.
std::optional<JsonPiece> find_categories(const std::string& text) {
  constexpr std::string_view kKey = R"("categories")";
  const std::size_t key = text.find(kKey);
  // Several would be members of the images.
  if (key == std::string::npos || key != text.rfind(kKey)) return std::nullopt;
  const std::size_t start = text.find_first_not_of(": \t\r\n", key + kKey.size());
  if (start == std::string::npos || text[start] != '[') return std::nullopt;
  std::istringstream stream(text.substr(start));
  try {
    nlohmann::json categories;
    stream >> categories;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
  return JsonPiece{concat('{', kKey, ':', text.substr(start, stream.tellg()), '}')};
}

}  // namespace

CocoFile parse_coco(const ByteSource& file, CocoParts parts, std::size_t piece_bytes) {
  Parser parser(parts);
  cut_json(file, piece_bytes, [&](JsonPiece& piece) { parser.add(piece); });
  return parser.take();
}

CocoFile parse_coco_categories(const ByteSource& file) {
  constexpr std::int64_t kEndBytes = 2 << 20;
  Parser parser(std::nullopt);
  if (file.size() > 2 * kEndBytes) {
    for (const std::int64_t offset : {file.size() - kEndBytes, std::int64_t{0}}) {
      std::optional<JsonPiece> piece = find_categories(file.read_text(offset, kEndBytes));
      if (!piece) continue;
      parser.add(*piece);
      return parser.take();
    }
  }
  cut_json(file, kEndBytes, [&](JsonPiece& piece) { parser.add(piece); });
  return parser.take();
}

}  // namespace feedline
