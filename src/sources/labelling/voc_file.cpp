#include "sources/labelling/voc_file.h"

#include <expat.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <exception>
#include <memory>
#include <new>
#include <numbers>
#include <utility>

#include "core/sample_limits.h"
#include "io/ascii.h"
#include "sources/labelling/text_lines.h"
#include "sources/plain_text.h"

namespace feedline {
namespace {

constexpr std::array<std::string_view, 4> kVocCorners = {"xmin", "ymin", "xmax", "ymax"};

/// The bounds of a box that is turned about its middle.
std::array<float, 4> turned_bounds(const std::array<float, 4>& box, double degrees) {
  const double cosine = std::abs(std::cos(degrees / 180 * std::numbers::pi));
  const double sine = std::abs(std::sin(degrees / 180 * std::numbers::pi));
  const double width = box[2] - box[0];
  const double height = box[3] - box[1];
  const auto across = static_cast<float>((width * cosine + height * sine - width) / 2);
  const auto down = static_cast<float>((width * sine + height * cosine - height) / 2);
  return {box[0] - across, box[1] - down, box[2] + across, box[3] + down};
}

class VocParser {
 public:
  /// A null `encoding` leaves that to the text.
  VocParser(const char* encoding, std::int64_t first_line)
      : parser_(XML_ParserCreate(encoding), XML_ParserFree), first_line_(first_line) {
    if (!parser_) throw std::bad_alloc();
    XML_SetUserData(parser_.get(), this);
    XML_SetElementHandler(parser_.get(), handler<&VocParser::start>, handler<&VocParser::end>);
    XML_SetCharacterDataHandler(parser_.get(), handler<&VocParser::add_text>);
    XML_SetXmlDeclHandler(parser_.get(), handler<&VocParser::declare>);
    XML_SetStartDoctypeDeclHandler(parser_.get(), handler<&VocParser::start_doctype>);
  }

  /// Returns the name of the text's encoding if Expat does not know it.
  std::optional<std::string> parse(std::string_view xml) {
    const XML_Status status = XML_Parse(parser_.get(), xml.data(), static_cast<int>(xml.size()), 1);
    if (thrown_) std::rethrow_exception(thrown_);
    if (status == XML_STATUS_OK || is_foreign_) return std::nullopt;
    const XML_Error error = XML_GetErrorCode(parser_.get());
    if (error == XML_ERROR_NO_MEMORY) throw std::bad_alloc();
    if (error == XML_ERROR_UNKNOWN_ENCODING) return encoding_;
    const bool blames_encoding = error == XML_ERROR_INVALID_TOKEN && !is_utf8(xml);
    refuse_at_line(line(), "is not valid XML: ", XML_ErrorString(error),
                   blames_encoding ? ". Save the file as UTF-8." : "");
  }

  std::optional<VocFile> take(std::optional<bool> one_based) {
    if (is_foreign_) return std::nullopt;
    if (file_.size.height == 0 || file_.size.width == 0) file_.size = {};
    const float shift = one_based.value_or(!has_coordinates_) ? 1 : 0;
    for (std::size_t at = 0; at < drawn_.size(); ++at) {
      std::array<float, 4>& box = file_.annotation.objects[at].box;
      if (drawn_[at].has_box) box = {box[0] - shift, box[1] - shift, box[2], box[3]};
      if (drawn_[at].degrees != 0) box = turned_bounds(box, drawn_[at].degrees);
    }
    return std::move(file_);
  }

 private:
  struct Drawn {
    bool has_box = false;
    double degrees = 0;
  };

  struct OpenObject {
    std::size_t path_length = 0;  // With its own name.
    std::int64_t line = 0;
    std::string name = {};
    std::array<std::optional<float>, 4> corners = {};
    std::vector<float> polygon = {};
    bool is_difficult = false;
    double degrees = 0;
    std::string attribute = {};  // The name of the last of CVAT's.
  };

  /// No exception may pass through Expat.
  template <auto kMethod, typename... Arguments>
  static void handler(void* self, Arguments... arguments) {
    VocParser& parser = *static_cast<VocParser*>(self);
    if (parser.thrown_ || parser.is_foreign_) return;
    try {
      (parser.*kMethod)(arguments...);
    } catch (...) {
      parser.thrown_ = std::current_exception();
    }
    if (parser.thrown_ || parser.is_foreign_) XML_StopParser(parser.parser_.get(), XML_FALSE);
  }

  std::int64_t line() const {
    return first_line_ - 1 + static_cast<std::int64_t>(XML_GetCurrentLineNumber(parser_.get()));
  }

  void declare(const char* /*version*/, const char* encoding, int /*standalone*/) {
    if (encoding != nullptr) encoding_ = encoding;
  }

  void start_doctype(const char* /*name*/, const char* /*system*/, const char* /*public*/,
                     int has_definitions) {
    // Entities could swell without bound.
    if (has_definitions != 0) refuse_at_line(line(), "has a DOCTYPE with definitions of its own");
  }

  void start(const char* name, const char** /*attributes*/) {
    constexpr int kDeepest = 32;
    if (++depth_ > kDeepest) refuse_at_line(line(), "is nested more than ", kDeepest, " deep");
    path_.append("/").append(ascii::lower(name));
    text_.clear();
    if (depth_ == 1) is_foreign_ = path_ != "/annotation";
    if (!object_ && path_.ends_with("/object")) object_ = {path_.size(), line()};
  }

  void add_text(const char* piece, int size) { text_.append(piece, size); }

  void end(const char* /*name*/) {
    const std::string_view text = trim(text_);
    if (!object_) {
      end_outside_object(text);
    } else if (path_.size() == object_->path_length) {
      add_object(*std::exchange(object_, std::nullopt));
    } else {
      end_within(*object_, std::string_view(path_).substr(object_->path_length + 1), text);
    }
    path_.erase(path_.rfind('/'));
    text_.clear();
    --depth_;
  }

  void end_outside_object(std::string_view text) {
    const auto side = [&] {
      return static_cast<int>(
          std::clamp<double>(std::round(parse_coordinate(text).value_or(0)), 0, kMaxSide));
    };
    if (path_ == "/annotation/filename") file_.file_name = portable_path(text);
    if (path_ == "/annotation/size/width") file_.size.width = side();
    if (path_ == "/annotation/size/height") file_.size.height = side();
    // CVAT's mark. LabelImg has "Unknown" for the database alone.
    if (path_ == "/annotation/source/image" && text == "Unknown") has_coordinates_ = true;
  }

  /// `path` starts from the object, so a part's name and box are passed over.
  void end_within(OpenObject& object, std::string_view path, std::string_view text) const {
    const std::string_view tag = path.substr(path.rfind('/') + 1);
    const auto corner = std::ranges::find(kVocCorners, tag);
    if (path == "name") {
      object.name = class_name(text, line());
    } else if (path == "difficult") {
      object.is_difficult = parse_coordinate(text).value_or(0) != 0 || ascii::lower(text) == "true";
    } else if (corner != kVocCorners.end() &&
               path.substr(0, path.size() - tag.size()) == "bndbox/") {
      std::optional<float>& value = object.corners[corner - kVocCorners.begin()];
      if (value) refuse_at_line(line(), "gives an object a second <", tag, ">");
      value = coordinate(text);
    } else if (path.starts_with("polygon/") && (tag.starts_with('x') || tag.starts_with('y'))) {
      if (tag.front() != "xy"[object.polygon.size() % 2]) {
        refuse_at_line(line(), "has a polygon whose x and y do not come in turn");
      }
      object.polygon.push_back(coordinate(text));
    } else if (path == "attributes/attribute/name") {
      object.attribute = text;
    } else if (path == "attributes/attribute/value" && object.attribute == "rotation") {
      object.degrees = parse_coordinate(text).value_or(0);
    }
  }

  float coordinate(std::string_view text) const {
    const std::optional<double> number = parse_coordinate(text);
    if (!number || std::abs(*number) > kMaxSide) {
      refuse_at_line(line(), "has ", excerpt(text), " where a coordinate belongs");
    }
    // As in 1,024, which a spreadsheet writes for two different numbers.
    if (text.size() > 4 && text.size() < 8 && text.end()[-4] == ',') {
      refuse_at_line(line(), "has ", excerpt(text), ", whose comma may mark decimals or thousands");
    }
    return static_cast<float>(*number);
  }

  void add_object(OpenObject open) {
    constexpr std::size_t kTriangle = 6;
    if (open.name.empty()) refuse_at_line(open.line, "has an object with no <name>");
    if (open.polygon.size() < kTriangle || open.polygon.size() % 2 == 1) open.polygon.clear();
    std::vector<float>& numbers = file_.annotation.numbers;
    LabelledObject object = {.first = static_cast<std::uint32_t>(numbers.size()),
                             .count = static_cast<std::uint32_t>(open.polygon.size()),
                             .is_difficult = open.is_difficult};
    const auto lacking = std::ranges::find(open.corners, std::optional<float>());
    const bool has_box = lacking == open.corners.end();
    if (has_box) {
      std::array<float, 4> corners = {};
      std::ranges::transform(open.corners, corners.begin(), [](auto each) { return *each; });
      object.box = ImageObjects::bounds_of(corners);
      const bool has_fractions =
          std::ranges::any_of(corners, [](float each) { return each != std::floor(each); });
      if (has_fractions && std::ranges::max(corners) <= 1) {
        refuse_at_line(open.line, "has an object whose corners are fractions of the image. ",
                       "Multiply them by its width and height.");
      }
      has_coordinates_ |= has_fractions || std::ranges::min(corners) < 1;
    } else if (!open.polygon.empty()) {
      object.box = ImageObjects::bounds_of(open.polygon);
    } else {
      refuse_at_line(open.line, "has an object with no <",
                     kVocCorners[lacking - open.corners.begin()], "> in a <bndbox>");
    }
    numbers.insert(numbers.end(), open.polygon.begin(), open.polygon.end());
    file_.annotation.objects.push_back(object);
    file_.names.push_back(std::move(open.name));
    drawn_.push_back({has_box, has_box ? open.degrees : 0});
  }

  std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser_;
  std::int64_t first_line_;
  std::exception_ptr thrown_;
  std::string encoding_;
  std::string path_;  // In lower case.
  std::string text_;
  int depth_ = 0;
  bool is_foreign_ = false;
  bool has_coordinates_ = false;  // Its corners are no numbers of pixels, which count from 1.
  std::optional<OpenObject> object_;
  std::vector<Drawn> drawn_;
  VocFile file_;
};

}  // namespace

std::optional<VocFile> parse_voc(std::string_view xml, std::optional<bool> one_based) {
  if (xml.starts_with(ascii::kByteOrderMark)) xml.remove_prefix(ascii::kByteOrderMark.size());
  // Expat allows nothing before a declaration.
  const std::size_t start = xml.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos) throw DataError("it is empty");
  const std::int64_t first_line = 1 + std::ranges::count(xml.substr(0, start), '\n');
  xml.remove_prefix(start);
  // An editor that saves UTF-16 leaves the declaration as it was.
  const bool is_utf16 = xml.starts_with("\xff\xfe") || xml.starts_with("\xfe\xff");
  VocParser parser(is_utf16 ? "UTF-16" : nullptr, first_line);
  const std::optional<std::string> encoding = parser.parse(xml);
  if (!encoding) return parser.take(one_based);

  std::string converted;
  for_each_line(
      xml, [&](std::int64_t, std::string_view line) { converted.append(line).push_back('\n'); },
      *encoding);
  VocParser again("UTF-8", first_line);
  again.parse(converted);
  return again.take(one_based);
}

}  // namespace feedline
