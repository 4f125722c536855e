// Masks are decoded whole, and then written through the scene's MaskMap, which has followed the
// ops.
#include "codecs/mask.h"

#include <set>
#include <utility>

#include "core/array_traits.h"
#include "fields/image/decoding.h"
#include "fields/mixing.h"
#include "fields/processor.h"
#include "kernels/transpose.h"

namespace feedline {
namespace {

bool suits_mask(DType dtype) {
  return dtype == DType::kBool || is_integer(dtype);
}

bool is_class_map(const Field& field) {
  return field.kind == Kind::kMask && is_integer(field.dtype) && field.shape.size() == 2;
}

void turn_upright(Value& mask, Orientation orientation, Workspace& workspace) {
  const Size size = picture_size(mask.shape());
  Value& spare = workspace.spare;
  if (orientation.flip_horizontal || orientation.flip_vertical) {
    MaskMap& map = workspace.scene.masks.front().map;
    map.open(size);
    map.apply(View{View::whole(size).window, size, orientation.flip_horizontal,
                   orientation.flip_vertical});
    map.write(mask, 0, spare.allocate(mask.dtype(), mask.shape()).data(), mask.dtype(),
              MaskMap::Uncovered::kZero);
    std::swap(mask, spare);
  }
  if (orientation.transpose) {
    transpose(mask.bytes().data(), size.height, size.width, size_of(mask.dtype()),
              spare.allocate(mask.dtype(), {size.width, size.height}).data());
    std::swap(mask, spare);
  }
}

/// Returns the file's name, as in " (a.png)". It leaves out an address's query, which may be
/// secret.
std::string name_file(const Value& value) {
  const std::string_view whole = value.location().path;
  const std::string_view path = whole.substr(0, whole.find('?'));
  return path.empty() ? "" : concat(" (", path.substr(path.rfind('/') + 1), ")");
}

/// Returns whether its EXIF orientation has turned it.
bool decode_in_place(Value& mask, const DecodeOptions& options, Workspace& workspace) {
  const ScopedTimer timer(Activity::kDecode);
  const Bytes file = file_in(mask);
  const Orientation orientation =
      Orientation::from_exif(options.orient.value_or(true) ? exif_orientation(file) : 1);
  try {
    decode_mask(file, options, workspace.decoding, workspace.spare);
  } catch (const DataError& error) {
    throw DataError(concat("its mask", name_file(mask), " cannot be used: ", error.cause()));
  }
  std::swap(mask, workspace.spare);
  turn_upright(mask, orientation, workspace);
  return !orientation.changes_nothing();
}

class MaskProcessor final : public FieldProcessor {
 public:
  MaskProcessor(const StageSpec& stage, std::size_t position) : FieldProcessor(stage, position) {
    const Shape& shape = field_.shape;
    if (!suits_mask(field_.dtype) || (shape.size() != 2 && shape.size() != 3) ||
        shape[0] < kVarying || !is_side(shape.end()[-2]) || !is_side(shape.back())) {
      refuse_field(
          "is a mask, so it must be integers of shape (height, width) or (masks, height, width)");
    }
    if (stage.mixing != nullptr) stage.mixing->refuse("masks", field_);
    std::optional<PicturePadding> padding;
    if (stage.padding) padding = stage.padding->for_masks(field_);
    Output& output = add_output(field_, column_of<PictureColumn>(padding));
    output.is_ragged &= shape.size() == 3;
    output.is_large = true;
    if (!stage.first_image) return;
    const std::optional<Size>& size = stage.first_image->size;
    output.field.shape.end()[-2] = size ? size->height : kVarying;
    output.field.shape.back() = size ? size->width : kVarying;
  }

  void check(const Value& value) const override {
    if (value.form() == Value::Form::kBytes && !field_.per_box) return;
    check_array(value, suits_mask(value.dtype()) ? value.dtype() : field_.dtype);
    if (const auto fault = find_size_fault(value.shape(), value.shape().size() - 2)) {
      refuse_value(*fault);
    }
  }

  void prepare(Value& value, RowContext& row) const override {
    const DecodeOptions& options = stage_.decoding.options;
    Annotations& found = row.annotations;
    if (value.form() == Value::Form::kBytes) {
      found.is_mask_turned |= decode_in_place(value, options, row.workspace);
      check(value);
    } else if (!options.palette.empty() || options.mask_threshold) {
      throw DataError(concat("its \"", field_.name,
                             "\" is an array of class numbers, and Decode's "
                             "palette and mask_threshold are for files"));
    }
    const Size size = picture_size(value.shape());
    if (found.mask_size.value_or(size) != size) {
      throw DataError(concat("its masks differ in height and width: ", to_text(*found.mask_size),
                             " and ", to_text(size)));
    }
    found.mask_size = size;
    found.has_any = true;
    row.workspace.scene.open_masks(size, row.sample);
  }

  void write(const Value& value, RowContext& row) const override {
    using Uncovered = MaskMap::Uncovered;
    const LiveScene& scene = row.workspace.scene;
    const std::span<const BoxOrigin> kept = scene.objects.origins();
    const Size size = scene.masks.front().map.size();
    Shape& shape = row.workspace.shape = value.shape();
    shape.end()[-2] = size.height;
    shape.back() = size.width;
    if (field_.per_box) shape[0] = std::ssize(kept);
    const std::size_t to_bytes = size_of(field_.dtype) * size.height * size.width;

    std::byte* to = reserve(row);
    for (std::int64_t mask = 0; mask < (shape.size() == 3 ? shape[0] : 1); ++mask, to += to_bytes) {
      if (field_.per_box) {
        // What an op uncovers belongs to no object, whatever class it is filled with.
        const auto [sample, box] = kept[mask];
        scene.layer_of(sample).write(position_, box, to, field_.dtype, Uncovered::kZero);
        continue;
      }
      for (const MaskLayer& layer : scene.masks) {
        layer.write(position_, mask, to, field_.dtype,
                    layer.sample == &row.sample ? Uncovered::kFilled : Uncovered::kLeft);
      }
    }
  }

  std::string explain(const std::string& /*last_pass*/) const override {
    return describe(", moved with the image");
  }

  void tally(const Value& /*value*/, std::span<const std::byte> written, const Shape& /*shape*/,
             CheckReport& report) const override {
    if (is_first(is_class_map)) count_integers(written, field_.dtype, report.mask_pixels);
  }
};

/// Finds out whether the masks' files keep their shapes in the alpha channel.
class MaskSurveyor final : public Surveyor {
 public:
  explicit MaskSurveyor(const DecodeOptions& stated) : stated_(stated) {}

  void observe(const Value& value, Observation& sample) override {
    const bool is_file = value.form() == Value::Form::kBytes;
    const StoredSize mask = is_file ? read_stored_size(file_in(value), memory_)
                                    : StoredSize{picture_size(value.shape())};
    sample.annotations.mask_size = mask.upright();
    sample.annotations.is_mask_turned = !mask.orientation.changes_nothing();
    if (is_file) shapes_.insert(find_shape(file_in(value), memory_));
  }

  void conclude(Conventions& found) const override {
    const bool are_in_alpha =
        shapes_.contains(MaskShape::kInAlpha) && !shapes_.contains(MaskShape::kInColours);
    if (are_in_alpha && !stated_.mask_channel && stated_.palette.empty()) {
      found.decoding.mask_channel = MaskChannel::kAlpha;
    }
  }

 private:
  const DecodeOptions& stated_;
  DecodeMemory memory_;
  std::set<MaskShape> shapes_;
};

}  // namespace

extern const FieldKind kMaskKind = {.name = "mask",
                                    .phrase = "a mask",
                                    .role = FieldRole::kFollows,
                                    .make_processor = make_as<MaskProcessor>,
                                    .make_surveyor = make_as<MaskSurveyor>,
                                    .axes_per_box = 3};

}  // namespace feedline
