// An image is opened in the workspace's scene, and the ops run on that. Each image of a sample gets
// the same draws, or the first one's moves if it is a scaled copy of the first.
#include "fields/processor.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "codecs/format.h"
#include "core/array_traits.h"
#include "fields/image/decoding.h"
#include "fields/image/partners.h"
#include "fields/image/plan.h"

namespace feedline {
namespace {

class ImageProcessor final : public FieldProcessor {
 public:
  ImageProcessor(StageSpec& stage, std::size_t position)
      : FieldProcessor(stage, position),
        is_first_(!stage.first_image),
        is_paired_(stage.count(Kind::kImage) > 1 && stage.pairing != Pairing::kNone) {
    const Shape& shape = field_.shape;
    if ((field_.dtype != DType::kUInt8 && !is_level_type(field_.dtype)) || shape.size() != 3 ||
        !is_side(shape[0]) || !is_side(shape[1]) || (shape[2] != 1 && shape[2] != 3)) {
      refuse_field("is an image, so it must be uint8, or floats, of shape (height, width, 1 or 3)");
    }
    const bool to_gray =
        stage.decoding.options.mode == ColorMode::kGray && field_.dtype == DType::kUInt8;
    channels_ = to_gray ? 1 : static_cast<int>(shape[2]);
    plan_outputs();
    for (const ImageOutput& image : plan_->outputs()) outputs_.push_back(image.output());
    if (is_first_) stage.first_image = plan_->outputs().front().ops().output();
  }

  void check(const Value& value) const override {
    if (value.form() == Value::Form::kBytes && field_.dtype == DType::kUInt8) return;
    check_array(value, field_.dtype);
    if (const auto fault = find_size_fault(value.shape(), 0)) refuse_value(*fault);
  }

  void write(const Value& value, RowContext& row) const override {
    Workspace& workspace = row.workspace;
    LiveScene& scene = workspace.scene;
    const DecodeOptions& options = stage_.decoding.options;
    if (!is_first_) {
      // Later images get the boxes too, so that an op which looks at them draws alike for all.
      scene.reset();
      row.annotations = {};
      scene.objects = workspace.objects;
    }
    const ImageOutput& image = plan_->outputs().front();
    ImagePlan::Pictures to = {row, first_output_};
    const auto write_floats = [&](const Value& floats) {
      image.write_floats(floats.bytes().data(), packed_size(floats.shape()),
                         static_cast<int>(floats.shape()[2]), row.key, to);
    };
    if (field_.dtype != DType::kUInt8) {
      check_annotated_size(packed_size(value.shape()), value, row.annotations.mask_size);
      if (scales_boxes()) scene.objects.scale_to(packed_size(value.shape()));
      return write_floats(value);
    }

    std::optional<OpenedImage> opened;
    open(row, opened);
    run_first_ops(row);
    if (deep_ops_) {
      constexpr float kToUnit = 1 / 255.0F;
      const LevelMap plain = {options.dtype, {}, {kToUnit, kToUnit, kToUnit}};
      workspace.deep.write(deep_ops_->converter() != nullptr ? deep_ops_->levels() : plain,
                           workspace.spare);
      return write_floats(workspace.spare);
    }
    if (outputs_.size() == 1) return plan_->write(scene, row.key, {&to, 1});
    std::vector<ImagePlan::Pictures> groups;
    for (std::size_t group = 0; group < outputs_.size(); ++group) {
      groups.push_back({row, first_output_ + group});
    }
    plan_->write(scene, row.key, groups);
  }

  std::string explain(const std::string& last_pass) const override {
    std::string decoding;
    if (deep_ops_) {
      decoding = "  decode whole, and run the ops one by one on floats\n";
    } else if (field_.dtype == DType::kUInt8) {
      decoding = concat(
          "  decode only the region that the first pass reads",
          stage_.decoding.indexes != nullptr ? ", through the seek index" : "",
          stage_.decoding.options.downscale ? ", shrunk as far as its resize allows" : "", "\n");
    }
    if (combining_ != nullptr) {
      decoding +=
          "  draw partners from the data set, and run the earlier ops on each; a tile is decoded "
          "and resized only where the crops and warps after it keep it\n";
    }
    if (is_paired_ && !is_first_) {
      decoding +=
          concat("  take the part of the scene that ",
                 std::ranges::find(stage_.schema, Kind::kImage, &Field::kind)->name, " takes\n");
    }
    return plan_->explain(std::move(decoding), last_pass);
  }

  void tally(const Value& value, std::span<const std::byte> /*written*/, const Shape& shape,
             CheckReport& report) const override {
    ++report.sizes[{static_cast<int>(shape[1]), static_cast<int>(shape[2])}];
    if (value.form() != Value::Form::kBytes) {
      ++report.formats["pixels"];
      return;
    }
    const Bytes file = file_in(value);
    ++report.formats[std::string(format_name(detect_format(file)))];
    if (exif_orientation(file) != 1) ++report.oriented;
  }

 private:
  void plan_outputs() {
    const std::vector<OpNode>& nodes = stage_.ops;
    // The size of a scaled copy depends on the first image's, so no op can promise it.
    const bool follows = is_paired_ && !is_first_ && !nodes.empty();
    ImageType type = {{}, channels_, field_.dtype};
    if (!follows && field_.shape[0] != kVarying && field_.shape[1] != kVarying) {
      type.size = packed_size(field_.shape);
    }
    const DType wanted = stage_.decoding.options.dtype;
    if (field_.dtype == DType::kUInt8 && wanted != DType::kUInt8) {
      const ImageOps& whole = deep_ops_.emplace(nodes, type);
      ImageType converted = whole.output();
      if (follows) converted.size.reset();
      if (whole.converter() == nullptr) converted.dtype = wanted;
      const std::vector<OpNode> rest(whole.value_ops().begin(), whole.value_ops().end());
      plan_.emplace(stage_, field_,
                    ImageOutput(stage_, field_.name, field_.kind, ImageOps(rest, converted), {},
                                whole.converter() != nullptr ? &whole.levels() : nullptr));
      ImagePlan::check_boxes_exist(stage_, whole);
    } else {
      plan_.emplace(stage_, field_, type, Shape(), follows);
    }
  }

  /// Returns the ops whose scene ops run on the opened image.
  const ImageOps& first_ops() const { return deep_ops_ ? *deep_ops_ : plan_->first_ops(); }

  bool scales_boxes() const { return stage_.decoding.options.normalized_boxes.value_or(false); }

  void open(RowContext& row, std::optional<OpenedImage>& opened) const {
    const bool is_decoded = !row.decoded.empty() && row.decoded[position_];
    const bool needs_range = outputs_.front().field.dtype != DType::kUInt16;
    opened.emplace(row.sample[position_], is_decoded ? &*row.decoded[position_] : nullptr,
                   channels_, needs_range, row.annotations, stage_.decoding, row.workspace);
    if (scales_boxes()) row.workspace.scene.objects.scale_to(row.workspace.scene.size());
  }

  void run_first_ops(RowContext& row) const {
    Workspace& workspace = row.workspace;
    LiveScene& scene = workspace.scene;
    const bool leads = is_paired_ && is_first_;
    MoveLog& log = leads ? workspace.first_moves : workspace.later_moves;
    if (combining_ != nullptr) {
      run_combining(first_ops().scene_ops(), row,
                    [this](Partner& partner) { open(*partner.row, partner.image); });
    } else if (row.first_size && scale_between(*row.first_size, scene.size()).value_or(1) != 1) {
      repeat_moves(first_ops(), scene, row.key, workspace.first_moves, stage_.pairing, log);
    } else if (leads || deep_ops_) {
      if (leads) row.first_size = scene.size();
      record_moves(first_ops(), scene, row.key, log);
    } else {
      first_ops().run_scene_ops(scene, row.key);
    }
    if (deep_ops_) workspace.deep.apply(log);
  }

  const bool is_first_;
  const bool is_paired_;  // Whether the later images are scaled copies of the first.
  const OpNode* const combining_ = find_combining(stage_.ops);
  int channels_ = 0;
  std::optional<ImagePlan> plan_;
  std::optional<ImageOps> deep_ops_;  // For more than 8 bits: the ops up to the conversion.
};

/// Finds out which way up the annotations are, and whether later images are scaled copies.
class ImageSurveyor final : public Surveyor {
 public:
  explicit ImageSurveyor(const DecodeOptions& stated) : stated_(stated) {}

  void observe(const Value& value, Observation& sample) override {
    if (sample.images.empty()) sample.stated_size = value.expected_size();
    sample.images.push_back(value.form() == Value::Form::kBytes
                                ? read_stored_size(file_in(value), memory_)
                                : StoredSize{packed_size(value.shape())});
  }

  void weigh(const Observation& sample) override {
    const StoredSize& first = sample.images.front();
    Annotations annotations = sample.annotations;
    if (!annotations.mask_size) annotations.mask_size = sample.stated_size;
    if (const std::optional<bool> fit = fit_upright(annotations, first)) orients_.insert(*fit);
    for (std::size_t place = 0; place < sample.images.size(); ++place) {
      const std::optional<double> scale =
          scale_between(first.upright(), sample.images[place].upright());
      has_other_shapes_ |= !scale;
      has_copies_ |= scale.value_or(1) != 1;
      if (place == scales_.size()) scales_.push_back(scale.value_or(1));
      scales_vary_ |= std::abs(scales_[place] - scale.value_or(1)) > 1e-3;
    }
  }

  void conclude(Conventions& found) const override {
    if (!stated_.orient && orients_.size() == 1) found.decoding.orient = *orients_.begin();
    if (!has_copies_ || has_other_shapes_) return;
    found.pairing = scales_vary_ ? Pairing::kAtFirstsSize : Pairing::kAtOwnScale;
  }

 private:
  const DecodeOptions& stated_;
  DecodeMemory memory_;
  std::set<bool> orients_;
  std::vector<double> scales_;  // Of each image, in the first sample.
  bool has_copies_ = false;
  bool has_other_shapes_ = false;
  bool scales_vary_ = false;
};

}  // namespace

extern const FieldKind kImageKind = {.name = "image",
                                     .phrase = "an image",
                                     .role = FieldRole::kRunsOps,
                                     .make_processor = make_as<ImageProcessor>,
                                     .make_surveyor = make_as<ImageSurveyor>};

}  // namespace feedline
