#include "sources/labelling/yolo_labels.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>
#include <utility>

#include "io/ascii.h"
#include "sources/digest.h"
#include "sources/labelling/text_lines.h"

namespace feedline {
namespace {

/// How far a fraction may lie outside 0 to 1. Tools round, and let a shape stick out a little. The
/// corners of an oriented box and the points of a pose are often well outside.
constexpr double kSlack = 0.05;
constexpr double kWideSlack = 0.5;

/// A comma parts words, unless it is the decimal mark of a line that has blanks and no point.
void split_into_words(std::string_view line, std::vector<std::string_view>& words) {
  constexpr auto kNone = std::string_view::npos;
  const bool has_decimal_commas = line.find('.') == kNone && line.find_first_of(" \t;") != kNone;
  words.clear();
  std::size_t start = 0;
  for (std::size_t at = 0; at <= line.size(); ++at) {
    const char letter = at < line.size() ? line[at] : ' ';
    const bool is_mark = letter == ',' && has_decimal_commas && at + 1 < line.size() &&
                         ascii::is_alphanumeric(line[at + 1]);
    if (is_mark || (letter != ' ' && letter != '\t' && letter != ';' && letter != ',')) continue;
    if (at > start) words.push_back(line.substr(start, at - start));
    start = at + 1;
  }
}

class YoloLabelParser {
 public:
  explicit YoloLabelParser(const YoloLineFormat& format) : format_(format) {}

  void add_line(std::int64_t number, std::string_view line) {
    line_ = number;
    split_into_words(line.substr(0, line.find('#')), words_);
    if (words_.empty()) return;
    LabelledObject object = {.label = read_label()};
    if (has_track()) words_.pop_back();
    values_.clear();
    for (const std::string_view word : std::span(words_).subspan(1)) {
      const std::optional<double> value = parse_coordinate(word);
      if (!value) refuse_at_line(line_, "has ", excerpt(word), " where a number belongs");
      values_.push_back(*value);
    }
    const std::uint64_t key =
        Digest().add(object.label).add(std::as_bytes(std::span(values_))).value();
    if (!seen_.insert(key).second) return;

    object.first = static_cast<std::uint32_t>(found_.numbers.size());
    if (format_.keypoints.points > 0) {
      object.box = read_pose();
    } else {
      object.box = values_.size() == 4 ? read_box() : read_polygon();
    }
    if (!format_.keeps_points) found_.numbers.clear();
    object.count = static_cast<std::uint32_t>(found_.numbers.size()) - object.first;
    found_.objects.push_back(object);
  }

  ImageObjects take() {
    found_.objects.shrink_to_fit();
    found_.numbers.shrink_to_fit();
    return std::move(found_);
  }

 private:
  std::int32_t read_label() const {
    const std::optional<double> number = parse_coordinate(words_.front());
    if (!number || *number != std::floor(*number)) {
      refuse_at_line(line_, "starts with ", excerpt(words_.front()), ", which is no class number");
    }
    const bool is_in_range = *number >= 0 && *number < static_cast<double>(format_.labels.size());
    const std::int32_t label = is_in_range ? format_.labels[static_cast<std::size_t>(*number)]
                                           : YoloLineFormat::kNoSuchClass;
    if (label >= 0) return label;
    if (!is_in_range) {
      refuse_at_line(line_, "has the class ", *number, ", and the classes are numbered from 0 to ",
                     std::ssize(format_.labels) - 1);
    }
    refuse_at_line(line_, "has the class ", *number,
                   label == YoloLineFormat::kNoSuchClass
                       ? ", which has no name"
                       : ", whose name is not once among the classes given");
  }

  std::size_t pose_values() const {
    return 4 + std::size_t{1} * format_.keypoints.points * format_.keypoints.numbers;
  }

  bool has_track() const {
    const std::size_t values = words_.size() - 1;
    const bool is_one_more =
        format_.keypoints.points > 0 ? values == pose_values() + 1 : values > 4 && values % 2 == 1;
    return format_.may_have_tracks && is_one_more && ascii::parse_count(words_.back());
  }

  void check_normalised(std::size_t at, double slack) const {
    if (values_[at] >= -slack && values_[at] <= 1 + slack) return;
    refuse_at_line(line_, "has the coordinate ", values_[at],
                   ", which is not normalised. Divide by the image's width and height",
                   format_.keypoints.points == 0 && values_.size() > 4
                       ? ", or state kpt_shape if the lines are poses."
                       : ".");
  }

  std::array<float, 4> read_box() {
    if (format_.needs_polygons) {
      refuse_at_line(line_, "has a box and no polygon. Leave masks out, or pass box_masks=True ",
                     "to fill such boxes.");
    }
    // A box that was dragged leftwards or upwards may have a negative side.
    values_[2] = std::abs(values_[2]);
    values_[3] = std::abs(values_[3]);
    for (std::size_t at = 0; at < 4; ++at) check_normalised(at, kSlack);
    const auto side = [&](std::size_t axis, double way) {
      return static_cast<float>(values_[axis] + way * values_[axis + 2]);
    };
    return {side(0, -0.5), side(1, -0.5), side(0, 0.5), side(1, 0.5)};
  }

  std::array<float, 4> read_polygon() {
    const std::size_t count = values_.size();
    if (count < 6 || count % 2 == 1) {
      refuse_at_line(line_, "has ", count, " numbers after its class. A box has 4, and a polygon ",
                     "2 for each of at least 3 corners.",
                     count == 5 ? " Remove a confidence or an angle." : "",
                     count > 5 ? " If the lines are poses, state kpt_shape." : "");
    }
    if (format_.needs_four_corners && count != 8) {
      refuse_at_line(line_, "has ", count / 2, " corners, and an oriented box has 4");
    }
    for (std::size_t at = 0; at < count; ++at) {
      check_normalised(at, count == 8 ? kWideSlack : kSlack);
      found_.numbers.push_back(static_cast<float>(values_[at]));
    }
    return ImageObjects::bounds_of(std::span(found_.numbers).last(count));
  }

  std::array<float, 4> read_pose() {
    const auto [points, numbers] = format_.keypoints;
    if (values_.size() != 4 && values_.size() != pose_values()) {
      refuse_at_line(line_, "has ", values_.size(), " numbers after its class. With kpt_shape [",
                     points, ", ", numbers, "], a box and its points are ", pose_values());
    }
    for (std::size_t at = 4; at < values_.size(); at += numbers) {
      const double x = values_[at];
      const double y = values_[at + 1];
      // With two numbers, a missing point is negative or at the origin.
      double visibility = x < 0 || y < 0 || (x == 0 && y == 0) ? 0 : 2;
      if (numbers == 3) visibility = values_[at + 2];
      if (visibility > 2) {
        refuse_at_line(line_, "has the visibility ", visibility, ", where 0, 1 or 2 belongs");
      }
      if (visibility > 0 && x >= 0 && y >= 0) {
        check_normalised(at, kWideSlack);
        check_normalised(at + 1, kWideSlack);
      }
      const bool is_there = visibility > 0 && std::min(x, y) >= 0 && std::max(x, y) <= 1;
      for (const double value : {x, y, visibility}) {
        found_.numbers.push_back(is_there ? static_cast<float>(value) : 0);
      }
    }
    return read_box();
  }

  const YoloLineFormat& format_;
  ImageObjects found_;
  std::unordered_set<std::uint64_t> seen_;
  // These are of the current line.
  std::int64_t line_ = 0;
  std::vector<std::string_view> words_;
  std::vector<double> values_;
};

}  // namespace

ImageObjects parse_yolo_labels(std::string_view text, const YoloLineFormat& format) {
  YoloLabelParser parser(format);
  for_each_line(text, [&](auto number, auto line) { parser.add_line(number, line); });
  return parser.take();
}

}  // namespace feedline
