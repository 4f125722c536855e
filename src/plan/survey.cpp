#include "plan/survey.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>
#include <set>
#include <vector>

#include "codecs/mask.h"
#include "core/array_traits.h"
#include "core/text.h"
#include "plan/box_list.h"
#include "plan/opened_image.h"
#include "plan/schema_checks.h"

namespace feedline {
namespace {

/// Calls `visit` with each good example. A bad one will be reported at its batch.
template <typename Visit>
void for_each_example(const Schema& schema, const ExampleReader& examples, Visit visit) {
  for (int attempt = 0; examples && attempt < kSurveyedSamples; ++attempt) {
    try {
      Sample sample(schema);
      if (!examples(attempt, sample)) return;
      for (std::size_t position = 0; position < schema.size(); ++position) {
        check_value("the source's", schema[position], sample[position]);
      }
      visit(sample);
    } catch (const StorageError&) {
      throw;
    } catch (const DataError&) {
      continue;
    }
  }
}

/// A file's stored size and its EXIF orientation, or an array's size.
struct Outline {
  Size stored;
  Orientation orientation = {};

  Size upright() const { return orientation.applied_to(stored); }
};

Outline outline_of(const Field& field, const Value& value, DecodeMemory& memory) {
  if (value.form() != Value::Form::kBytes) {
    return {field.kind == Kind::kImage ? packed_size(value.shape()) : picture_size(value.shape())};
  }
  const Bytes file = file_in(value);
  return {open_image(file, memory, nullptr, {.stated = NumberRange()})->size(),
          Orientation::from_exif(exif_orientation(file))};
}

/// Boxes in another format than the one that is taken give themselves away in two ways.
class BoxEvidence {
 public:
  void add(const Value& boxes, Size image) {
    has_pixels_ |= std::min(image.height, image.width) <= 4;  // Its boxes are small in any unit.
    for (const Box& box :
         std::span(reinterpret_cast<const Box*>(boxes.bytes().data()), boxes.shape()[0])) {
      const float most = std::max({box.left, box.top, box.right, box.bottom});
      if (most <= 0) continue;  // It only pads an array.
      ++seen_;
      if (box.right < box.left || box.bottom < box.top) ++inside_out_;
      has_pixels_ |= most > 1.5F;
      has_fractions_ |= box.left != std::floor(box.left) || box.right != std::floor(box.right);
    }
  }

  void check(const DecodeOptions& stated) const {
    if (!stated.normalized_boxes && has_fractions_ && !has_pixels_) {
      throw ConfigError(
          "the source's boxes all lie within one pixel, so they seem to be fractions of the image. "
          "Begin the ops with Decode(normalized_boxes=True, box_format=...), or with False if "
          "not.");
    }
    if (!stated.box_format && 4 * inside_out_ > seen_) {
      throw ConfigError(
          concat(inside_out_, " of ", seen_,
                 " boxes of the source end before they begin, so they seem not "
                 "to be left, top, right and bottom. Begin the ops with Decode(box_format=...): "
                 R"("xywh", "cxcywh", or "xyxy" to have their corners put in order.)"));
    }
  }

 private:
  std::int64_t seen_ = 0;
  std::int64_t inside_out_ = 0;
  bool has_pixels_ = false;
  bool has_fractions_ = false;
};

/// Whether a sample's later images are scaled copies of its first.
class PairEvidence {
 public:
  void add(std::span<const Outline> images) {
    for (std::size_t place = 0; place < images.size(); ++place) {
      const std::optional<double> scale =
          scale_between(images.front().upright(), images[place].upright());
      has_other_shapes_ |= !scale;
      has_copies_ |= scale.value_or(1) != 1;
      if (place == scales_.size()) scales_.push_back(scale.value_or(1));
      scales_vary_ |= std::abs(scales_[place] - scale.value_or(1)) > 1e-3;
    }
  }

  Pairing pairing() const {
    if (!has_copies_ || has_other_shapes_) return Pairing::kNone;
    return scales_vary_ ? Pairing::kAtFirstsSize : Pairing::kAtOwnScale;
  }

 private:
  std::vector<double> scales_;  // Of each image, in the first example.
  bool has_copies_ = false;
  bool has_other_shapes_ = false;
  bool scales_vary_ = false;
};

class Evidence {
 public:
  explicit Evidence(const DecodeOptions& stated) : stated_(stated) {}

  void add(Sample& sample) {
    std::vector<Outline> images;
    std::optional<Size> stated_size;
    const Value* boxes = nullptr;
    AnnotationsOf annotations;
    for (std::size_t position = 0; position < sample.schema().size(); ++position) {
      const Field& field = sample.schema()[position];
      const Value& value = sample[position];
      if (field.kind == Kind::kImage) {
        if (images.empty()) stated_size = value.expected_size();
        images.push_back(outline_of(field, value, memory_));
      } else if (field.kind == Kind::kMask) {
        const Outline mask = outline_of(field, value, memory_);
        annotations.mask_size = mask.upright();
        annotations.is_mask_turned = !mask.orientation.changes_nothing();
        if (value.form() == Value::Form::kBytes)
          shapes_.insert(find_shape(file_in(value), memory_));
      } else if (field.kind == Kind::kBoxes) {
        boxes = &value;
      }
    }
    if (images.empty()) return;
    box_list_.open(boxes, stated_.box_format.value_or(BoxFormat::kXyxy));
    if (!stated_.normalized_boxes.value_or(false)) annotations.boxes = box_list_.boxes();
    // A source that states each image's size knows its boxes' format too.
    if (boxes != nullptr && !stated_size) boxes_.add(*boxes, images.front().stored);
    if (!annotations.mask_size) annotations.mask_size = stated_size;
    const std::optional<bool> fit =
        annotations.fit_upright(images.front().stored, images.front().orientation);
    if (fit) orients_.insert(*fit);
    pairs_.add(images);
  }

  Conventions conclude() const {
    boxes_.check(stated_);
    Conventions found = {stated_, pairs_.pairing()};
    if (!stated_.orient && orients_.size() == 1) found.decoding.orient = *orients_.begin();
    const bool are_in_alpha =
        shapes_.contains(MaskShape::kInAlpha) && !shapes_.contains(MaskShape::kInColours);
    if (are_in_alpha && !stated_.mask_channel && stated_.palette.empty()) {
      found.decoding.mask_channel = MaskChannel::kAlpha;
    }
    return found;
  }

 private:
  const DecodeOptions& stated_;
  DecodeMemory memory_;
  BoxList box_list_;

  std::set<bool> orients_;
  std::set<MaskShape> shapes_;
  BoxEvidence boxes_;
  PairEvidence pairs_;
};

[[noreturn]] void refuse_range(const char* whose, const Extremes& found) {
  throw DataError(
      concat(whose, " only the numbers from ", found.least, " to ", found.most,
             " of 16 bits, so there is no telling which is white. Begin the ops with "
             R"(Decode(white=..., black=...), or keep the numbers with dtype="uint16")"));
}

}  // namespace

Conventions survey(const Schema& schema, const DecodeOptions& stated,
                   const ExampleReader& examples) {
  const auto count = [&](Kind kind) { return std::ranges::count(schema, kind, &Field::kind); };
  if (count(Kind::kImage) + count(Kind::kMask) + count(Kind::kBoxes) < 2) return {stated};
  const auto evidence = std::make_unique<Evidence>(stated);
  for_each_example(schema, examples, [&](Sample& sample) { evidence->add(sample); });
  return evidence->conclude();
}

NumberRange WhiteGuesser::range_for(Bytes file) {
  constexpr NumberRange kAllBits = {0, 65535};
  std::unique_lock lock(mutex_);
  if (!is_measured_) extremes_ = measure_examples();
  is_measured_ = true;
  const std::optional<Extremes> found = extremes_;
  lock.unlock();

  if (!found) {
    // One image alone may just be dark, so no white is guessed for it but the two likeliest.
    const auto memory = std::make_unique<DecodeMemory>();
    const Extremes own = measure_16_bit_image(file, *memory).value_or(Extremes());
    if (own.most > 255 && own.most < 4096) refuse_range("it uses", own);
    return own.most <= 255 ? NumberRange() : kAllBits;
  }
  const int bits = static_cast<int>(std::bit_width(static_cast<unsigned>(found->most)));
  if (bits > 14) return kAllBits;
  const double white = (1 << std::max(bits, 8)) - 1;
  // Sensors have an even number of bits, and a picture needs some levels between its extremes.
  const bool is_flat = (found->most - found->least) * 16 < white;
  if (bits > 8 && (bits % 2 != 0 || is_flat)) refuse_range("the data set's images use", *found);
  return {0, white, true};
}

std::optional<Extremes> WhiteGuesser::measure_examples() const {
  std::optional<Extremes> all;
  const auto memory = std::make_unique<DecodeMemory>();
  for_each_example(schema_, examples_, [&](Sample& sample) {
    for (std::size_t position = 0; position < schema_.size(); ++position) {
      const Value& value = sample[position];
      if (schema_[position].kind != Kind::kImage || value.form() != Value::Form::kBytes) continue;
      const std::optional<Extremes> own = measure_16_bit_image(file_in(value), *memory);
      if (own) (all ? *all : all.emplace()).add(*own);
    }
  });
  return all;
}

}  // namespace feedline
